import { createPrivateKey, sign, X509Certificate } from 'node:crypto';
import { expect, onTestFinished, test, vi } from 'vitest';
import { makeSelfSigned } from '../../../src/adapters/signers/self-signed.ts';
import { checkedDocumentSigner } from '../../../src/adapters/signers/signer.ts';
import { BYTES, call, signsFor } from './support.ts';

const { key, certificate } = makeSelfSigned('Office', new Date());
const privateKey = createPrivateKey({ key, format: 'der', type: 'pkcs8' });
const honest = async (bytes) => sign('sha256', bytes, privateKey);
const checked = (signing, chain = [certificate]) => checkedDocumentSigner({ chain, sign: signing }, 'signer');

test("a user's signer may give its chain as PEM, and is told the idempotency key", async () => {
  const signing = vi.fn(honest);
  const signer = checked(signing, [new X509Certificate(certificate).toString()]);
  expect(signer.chain).toEqual([certificate]);
  expect(await signsFor(signer, certificate)).toBe(true);
  expect(signing).toHaveBeenCalledWith(BYTES, expect.objectContaining({ idempotencyKey: 'job-1' }));
});

test('a chain with anything but certificates is refused', () => {
  for (const chain of [[], ['text'], [certificate, key], [null], 'text']) {
    expect(() => checked(honest, chain)).toThrow('signer: its chain must list certificates');
  }
});

test.each([
  ['of other bytes', (bytes) => honest(bytes.fill(0))],
  ['that is not DER', (bytes) => sign('sha256', bytes, { key: privateKey, dsaEncoding: 'ieee-p1363' })],
  ['that is missing', () => undefined],
])('a signature %s is never returned', async (_, signing) => {
  await expect(checked(signing).sign(BYTES, call())).rejects.toThrow('does not match its certificate');
});

test('a signer that never answers is abandoned', async () => {
  const controller = new AbortController();
  const signer = checked(() => new Promise(() => controller.abort('cancelled')));
  await expect(signer.sign(BYTES, call(controller.signal))).rejects.toBe('cancelled');
});

test('a certificate that expires while the process runs signs no more', async () => {
  const signer = checked(honest);
  vi.setSystemTime(Date.parse(new X509Certificate(certificate).validTo) + 1000);
  onTestFinished(() => vi.useRealTimers());
  await expect(signer.sign(BYTES, call())).rejects.toThrow('expired');
});
