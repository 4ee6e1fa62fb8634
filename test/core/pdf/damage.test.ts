import { deflateSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { classOf, decrypt } from '../../support/decrypt.ts';
import { contract, edited, makePdf, page, stream, text } from '../../support/pdf.ts';

describe('damage that viewers get past is repaired and noted', () => {
  const REBUILT = ['cross_reference_rebuilt'];
  test.each([
    ['a wrong startxref', (pdf) => edited(pdf, /startxref\n\d+/, 'startxref\n77'), REBUILT],
    ['objects that have moved', (pdf) => edited(pdf, '3 0 obj', '% a comment\n3 0 obj'), REBUILT],
    ['a row at offset 0', (pdf) => edited(pdf, /\n4 1\n\d{10}/, '\n4 1\n0000000000'), REBUILT],
    ['junk before the header', (pdf) => Buffer.concat([text('HTTP/1.1 200\r\n\r\n'), pdf]), ['junk_before_header']],
    ['junk after the end', (pdf) => Buffer.concat([pdf, Buffer.alloc(5000)]), []],
  ])('%s', (_, damage, repairs) => {
    for (const layout of ['table', 'stream']) {
      const whole = makePdf({ encryption: { revision: 4 }, layout });
      const damaged = damage(whole);
      if (damaged.equals(whole)) continue;
      expect(decrypt(damaged)).toMatchObject({ repairs, bytes: decrypt(whole).bytes });
    }
  });

  test('a wrong stream length', () => {
    const objects = { ...page(), 4: stream({ Length: 5 }, 'BT (MARKER-TEXT) Tj ET') };
    const { bytes, repairs } = decrypt(makePdf({ objects, encryption: {} }));
    expect(bytes.includes('stream\nBT (MARKER-TEXT) Tj ET\nendstream')).toBe(true);
    expect(repairs).toEqual(['stream_length_corrected']);
  });
});

describe('damage that loses content is a rejection', () => {
  test.each(['table', 'stream'])(
    'a file with a %s cross-reference, cut anywhere before its last object ends',
    (layout) => {
      for (const encryption of [undefined, { revision: 4 }]) {
        const whole = makePdf({ encryption, layout });
        for (let length = 9; length < whole.lastIndexOf('endobj') - 12; length += 7) {
          expect(
            classOf(() => decrypt(whole.subarray(0, length))),
            `${length} bytes`,
          ).toBe('malformed_pdf');
        }
      }
    },
  );

  test('a file cut in the middle of an update', () => {
    const whole = makePdf({ encryption: { revision: 4 }, updates: [{ 4: stream({}, 'x'.repeat(3000)) }] });
    expect(classOf(() => decrypt(whole.subarray(0, whole.length - 1500)))).toBe('malformed_pdf');
  });

  test("a page's content that is gone", () => {
    expect(classOf(() => decrypt(edited(contract(), /4 0 obj.*?endobj\n/s, '')))).toBe('malformed_pdf');
  });

  test('a trailer that has lost its /Encrypt', () => {
    expect(classOf(() => decrypt(edited(contract(), '/Encrypt 7', '/Xncrypt 7')))).toBe('malformed_pdf');
    const leftOver = { ...page(), 7: { Filter: '/Standard', O: text('x') } };
    expect(decrypt(makePdf({ objects: leftOver })).pages).toBe(1);
  });

  test('compressed data that has gained bytes', () => {
    const data = deflateSync('BT (MARKER-TEXT) Tj ET '.repeat(9));
    const objects = { ...page(), 4: stream({ Filter: '/FlateDecode' }, data) };
    const damaged = edited(makePdf({ objects, encryption: { revision: 3 } }), /stream\n.../s, '$&\r\r\r');
    expect(classOf(() => decrypt(damaged))).toBe('malformed_pdf');
  });

  test('a page tree with a loop', () => {
    const objects = { ...page(), 2: { Type: '/Pages', Kids: ['3 0 R', '2 0 R'], Count: 2 } };
    expect(classOf(() => decrypt(makePdf({ objects })))).toBe('malformed_pdf');
  });
});

test.each([
  ['an empty file', ''],
  ['a web page', '<!doctype html><title>Sign in</title>'],
])('%s is not a PDF', (_, content) => {
  expect(classOf(() => decrypt(text(content)))).toBe('not_pdf');
});

describe('limits', () => {
  const nested = (depth) => makePdf({ objects: { ...page(), 7: '['.repeat(depth) + ']'.repeat(depth) } });

  test('nesting is allowed up to its limit, and refused beyond', () => {
    expect(decrypt(nested(400)).pages).toBe(1);
    expect(classOf(() => decrypt(nested(100_000)))).toBe('limit_exceeded');
  });

  test('an object stream that inflates too far is refused, encrypted or not', () => {
    const dict = { Type: '/ObjStm', N: 1, First: 4, Filter: ['/FlateDecode', '/FlateDecode'] };
    const bomb = stream(dict, deflateSync(deflateSync(Buffer.alloc(80 * 2 ** 20, ' '))));
    for (const encryption of [undefined, {}]) {
      expect(classOf(() => decrypt(makePdf({ objects: { ...page(), 7: bomb }, encryption })))).toBe('limit_exceeded');
    }
  });

  test('a cross-reference that lists too many objects is refused', () => {
    const rows = deflateSync(Buffer.alloc(3 * 2_100_000, Buffer.from([2, 1, 0])));
    const dict = `<</Type/XRef/Size 2100000/W[1 1 1]/Root 1 0 R/Filter/FlateDecode/Length ${rows.length}>>`;
    const end = '\nendstream\nendobj\nstartxref\n9\n%%EOF\n';
    const input = Buffer.concat([text(`%PDF-1.7\n1 0 obj\n${dict}\nstream\n`), rows, text(end)]);
    expect(classOf(() => decrypt(input))).toBe('limit_exceeded');
  });
});
