import { createPrivateKey, createPublicKey, type KeyObject, sign, verify } from 'node:crypto';
import { unlessAborted } from '../../core/abort.ts';
import { JobError, orUndefined, UsageError } from '../../core/errors.ts';
import { keyIdOf } from '../../core/evidence/envelope.ts';
import { readNamedFile } from '../system/files.ts';

/** Signs evidence with Ed25519. */
export interface Signer {
  /** As a key object or as PEM. */
  readonly publicKey: KeyObject | string;
  /** A retry passes the same bytes under the same idempotency key. */
  sign(bytes: Buffer, call: { idempotencyKey: string; signal: AbortSignal }): Promise<Uint8Array>;
}

/** A signer whose key has been checked, and whose signatures can be trusted. */
export interface ReadySigner extends Signer {
  readonly publicKey: KeyObject;
  readonly keyId: string;
}

export function keySigner(privateKey: KeyObject): ReadySigner {
  const publicKey = createPublicKey(privateKey);
  return { publicKey, keyId: keyIdOf(publicKey), sign: async (bytes) => sign(null, bytes, privateKey) };
}

export function fileSigner(path: string): ReadySigner {
  const pem = readNamedFile(path, 'the evidence key (evidenceKeyFile)');
  const key = ed25519Key(() => createPrivateKey(pem));
  if (!key) throw new UsageError(`evidenceKeyFile: ${path} must hold an unencrypted Ed25519 private key as PEM.`);
  return keySigner(key);
}

/** Verifies each signature of the caller's own signer, so that a wrong one is never committed. */
export function checkedSigner(signer: Signer): ReadySigner {
  const given = signer.publicKey;
  const publicKey = ed25519Key(() =>
    typeof given !== 'string' && given.type === 'public' ? given : createPublicKey(given),
  );
  if (!publicKey) throw new UsageError('signer: its publicKey must be an Ed25519 key.');
  return {
    publicKey,
    keyId: keyIdOf(publicKey),
    async sign(bytes, call) {
      const signature = await unlessAborted(call.signal, () => signer.sign(Buffer.from(bytes), call));
      if (verify(null, bytes, publicKey, signature)) return signature;
      throw new JobError('internal', "The signer's signature does not match its public key. Check the signer.");
    },
  };
}

export function ed25519Key(read: () => KeyObject): KeyObject | undefined {
  const key = orUndefined(read);
  return key?.asymmetricKeyType === 'ed25519' ? key : undefined;
}
