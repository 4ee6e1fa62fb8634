import { execFileSync } from 'node:child_process';
import { verify, X509Certificate } from 'node:crypto';
import { afterAll, expect, onTestFinished } from 'vitest';
import { openSigner } from '../../../src/adapters/signers/open.ts';
import { UsageError } from '../../../src/core/errors.ts';
import { signerSchema } from '../../../src/core/settings/signers.ts';
import { PATH } from '../../support/programs.ts';

export const BYTES = Buffer.from('signed attributes');
export const call = (signal = new AbortController().signal) => ({ idempotencyKey: 'job-1', signal });
export const openssl = (...args) => execFileSync('openssl', args, { env: { PATH }, stdio: 'pipe' });

/** Starts a peer for the first test that asks, and stops it after the file's last. */
export function shared(start, stop) {
  let peer;
  afterAll(async () => peer && stop(await peer));
  return () => {
    peer ??= start();
    return peer;
  };
}

export async function open(config, vaultServer = undefined) {
  const signer = await openSigner('signers.office', signerSchema.parse(config), vaultServer);
  onTestFinished(() => signer.close());
  return signer;
}

/** The message with which a configuration is refused. */
export async function refusal(config, vaultServer = undefined) {
  const error = await open(config, vaultServer).catch((error) => error);
  expect(error).toBeInstanceOf(UsageError);
  return error.message;
}

export async function signsFor(signer, certificate, hash = 'sha256', bytes = BYTES) {
  return verify(hash, bytes, new X509Certificate(certificate).publicKey, await signer.sign(bytes, call()));
}
