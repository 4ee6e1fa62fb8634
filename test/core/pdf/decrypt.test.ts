import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { deflateSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { classOf, decrypt } from '../../support/decrypt.ts';
import { scratch } from '../../support/folders.ts';
import { objectGraph, qpdf } from '../../support/graph.ts';
import { contract, makePdf, page, stream, text } from '../../support/pdf.ts';
import { needing } from '../../support/programs.ts';

const HANDLERS = [
  { revision: 2, cipher: 'RC4-40' },
  { revision: 3, cipher: 'RC4-128' },
  { revision: 4, aes: false, cipher: 'RC4-128' },
  { revision: 4, cipher: 'AES-128' },
  { revision: 5, cipher: 'AES-256' },
  { revision: 6, cipher: 'AES-256' },
];
const holdsText = ({ bytes }, marker = 'MARKER-TEXT') => bytes.includes(`(${marker}) Tj`);

describe.each(HANDLERS)('revision $revision with $cipher', ({ cipher, ...encryption }) => {
  for (const layout of ['table', 'stream', 'hybrid']) {
    needing('qpdf')(`a file with a ${layout} cross-reference and an update gives the objects that qpdf reads`, () => {
      const at = scratch();
      const updates = [{ 4: page('SECOND')[4], 6: { Title: text('new (title) \\ \xff') }, 7: null }];
      const input = makePdf({ objects: { ...page(), 7: { Old: text('gone') } }, encryption, layout, updates });
      const result = decrypt(input);
      expect(result).toMatchObject({ cipher, pages: 1, repairs: [] });
      expect(objectGraph(at.write('out.pdf', result.bytes))).toEqual(objectGraph(at.write('in.pdf', input), 'secret'));
      expect(qpdf('--check', at('out.pdf')).status).toBe(qpdf('--check', '--password=secret', at('in.pdf')).status);
      expect([holdsText(result, 'SECOND'), holdsText(result)]).toEqual([true, false]);
    });
  }

  test('the user and the owner password give the same bytes, and no other opens it', () => {
    const input = makePdf({ encryption });
    expect(decrypt(input, ['nope', 'boss']).bytes).toEqual(decrypt(input).bytes);
    expect(classOf(() => decrypt(input, ['Secret', 'secret ']))).toBe('wrong_password');
  });

  test('a file with only an owner password opens with none given', () => {
    expect(holdsText(decrypt(makePdf({ encryption: { ...encryption, user: '' } }), []))).toBe(true);
  });

  test('an accented password opens it as NFC or NFD, whichever way the producer encoded it', () => {
    const password = 'Müller-café';
    for (const user of [Buffer.from(password, 'latin1'), password, password.normalize('NFD')]) {
      const input = makePdf({ encryption: { ...encryption, user } });
      for (const form of ['NFC', 'NFD']) expect(holdsText(decrypt(input, [password.normalize(form)]))).toBe(true);
    }
  });

  test('a password longer than the format allows is cut as the producer cut it', () => {
    const user = 'long-'.repeat(40);
    expect(holdsText(decrypt(makePdf({ encryption: { ...encryption, user } }), [user]))).toBe(true);
  });

  test('streams of every length around the cipher block and the read buffer come back whole', () => {
    const lengths = [0, 1, 15, 16, 17, 65519, 65520, 65536, 200_001];
    const contents = lengths.map((length) => Buffer.alloc(length, `${length} pattern`));
    const extra = Object.fromEntries(contents.map((data, index) => [10 + index, stream({}, data)]));
    const { bytes } = decrypt(makePdf({ objects: { ...page(), ...extra }, encryption }));
    for (const data of contents)
      expect(bytes.includes(`/Length ${data.length}>>\nstream\n${data}\nendstream`)).toBe(true);
  });
});

test("PDFDocEncoding, Windows' code pages and SASLprep are applied to passwords", () => {
  const cyrillic = makePdf({ encryption: { revision: 4, user: Buffer.from('efe0f0eeebfc', 'hex') } });
  expect(holdsText(decrypt(cyrillic, ['пароль']))).toBe(true);
  const legacy = makePdf({ encryption: { revision: 3, user: Buffer.from([0xa0, 0x95]) } });
  expect(holdsText(decrypt(legacy, ['€Ł']))).toBe(true);
  expect(holdsText(decrypt(contract('MARKER-TEXT', 'IX a', 6), ['\u2168\u00a0\u00ada']))).toBe(true);
});

test('a file that is not encrypted is given as it is', () => {
  const input = makePdf({ layout: 'stream', updates: [{ 6: {} }] });
  expect(decrypt(input).bytes).toEqual(input);
});

describe('what is not encrypted is left alone', () => {
  const sealed = (extra, encryption = {}, catalog = {}) => {
    const objects = { ...page(), ...extra };
    Object.assign(objects[1], catalog);
    return decrypt(makePdf({ objects, encryption: { revision: 4, ...encryption } })).bytes.toString('latin1');
  };

  test('with attachments-only encryption, the attachment alone is decrypted, with or without its /Type', () => {
    for (const dict of [{ Type: '/EmbeddedFile' }, {}]) {
      const files = { 7: { EF: { F: '8 0 R' } }, 8: stream(dict, 'ATTACHED', { encrypted: true }) };
      const result = sealed(files, { attachmentsOnly: true }, { AF: ['7 0 R'] });
      expect(result).toMatch(/\(MARKER-TEXT\) Tj.*stream\nATTACHED\nendstream/s);
    }
  });

  test('a stream with the Identity crypt filter loses only that filter', () => {
    const dict = { Filter: ['/Crypt', '/ASCIIHexDecode'], DecodeParms: [{ Name: '/Identity' }, null] };
    expect(sealed({ 7: stream(dict, '4142>', { encrypted: false }) })).toMatch(/\[\/ASCIIHexDecode\].*stream\n4142>/s);
  });

  test('metadata under /EncryptMetadata false', () => {
    const metadata = { 7: stream({ Type: '/Metadata' }, '<?xpacket clear?>', { encrypted: false }) };
    expect(sealed(metadata, { encryptMetadata: false }, { Metadata: '7 0 R' })).toContain('<?xpacket clear?>');
  });

  test("a signature's /Contents, with or without its /Type", () => {
    for (const type of [{ Type: '/Sig' }, {}]) {
      const signature = { ...type, ByteRange: [0, 1, 2, 3], Contents: `<${'30'.repeat(32)}>`, Name: text('Signer') };
      expect(sealed({ 7: signature })).toContain(`/Contents (${'0'.repeat(32)})/Name (Signer)`);
    }
  });
});

test.each([
  ['certificate encryption', { Filter: '/Adobe.PubSec', SubFilter: '/adbe.pkcs7.s5' }],
  ['a proprietary handler', { Filter: '/FOPN_foweb' }],
  ['a later revision', { V: 6, R: 7 }],
])('%s is unsupported', (_, dictionary) => {
  expect(classOf(() => decrypt(makePdf({ encryption: { dictionary } })))).toBe('unsupported_encryption');
});

for (const bits of [['40'], ['128', '--use-aes=n'], ['128', '--use-aes=y'], ['256']]) {
  needing('qpdf', 'pdftoppm')(`images that qpdf linearized and encrypted (${bits}) render the same`, () => {
    const at = scratch();
    const pixels = deflateSync(Buffer.from(Array.from({ length: 64 * 64 }, (_, index) => (index * 37) % 251)));
    const image = { Subtype: '/Image', Width: 64, Height: 64, ColorSpace: '/DeviceGray', BitsPerComponent: 8 };
    const objects = { ...page(), 4: stream({}, '200 0 0 200 0 0 cm /Im Do') };
    objects[7] = stream({ ...image, Filter: '/FlateDecode' }, pixels);
    objects[3].Resources = { XObject: { Im: '7 0 R' } };
    const flags = ['--allow-weak-crypto', '--linearize', '--object-streams=generate'];
    qpdf(
      at.write('plain.pdf', makePdf({ objects })),
      ...flags,
      '--encrypt',
      'secret',
      'o',
      ...bits,
      '--',
      at('in.pdf'),
    );

    at.write('out.pdf', decrypt(readFileSync(at('in.pdf'))).bytes);
    const render = (name) => execFileSync('pdftoppm', ['-r', '40', at(name)]);
    expect(render('out.pdf').equals(render('plain.pdf'))).toBe(true);
    expect(qpdf('--check', at('out.pdf')).status).toBe(0);
  });
}
