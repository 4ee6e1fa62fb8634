import { type KeyObject, verify } from 'node:crypto';
import { type Envelope, envelopeSchema, keyIdOf, PAYLOAD_TYPE, preAuthenticationEncoding } from './envelope.ts';
import { type Statement, statementSchema } from './statement.ts';

export class NotVerified extends Error {
  override readonly name = 'NotVerified';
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

function findSigningKey({ signatures }: Envelope, payload: Buffer, keys: KeyObject[]): KeyObject {
  const signed = preAuthenticationEncoding(payload);
  const key = keys.find((key) => signatures.some(({ sig }) => verify(null, signed, key, Buffer.from(sig, 'base64'))));
  if (key) return key;
  const claimsOurKey = signatures.some(({ keyid }) => keys.some((key) => keyIdOf(key) === keyid));
  throw new NotVerified(
    claimsOurKey
      ? 'The signature does not match: the evidence was changed after it was signed.'
      : 'The evidence was not signed with this key.',
  );
}

function parseStatement(payload: Buffer): Statement {
  const { data } = statementSchema.safeParse(parseJson(payload.toString()));
  if (!data) throw new NotVerified('The signature is good, but this version of Chancery does not know the statement.');
  return data;
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
