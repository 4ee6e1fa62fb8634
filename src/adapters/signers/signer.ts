import { verify, type X509Certificate } from 'node:crypto';
import { unlessAborted } from '../../core/abort.ts';
import { JobError, UsageError } from '../../core/errors.ts';
import { algorithmOf } from '../../core/pki/algorithm.ts';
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
