import { sign } from 'node:crypto';
import { afterAll } from 'vitest';
import { appendValidationData, prepareTimestamp } from '../../src/pdf/pades/append.ts';
import { completeSignature } from '../../src/pdf/pades/complete.ts';
import { prepareSignature } from '../../src/pdf/pades/prepare.ts';
import { algorithmOf } from '../../src/pki/algorithm.ts';
import { httpAuthority } from '../../src/pki/authority.ts';
import { startPki } from './pki.ts';

/** Call it at the top of a test file. What it gives starts one PKI on first use, and clears `intercept` each time. */
export function sharedPki() {
  let started: ReturnType<typeof startPki> | undefined;
  afterAll(async () => (await started)?.close());
  return async () => {
    started ??= startPki();
    return Object.assign(await started, { intercept: undefined });
  };
}

const IN_THIS_THREAD = {
  appendValidationData: async (task) => appendValidationData(task),
  prepareTimestamp: async (task) => prepareTimestamp(task),
};

export const authorityOf = ({ timestampUrl, trust }, options = {}) =>
  httpAuthority({ timestampUrl, trust, signal: new AbortController().signal, ...options });

/**
 * Signs `pdf` under what `startPki` gave. Other options are those of `prepareSignature`.
 * @param signer what `pki.issue` gave; a new one by default
 */
export async function signPdf(
  pki,
  pdf,
  { level = 'B-B', signer = pki.issue(), authority = authorityOf(pki), ...rest } = {},
) {
  const options = { chain: signer.chain, level, time: new Date(), ...rest };
  const prepared = prepareSignature(pdf, options);
  const signature = sign(algorithmOf(signer.certificate).hash, prepared.toSign, signer.key);
  return completeSignature(prepared, signature, { ...options, authority, offload: IN_THIS_THREAD });
}
