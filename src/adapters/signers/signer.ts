import { type KeyObject, sign, verify, type X509Certificate } from 'node:crypto';
import { promisify } from 'node:util';
import { unlessAborted } from '../../core/abort.ts';
import { JobError, UsageError } from '../../core/errors.ts';
import { algorithmOf } from '../../core/pki/algorithm.ts';
import type { Credential } from '../system/credential.ts';
import { certificatesIn } from './chain.ts';
import { faultIn, faultInDates } from './fitness.ts';
import { type Identity, identityOf } from './identity.ts';

/** Makes the signatures that are embedded in PDFs. */
export interface DocumentSigner {
  /** DER or PEM: the signer's certificate, then its issuers'. */
  readonly chain: readonly (Buffer | string)[];
  /**
   * Hashes and signs `bytes`: RSA PKCS#1 v1.5 with SHA-256, or ECDSA in DER with the SHA-2 of the curve's size.
   * A retry passes the same bytes under the same idempotency key.
   */
  sign(bytes: Buffer, call: { idempotencyKey: string; signal: AbortSignal }): Promise<Uint8Array>;
}

/** A signer whose certificate has been checked, and whose signatures can be trusted. */
export interface ReadyDocumentSigner extends Identity, Pick<DocumentSigner, 'sign'> {
  /** Throws if the server or token that holds the key would not sign now. */
  check?(): Promise<void>;
  close(): Promise<void>;
}

/** Refuses an unfit certificate at once, and verifies each signature, so that a wrong one is never committed. */
export function checkedDocumentSigner(signer: DocumentSigner, setting: string): ReadyDocumentSigner {
  const [certificate, ...issuers] = parsedChain(signer, setting);
  const identity = identityOf([certificate, ...issuers].map(({ raw }) => raw));
  const subject = `${setting}: the certificate of "${identity.name}"`;
  const fault = faultIn(certificate, new Date());
  if (fault) throw new UsageError(`${subject} ${fault}`);
  const { hash } = algorithmOf(certificate.raw);
  return {
    ...identity,
    async sign(bytes, call) {
      const lapse = faultInDates(certificate, new Date());
      if (lapse) throw new JobError('unavailable', `${subject} ${lapse}`);
      const signature = await unlessAborted(call.signal, () => signer.sign(Buffer.from(bytes), call));
      if (signature instanceof Uint8Array && verify(hash, bytes, certificate.publicKey, signature)) return signature;
      throw new JobError('internal', `${setting}: its signature does not match its certificate. Check the signer.`);
    },
    close: async () => {},
  };
}

function parsedChain({ chain }: DocumentSigner, setting: string): [X509Certificate, ...X509Certificate[]] {
  const entries = Array.isArray(chain) ? chain.map(certificatesIn) : [];
  const [first, ...rest] = entries.flat();
  if (first && entries.every((entry) => entry.length > 0)) return [first, ...rest];
  throw new UsageError(`${setting}: its chain must list certificates as DER or PEM, its own first.`);
}

/** A signer for a key that was read from a file. */
export function heldKeySigner(setting: string, key: KeyObject, chain: Buffer[]): ReadyDocumentSigner {
  // The checks come first, since they name the setting when the key is of a kind that cannot be used.
  let local: DocumentSigner;
  const checked = checkedDocumentSigner({ chain, sign: (bytes, call) => local.sign(bytes, call) }, setting);
  local = localSigner(key, chain);
  return checked;
}

export function wrongPassword({ setting, value }: Credential, path: string, options?: ErrorOptions): UsageError {
  const fault =
    value === undefined
      ? `${path} needs a password. Set this, or passwordEnv`
      : `the password does not open ${path}. Check the password`;
  return new UsageError(`${setting}: ${fault}.`, options);
}

const signOffThread = promisify(sign);

/** Signs with a key in this process's memory. The caller vouches that `chain` starts with its certificate. */
export function localSigner(key: KeyObject, chain: Buffer[]): ReadyDocumentSigner {
  const { hash } = algorithmOf(chain[0] ?? Buffer.alloc(0));
  return { ...identityOf(chain), sign: (bytes) => signOffThread(hash, bytes, key), close: async () => {} };
}
