import { randomBytes, verify, type X509Certificate } from 'node:crypto';
import { oneAtATime } from '../../../core/coalesce.ts';
import { JobError, messageOf, orUndefined, UsageError } from '../../../core/errors.ts';
import { algorithmOf } from '../../../core/pki/algorithm.ts';
import type { SignerConfigOf } from '../../../core/settings/signers.ts';
import { asOutage, SignerDown, sharedProbe } from '../../system/outage.ts';
import { chainAmong, chainInFile, readCertificates } from '../chain.ts';
import { checkedDocumentSigner, type DocumentSigner, type ReadyDocumentSigner } from '../signer.ts';
import { TokenKey } from './key.ts';
import { loadModule } from './module.ts';
import type { RefusalFolder } from './refusals.ts';

/** What a module answers while its device or network is away. None of them uses up a try of the PIN. */
const OUTAGES = /^CKR_(DEVICE_|TOKEN_NOT_PRESENT|SESSION_)/;

export async function pkcs11Signer(
  setting: string,
  config: SignerConfigOf<'pkcs11'>,
  refusedPins?: RefusalFolder,
): Promise<ReadyDocumentSigner> {
  const key = new TokenKey(setting, config, await loadModule(setting, config.module), refusedPins);
  try {
    return signerOn(key, setting, await loadChain(key, setting, config));
  } catch (error) {
    key.disconnect();
    if (error instanceof UsageError) throw error;
    throw new (OUTAGES.test(messageOf(error)) ? SignerDown : UsageError)(reasonFor(setting, error), { cause: error });
  }
}

function signerOn(key: TokenKey, setting: string, chain: [Buffer, ...Buffer[]]): ReadyDocumentSigner {
  // A session does one thing at a time.
  const inTurn = oneAtATime();
  let closed = false;
  const fail = (error: unknown) => asOutage(error, reasonFor(setting, error));
  const sign: DocumentSigner['sign'] = (bytes, { signal }) =>
    inTurn(async () => {
      signal.throwIfAborted();
      if (closed) throw new JobError('interrupted', `${setting}: the signer has been closed.`);
      return key.sign(bytes, algorithmOf(chain[0])).catch(fail);
    });
  const check = sharedProbe(() => inTurn(async () => closed || key.check()).catch(fail));
  const close = () => {
    closed = true;
    return inTurn(async () => key.disconnect());
  };
  return { ...checkedDocumentSigner({ chain, sign }, setting), check, close };
}

async function loadChain(
  key: TokenKey,
  setting: string,
  { certificateFile }: SignerConfigOf<'pkcs11'>,
): Promise<[Buffer, ...Buffer[]]> {
  const inFile =
    certificateFile === undefined ? undefined : readCertificates(`${setting}.certificateFile`, certificateFile);
  const { objects, key: handle } = key.connect();
  const isOurs = objects.matcherFor(handle) ?? (await matcherByTrial(key));
  const [certificate, ...issuers] = inFile
    ? chainInFile(`${setting}.certificateFile`, inFile, isOurs)
    : chainAmong(objects.certificates(), isOurs);
  if (certificate) return [certificate, ...issuers];
  const fault = inFile ? 'it does not match the key on the token' : 'the token has no certificate for the key';
  throw new UsageError(`${setting}.certificateFile: ${fault}. Name a file with that key's certificate.`);
}

/** The last resort, for an EC key whose public half is not on the token: it signs a random challenge. */
async function matcherByTrial(key: TokenKey): Promise<(certificate: X509Certificate) => boolean> {
  const challenge = randomBytes(32);
  const signature = await key.sign(challenge, { kind: 'ecdsa', hash: 'sha256' });
  return (certificate) => orUndefined(() => verify('sha256', challenge, certificate.publicKey, signature)) ?? false;
}

function reasonFor(setting: string, error: unknown): string {
  if (error instanceof UsageError) return error.message;
  return `${setting}: the PKCS#11 module failed (${messageOf(error)}). Check the token, and the module's configuration.`;
}
