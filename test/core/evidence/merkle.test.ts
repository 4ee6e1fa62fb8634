import { createPrivateKey, createPublicKey, generateKeyPairSync, hash, sign } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkpointText, signedNote, verifyCheckpoint } from '../../../src/core/evidence/checkpoint.ts';
import {
  consistencySpans,
  inclusionSpans,
  isConsistent,
  isIncluded,
  leafHash,
  rootOf,
} from '../../../src/core/evidence/merkle.ts';

// The vectors of Certificate Transparency, as published in github.com/transparency-dev/merkle.
const LEAVES = ['', '00', '10', '2021', '3031', '40414243', '5051525354555657', '606162636465666768696a6b6c6d6e6f'].map(
  (hex) => leafHash(Buffer.from(hex, 'hex').toString()),
);
const ROOTS = [
  'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855',
  '6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d',
  'fac54203e7cc696cf0dfcb42c92a1d9dbaf70ad9e621f4bd8d98662f00e3c125',
  'aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77',
  'd37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7',
  '4e3bbb1f7b478dcfe71fb631631519a3bca12c9aefca1612bfce4c13a86264d4',
  '76e67dadbcdf1e10e1b74ddc608abd2f98dfb16fbce75277b5232a127f2087ef',
  'ddb89be403809e325750d3d263cd78929c2942b7942a34b77e122c9594a74c8c',
  '5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328',
];

const hashesOf = (leaves, spans) => spans.map((span) => rootOf(leaves.slice(...span)));
const headOf = (leaves, size = leaves.length) => ({ size, root: rootOf(leaves.slice(0, size)) });
const hex = (hashes) => hashes.map((each) => each.toString('hex'));

test('the roots and proofs are the published ones', () => {
  expect(hex(ROOTS.map((_, size) => headOf(LEAVES, size).root))).toEqual(ROOTS);
  expect(hex(hashesOf(LEAVES, inclusionSpans(5, 8)))).toEqual([
    'bc1a0643b12e4d2d7c77918f44e0f4f79a838b6cf9ec5b5c283e1f4d88599e6b',
    'ca854ea128ed050b41b35ffc1b87b8eb2bde461e9e3b5596ece6b9d5975a0ae0',
    'd37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7',
  ]);
  expect(hex(hashesOf(LEAVES, consistencySpans(6, 8)))).toEqual([
    '0ebc5d3437fbe2db158b9f126a1d118e308181031d0a949f8dededebc558ef6a',
    'ca854ea128ed050b41b35ffc1b87b8eb2bde461e9e3b5596ece6b9d5975a0ae0',
    'd37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7',
  ]);
  expect(hex(hashesOf(LEAVES, consistencySpans(2, 5)))).toEqual([
    '5f083f0a1a33ca076a95279832580db3e0ef4584bdff1f54c8a360f50de3031e',
    'bc1a0643b12e4d2d7c77918f44e0f4f79a838b6cf9ec5b5c283e1f4d88599e6b',
  ]);
});

const trees = fc.tuple(fc.integer({ min: 1, max: 300 }), fc.nat(), fc.nat()).map(([size, place, step]) => ({
  leaves: Array.from({ length: size }, (_, at) => leafHash(`${at}`)),
  index: place % size,
  step,
}));
const OTHER = leafHash('other');
/** The proof with one hash changed, one too few and one too many. */
const spoilt = (proof, step) => [
  ...(proof.length > 0 ? [proof.with(step % proof.length, OTHER), proof.slice(1)] : []),
  [...proof, OTHER],
];

test("any tree's root is that of the RFC's own definition", () => {
  function defined(leaves) {
    if (leaves.length === 1) return leaves[0];
    const left = 2 ** Math.floor(Math.log2(leaves.length - 1));
    return hash(
      'sha256',
      Buffer.concat([Buffer.of(1), defined(leaves.slice(0, left)), defined(leaves.slice(left))]),
      'buffer',
    );
  }
  fc.assert(
    fc.property(trees, ({ leaves }) => void expect(rootOf(leaves)).toEqual(defined(leaves))),
    { seed: 6962 },
  );
});

test('a proof of inclusion holds for its own leaf and place, and no other', () => {
  const property = fc.property(trees, ({ leaves, index, step }) => {
    const [head, proof] = [headOf(leaves), hashesOf(leaves, inclusionSpans(index, leaves.length))];
    expect(isIncluded(leaves[index], index, proof, head)).toBe(true);
    expect(isIncluded(OTHER, index, proof, head)).toBe(false);
    expect(isIncluded(leaves[index], index + 1, proof, head)).toBe(false);
    for (const wrong of spoilt(proof, step)) expect(isIncluded(leaves[index], index, wrong, head)).toBe(false);
  });
  fc.assert(property, { seed: 6962, numRuns: 300 });
});

test('a proof of consistency holds for a log that only grew', () => {
  const property = fc.property(trees, ({ leaves, index, step }) => {
    const [earlier, spans] = [headOf(leaves, index + 1), consistencySpans(index + 1, leaves.length)];
    const [proof, rewritten] = [hashesOf(leaves, spans), leaves.with(step % earlier.size, OTHER)];
    expect(isConsistent(earlier, headOf(leaves), proof)).toBe(true);
    expect(isConsistent(earlier, headOf(rewritten), hashesOf(rewritten, spans))).toBe(false);
    for (const wrong of spoilt(proof, step)) expect(isConsistent(earlier, headOf(leaves), wrong)).toBe(false);
  });
  fc.assert(property, { seed: 6962, numRuns: 300 });
});

test('a note is signed as in the example of golang.org/x/mod/sumdb/note', () => {
  const seed = Buffer.from('AYEKFALVFGyNhPJEMzD1QIDr+Y7hfZx09iUvxdXHKDFz', 'base64').subarray(1);
  const pkcs8 = Buffer.concat([Buffer.from('302e020100300506032b657004220420', 'hex'), seed]);
  const key = createPrivateKey({ key: pkcs8, format: 'der', type: 'pkcs8' });
  const text = "If you think cryptography is the answer to your problem,\nthen you don't know what your problem is.\n";
  expect(signedNote(text, 'PeterNeumann', createPublicKey(key), sign(null, Buffer.from(text), key))).toBe(
    `${text}\n— PeterNeumann x08go/ZJkuBS9UG/SffcvIAQxVBtiFupLLr8pAcElZInNIuGUgYN1FFYC2pZSNXgKvqfqdngotpRZb6KE6RyyBwJnAM=\n`,
  );
});

test("a checkpoint verifies beside a witness's signature, and not if it is changed or another key's", () => {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  const checkpoint = { origin: 'example.com/log', ...headOf(LEAVES) };
  const text = checkpointText(checkpoint);
  const note = signedNote(text, checkpoint.origin, publicKey, sign(null, Buffer.from(text), privateKey));
  expect(text).toBe('example.com/log\n8\nXcnaeacGWamtVZy3Ad7ZoqudgjqtL0lgz+Nw7/RgQyg=\n');
  expect(verifyCheckpoint(`${note}— witness AAAAAAAA\n`, [publicKey])).toEqual(checkpoint);
  expect(() => verifyCheckpoint(note.replace('\n8\n', '\n7\n'), [publicKey])).toThrow('was changed');
  expect(() => verifyCheckpoint(note, [generateKeyPairSync('ed25519').publicKey])).toThrow('not signed with this key');
});
