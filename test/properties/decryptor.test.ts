import { readFileSync } from 'node:fs';
import { deflateSync } from 'node:zlib';
import fc from 'fast-check';
import { expect } from 'vitest';
import { classOf, decrypt } from '../support/decrypt.ts';
import { scratch } from '../support/folders.ts';
import { objectGraph, qpdf } from '../support/graph.ts';
import { makePdf, page, stream } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';
import { runs } from './random.ts';
import { bytes } from './values.ts';

const HANDLERS = [
  { flags: ['40'], cipher: 'RC4-40' },
  { flags: ['128', '--use-aes=n'], cipher: 'RC4-128' },
  { flags: ['128', '--use-aes=n', '--force-V4'], cipher: 'RC4-128' },
  { flags: ['128', '--use-aes=y'], cipher: 'AES-128' },
  { flags: ['128', '--use-aes=y', '--cleartext-metadata'], cipher: 'AES-128' },
  { flags: ['256', '--force-R5'], cipher: 'AES-256' },
  { flags: ['256'], cipher: 'AES-256' },
  { flags: ['256', '--cleartext-metadata'], cipher: 'AES-256' },
];

const key = fc.constantFrom('A', 'B', 'Contents', 'Title', 'ID', 'With#20space');
const ref = fc.integer({ min: 10, max: 16 }).map((number) => `${number} 0 R`);
const { entry, entries } = fc.letrec((tie) => ({
  entry: fc.oneof({ maxDepth: 3 }, fc.oneof(bytes, bytes, fc.integer(), ref), fc.array(tie('entry')), tie('entries')),
  entries: fc.dictionary(key, tie('entry')),
}));
/** Lengths on both sides of a cipher's block and of the reader's chunk. */
const length = fc.oneof(fc.nat(49), fc.integer({ min: 65_500, max: 65_560 }));
const data = fc.tuple(length, bytes).map(([size, pattern]) => Buffer.alloc(size, Buffer.from([1, ...pattern])));
const object = fc.oneof(
  entries,
  bytes,
  fc.array(entry),
  fc.tuple(entries, data).map(([dict, content]) => stream(dict, content)),
  data.map((content) => stream({ Filter: '/FlateDecode' }, deflateSync(content))),
);
const document = fc.array(object, { minLength: 7, maxLength: 7 }).map((list) => {
  const objects = { ...page(), 7: stream({ Type: '/Metadata', Subtype: '/XML' }, '<?xpacket?>') };
  for (const [index, added] of list.entries()) objects[10 + index] = added;
  Object.assign(objects[1], { Metadata: '7 0 R', Private: list.map((_, index) => `${10 + index} 0 R`) });
  return makePdf({ objects });
});

// Without - and @, which begin qpdf's own arguments.
const password = fc
  .string({ unit: fc.constantFrom(...'aZ09 (\\)"%éüñß€Łпж密🔑'), maxLength: 30, size: 'max' })
  .map((given) => (given.length % 5 ? given : ''));
const layout = fc.subarray(['--linearize', '--object-streams=generate', '--compress-streams=n']);

for (const { flags, cipher } of HANDLERS) {
  needing('qpdf')(`what qpdf encrypts with ${flags.join(' ')} decrypts to the same objects`, () => {
    const at = scratch();
    const property = fc.property(document, password, password, layout, (plain, user, ownerEnd, options) => {
      const owner = `owner${ownerEnd}`;
      const source = [at.write('plain.pdf', plain), ...options];
      const encrypting = qpdf(...source, '--allow-weak-crypto', '--encrypt', user, owner, ...flags, '--', at('in.pdf'));
      expect(encrypting.status, encrypting.stderr).toBe(0);
      const encrypted = readFileSync(at('in.pdf'));

      const result = decrypt(encrypted, user ? ['wrong', user] : []);
      expect(result).toMatchObject({ cipher, pages: 1, repairs: [] });
      expect(objectGraph(at.write('out.pdf', result.bytes))).toEqual(objectGraph(at('in.pdf'), user));
      expect(decrypt(encrypted, [owner]).bytes.equals(result.bytes)).toBe(true);
      if (user) expect(classOf(() => decrypt(encrypted, [`x${user}`]))).toBe('wrong_password');
    });
    fc.assert(property, runs(6));
  });
}
