import { sign } from 'node:crypto';
import { afterAll } from 'vitest';
import { save } from '../../src/core/pdf/document/save.ts';
import { protect } from '../../src/core/pdf/encrypt/protect.ts';
import { bufferSource, followedBy } from '../../src/core/pdf/file/source.ts';
import { appendValidationData, prepareTimestamp } from '../../src/core/pdf/pades/append.ts';
import { completeSignature } from '../../src/core/pdf/pades/complete.ts';
import { prepareSignature } from '../../src/core/pdf/pades/prepare.ts';
import { algorithmOf } from '../../src/core/pki/algorithm.ts';
import { httpAuthority } from '../../src/core/pki/authority.ts';
import { load } from './document.ts';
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

/** `pdf`, encrypted as an output is for its recipient. */
export function protectedCopy(pdf, password) {
  const document = load(pdf);
  return save(document, protect(document, password));
}

export function withValidationData({ pdf, ...rest }) {
  return Buffer.concat([pdf, appendValidationData({ pdf: bufferSource(pdf), ...rest })]);
}

/** `signWith(bytes)` gives the signature. The options are those of `prepareSignature`, and `authority`. */
export async function signUsing(signWith, pdf, options) {
  const prepared = prepareSignature(bufferSource(pdf), options);
  const upTo = (tail) => ({ pdf: followedBy(bufferSource(pdf), tail), password: options.password });
  const tail = await completeSignature(prepared, await signWith(prepared.toSign), {
    ...options,
    appendValidationData: async (tail, data) => appendValidationData({ ...upTo(tail), ...data }),
    prepareTimestamp: async (tail) => prepareTimestamp(upTo(tail)),
  });
  return Buffer.concat([pdf, tail]);
}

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
  return signUsing((bytes) => sign(algorithmOf(signer.certificate).hash, bytes, signer.key), pdf, {
    ...options,
    authority,
  });
}
