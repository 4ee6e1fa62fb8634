import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { constants, deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { parseAt, windowedSource } from '../../../src/core/pdf/file/source.ts';
import { parseValue } from '../../../src/core/pdf/syntax/parser.ts';
import { classOf, decrypt } from '../../support/decrypt.ts';
import { scratch } from '../../support/folders.ts';
import { openIn } from '../../support/library.ts';
import { contract, edited, makePdf, page, stream, text } from '../../support/pdf.ts';
import { needing } from '../../support/programs.ts';

const noise = (seed, bytes = 200) => createHash('shake256', { outputLength: bytes }).update(`${seed}`).digest();
const drawing = (words) => `BT /F1 18 Tf 20 100 Td (${words}) Tj ET`;
const compressed = (words) => ({ ...page(), 4: stream({ Filter: '/FlateDecode' }, deflateSync(drawing(words))) });
const withImage = (Filter, data, key = 'Resources') => ({
  ...page(),
  3: { ...page()[3], [key]: key === 'Resources' ? { XObject: { Scan: '7 0 R' } } : '7 0 R' },
  7: stream({ Subtype: '/Image', Filter }, data),
});

describe('a password that passes its check', () => {
  needing('pdftotext')('opens a short key of revision 4, whether or not its producer padded it', () => {
    for (const inUse of [(key) => key, (key) => Buffer.concat([key], 16)])
      for (const keyBytes of [5, 6, 12])
        for (const objects of [compressed('Lease'), page('Lease')])
          for (const layout of ['table', 'stream']) {
            const encryption = { revision: 4, aes: false, keyBytes, inUse };
            const { bytes, cipher } = decrypt(makePdf({ objects, encryption, layout }));
            expect(execFileSync('pdftotext', ['-', '-'], { input: bytes, encoding: 'utf8' })).toContain('Lease');
            expect(cipher).toBe(`RC4-${8 * keyBytes}`);
          }
  });

  test('seals nothing if the content comes out as noise', () => {
    for (let seed = 0; seed < 20; seed++)
      for (const revision of [2, 3, 4, 5])
        for (const objects of [compressed('Lease'), page('Lease')]) {
          const encryption = { revision, inUse: (key) => noise(seed, key.length) };
          expect(classOf(() => decrypt(makePdf({ objects, encryption })))).toBe('malformed_pdf');
        }
  });

  test('seals nothing if one stream was left out of the encryption', () => {
    const objects = { ...page(), 4: { ...compressed('Lease')[4], encrypted: false } };
    expect(classOf(() => decrypt(makePdf({ objects, encryption: { revision: 3 } })))).toBe('malformed_pdf');
  });
});

describe('a stream that does not begin as its filter says', () => {
  test.each(['/FlateDecode', '/LZWDecode', '/ASCII85Decode', '/ASCIIHexDecode', '/DCTDecode', '/JPXDecode'])(
    'rejects the document that shows it: %s',
    (filter) => {
      for (const encryption of [undefined, { revision: 4 }])
        expect(classOf(() => decrypt(makePdf({ objects: withImage(filter, noise(1)), encryption })))).toBe(
          'malformed_pdf',
        );
    },
  );

  test('is passed on if nobody would see it', () => {
    const unused = { ...page(), 7: stream({ Filter: '/FlateDecode' }, noise(1)) };
    for (const objects of [unused, withImage('/DCTDecode', noise(1), 'Thumb')])
      expect(decrypt(makePdf({ objects, encryption: { revision: 4 } })).bytes.includes(noise(1))).toBe(true);
  });

  test.each([
    ['a binary comment', `%\xe2\xe3\xcf\xd3\n${drawing('Lease')}`],
    ['a string in another script', `BT/F1 9 Tf(${'\xd7\xe2'.repeat(40)})Tj ET`],
    ['an inline image', `BI/W 99/H 1/BPC 8/CS/G ID ${'\xee'.repeat(99)} EI`],
    ['a name in another script', `/\xcb\xce\xcc\xe5 gs ${drawing('Lease')}`],
    ['nothing', ''],
  ])('is not content that begins with %s', (_, content) => {
    expect(decrypt(makePdf({ objects: { ...page(), 4: stream({}, text(content)) } })).pages).toBe(1);
  });

  test("rejects a packet, and the result of the caller's own decryptor", async () => {
    const at = scratch();
    const chancery = await openIn(at);
    const broken = makePdf({ objects: withImage('/FlateDecode', noise(1)) });
    const documents = [{ id: 'scan', file: at.write('scan.pdf', broken) }];
    const decryptor = { name: 'own', outputFormat: '1', decrypt: async () => Buffer.from(broken) };
    const results = [
      ...(await chancery.packet({ schemaVersion: 1, key: 'scan', documents })),
      ...(await chancery.seal(at.write('a.pdf', contract()), { decryptor })),
    ];
    const rejected = { errorClass: 'malformed_pdf', reason: expect.stringContaining('does not decode') };
    expect(results).toMatchObject([rejected, rejected]);
  });
});

describe("a page's compressed content", () => {
  const lines = Array.from({ length: 40 }, (_, at) => drawing(`Clause ${at}`)).join('\n');
  const whole = deflateSync(lines);
  const flushed = deflateSync(lines, { finishFlush: constants.Z_SYNC_FLUSH });

  async function signed(...contents) {
    const at = scratch();
    const chancery = await openIn(at);
    const results = [];
    for (const [index, data] of contents.entries()) {
      const file = at.write(
        `${index}.pdf`,
        makePdf({ objects: { ...page(), 4: stream({ Filter: '/FlateDecode' }, data) } }),
      );
      results.push(...(await chancery.packet({ schemaVersion: 1, key: `${index}`, documents: [{ id: 'a', file }] })));
      results.push(...(await chancery.seal(file, { embed: true })));
    }
    return results.map(({ state, errorClass }) => errorClass ?? state);
  }

  test('is not signed if it breaks off in the middle', async () => {
    expect(await signed(Buffer.concat([flushed, Buffer.alloc(9, 0xff), whole]))).toEqual(
      Array(2).fill('malformed_pdf'),
    );
  });

  test('is not signed if it inflates to something else than was written', async () => {
    const garbled = edited(deflateSync(lines, { level: 0 }), '(Clause 20) Tj', 'e 2 Tlau0 Bse)');
    expect(await signed(garbled)).toEqual(Array(2).fill('malformed_pdf'));
  });

  test('is signed without its end, or with a wrong checksum', async () => {
    const wrong = Buffer.alloc(4, 0xff);
    const contents = [flushed, Buffer.concat([flushed, wrong]), Buffer.concat([whole.subarray(0, -4), wrong])];
    expect(await signed(...contents)).toEqual(Array(6).fill('delivered'));
  });
});

describe('a file that holds several documents', () => {
  const [first, second] = ['Contract', 'Annex'].map((words) => makePdf({ objects: page(words) }));
  const long = makePdf({ objects: page('Contract'.repeat(200)) });

  needing('python3', 'tar')('is refused as an archive, if it is one', async () => {
    const at = scratch();
    at.write('first.pdf', first);
    at.write('second.pdf', second);
    const zip = `import zipfile
with zipfile.ZipFile("stored.zip", "w") as z: z.write("first.pdf"); z.write("second.pdf")
with zipfile.ZipFile("mixed.zip", "w") as z: z.write("first.pdf"); z.write("second.pdf", compress_type=8)`;
    execFileSync('python3', ['-c', zip], { cwd: at() });
    execFileSync('tar', ['--format=ustar', '-cf', 'both.tar', 'first.pdf', 'second.pdf'], { cwd: at() });
    const results = await (await openIn(at)).seal(['stored.zip', 'mixed.zip', 'both.tar'].map((name) => at(name)));
    const refused = { errorClass: 'not_pdf', reason: expect.stringContaining('an archive') };
    expect(results).toMatchObject([refused, refused, refused]);
    expect(classOf(() => decrypt(Buffer.concat([first, readFileSync(at('mixed.zip')).subarray(first.length)])))).toBe(
      'not_pdf',
    );
  });

  test.each([
    ['one after another', [first, second]],
    ['whose offsets agree, so that nothing needs repair', [first, makePdf({ objects: page('Addendum') })]],
    ['that are encrypted', [contract('Contract'), contract('Annex')]],
    ['of which the second is encrypted', [edited(first, /\/ID \[<30/, '/ID [<31'), contract('Annex')]],
    [
      'with cross-reference streams',
      ['Contract', 'Annex'].map((to) => makePdf({ objects: page(to), layout: 'stream' })),
    ],
    ['of which the first is cut off in a stream', [long.subarray(0, 900), second]],
    ['of which the second has updates', [first, makePdf({ objects: page('Annex'), updates: [page('Annex 2')] })]],
    ['of which the second has lost its header', [long, second.subarray(9)]],
    [
      'without a second header, and with offsets that agree',
      [first, makePdf({ objects: page('Addendum') }).subarray(9)],
    ],
    ['that are encrypted, without a second header', [contract('Contract'), contract('Annex').subarray(9)]],
    ['of which the second is gzipped', [contract('Contract'), gzipSync(second)]],
    ['as the parts of a mail', [text('--b\n\n'), first, text(`\n--b\n\n${second.toString('base64')}\n--b--\n`)]],
  ])('is rejected: %s', (_, parts) => {
    expect(classOf(() => decrypt(Buffer.concat(parts)))).toBe('not_pdf');
  });

  test('is not one that mentions a header, has a PDF attached, or was encrypted by appending', () => {
    const attached = { ...page(), 7: stream({ Type: '/EmbeddedFile' }, second), 8: '(It starts with %PDF-1.7)' };
    const updated = makePdf({ objects: attached, updates: [{ 7: null }] });
    const sound = [
      makePdf({ objects: attached }),
      updated,
      edited(updated, /startxref\n\d+\n%%EOF\n$/, 'startxref\n77\n%%EOF\n'),
      edited(makePdf({ updates: [page('Later')] }), '%%EOF\n', '%%EOF\n%PDF-1.7\n'),
      Buffer.concat([text('%PDF-1.4\n'), first]),
      Buffer.concat([first, contract('Contract')]),
    ];
    expect(sound.map((pdf) => decrypt(pdf).pages)).toEqual([1, 1, 1, 1, 1, 1]);
  });
});

test.each([
  ['an array', '[', '0 ', ']'],
  ['a dictionary', '<<', '/a[(]>>)]', '>>'],
  ['a name', '/', 'a', ' '],
])('%s past the limit of one object is refused without being built', (_, start, item, end) => {
  const bytes = Buffer.concat([
    text(start),
    Buffer.alloc(item.length * Math.ceil(2 ** 26 / item.length), item),
    text(end),
  ]);
  const source = windowedSource(bytes.length + 1000, (target, offset) => bytes.copy(target, 0, offset));
  // The parser asks whether each number has ended, and takes each name as a word.
  let built = 0;
  function parse(lexer) {
    for (const method of ['atTokenEnd', 'word']) {
      const real = lexer[method].bind(lexer);
      lexer[method] = () => {
        const read = real();
        built += read.length ?? 1;
        return read;
      };
    }
    return parseValue(lexer);
  }
  expect(classOf(() => parseAt(source, 0, parse))).toBe('limit_exceeded');
  expect(built).toBeLessThan(2 ** 20);
});
