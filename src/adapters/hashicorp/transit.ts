import { createHash, createPublicKey, type KeyObject } from 'node:crypto';
import * as z from 'zod';
import type { Algorithm } from '../../core/pki/algorithm.ts';
import { type HashicorpClient, HashicorpRefusal, PROBE_LIMIT_MS } from './client.ts';

interface TransitKey {
  mount: string;
  key: string;
}

export interface KeyVersion {
  version: number;
  publicKey: KeyObject;
  /** Vault refuses to sign with it. */
  retired: boolean;
}

const keySchema = z.object({
  min_encryption_version: z.number(),
  // A symmetric key's version is only the time when it was made.
  keys: z.record(z.string(), z.union([z.object({ public_key: z.string() }), z.number()])),
});
const signatureSchema = z.object({ signature: z.string() });

/** Empty unless the key is RSA or ECDSA, whose public halves Vault gives as PEM. */
export async function fetchVersions(
  vault: HashicorpClient,
  { mount, key }: TransitKey,
  timeLimit?: number,
): Promise<KeyVersion[]> {
  const { keys, min_encryption_version } = await vault.ask({
    path: `${mount}/keys/${key}`,
    expect: keySchema,
    timeLimit,
  });
  return Object.entries(keys).flatMap(([number, entry]) => {
    if (typeof entry === 'number' || !entry.public_key.startsWith('-----BEGIN')) return [];
    const version = Number(number);
    return { version, publicKey: createPublicKey(entry.public_key), retired: version < min_encryption_version };
  });
}

/** Vault checks the token's right before it finds that a batch is empty, so this signs nothing, and needs no other right. */
export async function checkRightToSign(vault: HashicorpClient, { mount, key }: TransitKey): Promise<void> {
  const request = { path: `${mount}/sign/${key}`, body: { batch_input: [] }, timeLimit: PROBE_LIMIT_MS };
  await vault.ask({ ...request, expect: z.unknown() }).catch((error) => {
    if (!(error instanceof HashicorpRefusal && error.status === 400)) throw error;
  });
}

/** Only the digest of `bytes` is sent. */
export async function transitSign(
  vault: HashicorpClient,
  { mount, key, version, hash }: TransitKey & Pick<Algorithm, 'hash'> & { version: number },
  bytes: Buffer,
  signal: AbortSignal,
): Promise<Buffer> {
  const body = {
    input: createHash(hash).update(bytes).digest('base64'),
    prehashed: true,
    hash_algorithm: hash.replace('sha', 'sha2-'),
    key_version: version,
    signature_algorithm: 'pkcs1v15',
    marshaling_algorithm: 'asn1',
  };
  const { signature } = await vault.ask({ path: `${mount}/sign/${key}`, body, expect: signatureSchema, signal });
  return Buffer.from(signature.replace(/^vault:v\d+:/, ''), 'base64');
}
