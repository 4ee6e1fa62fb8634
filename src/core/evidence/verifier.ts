import { type KeyObject, verify } from 'node:crypto';
import { CodedError, orUndefined } from '../errors.ts';
import { type Envelope, envelopeSchema, keyIdOf, PAYLOAD_TYPE, preAuthenticationEncoding } from './envelope.ts';
import { type Statement, statementSchema } from './statement.ts';

export const LARGEST_EVIDENCE = 16 * 2 ** 20;

export class NotVerified extends CodedError {
  override readonly name = 'NotVerified';
  readonly code = 'not_verified';
}

/** Gives the statement of evidence that one of `keys` signed, and throws `NotVerified` for anything else. */
export function verifyEvidence(text: string, keys: KeyObject[]): Statement {
  const envelope = parseEnvelope(text);
  const payload = Buffer.from(envelope.payload, 'base64');
  const key = findSigningKey(envelope, payload, keys);
  const statement = parseStatement(payload);
  if (statement.predicate.keyId !== keyIdOf(key))
    throw new NotVerified('The statement names another key than signed it.');
  return statement;
}

function parseEnvelope(text: string): Envelope {
  const { data } = envelopeSchema.safeParse(parseJson(text));
  if (!data) throw new NotVerified('The file is not a DSSE envelope.');
  if (data.payloadType !== PAYLOAD_TYPE) throw new NotVerified('The envelope does not hold an in-toto statement.');
  return data;
}

/** A `keyid` narrows the keys that are tried for its signature. DSSE counts an empty one as absent. */
function findSigningKey({ signatures }: Envelope, payload: Buffer, keys: KeyObject[]): KeyObject {
  const signed = preAuthenticationEncoding(payload);
  const madeBy = (key: KeyObject) =>
    signatures.filter(({ sig }) => verify(null, signed, key, Buffer.from(sig, 'base64')));
  const key = keys.find((key) => madeBy(key).some(({ keyid }) => !keyid || keyid === keyIdOf(key)));
  if (key) return key;
  if (keys.some((key) => madeBy(key).length > 0)) throw new NotVerified('Its keyid names another key than signed it.');
  const claimsOurKey = signatures.some(({ keyid }) => keys.some((key) => keyIdOf(key) === keyid));
  throw new NotVerified(
    claimsOurKey
      ? 'The signature does not match: the evidence was changed after it was signed.'
      : 'The evidence was not signed with this key.',
  );
}

/** Why evidence of this statement would not verify, however well it is signed. */
export function faultInStatement(text: string): string | undefined {
  // Base64 adds a third, and a receipt adds its events.
  if (Buffer.byteLength(text) > LARGEST_EVIDENCE / 2) return 'it is too large';
  const issue = statementSchema.safeParse(parseJson(text)).error?.issues[0];
  return issue && `${issue.path.join('.')}: ${issue.message}`;
}

function parseStatement(payload: Buffer): Statement {
  const { data } = statementSchema.safeParse(parseJson(payload.toString()));
  if (!data) throw new NotVerified('The signature is good, but this version of Chancery does not know the statement.');
  return data;
}

export const parseJson = (text: string): unknown => orUndefined(() => JSON.parse(text));
