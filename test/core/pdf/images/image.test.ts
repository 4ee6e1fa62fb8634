import { deflateSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { save } from '../../../../src/core/pdf/document/save.ts';
import { mediaTypeOf, memoryFor, prepareImage } from '../../../../src/core/pdf/images/image.ts';
import { imageDocument } from '../../../../src/core/pdf/images/page.ts';
import { needing } from '../../../support/programs.ts';
import { chunk, exif, jpeg, png, rendered, segment } from './pictures.ts';

const NAMES = { '000': 'black', 222: 'white', 111: 'grey', 200: 'red', '002': 'blue', 211: 'pink' };
const QUARTERS = [1, 3].flatMap((y) => [1, 3].map((x) => [x / 4, y / 4]));

/** The colours of the page's quarters, in reading order. */
function quarters(bytes) {
  const { width, height, at } = rendered(imageDocument(bytes, 'A picture'));
  const levels = QUARTERS.map(([x, y]) => at(x * width, y * height).map((sample) => Math.round(sample / 127.5)));
  return levels.map((level) => NAMES[level.join('')] ?? level.join('')).join(' ');
}

const corner = (first, rest) => (x, y) => (x < 10 && y < 6 ? first : rest);
const rejection = (errorClass, pattern) =>
  expect.objectContaining({ errorClass, message: expect.stringMatching(pattern) });
const PALETTE = chunk('PLTE', [255, 0, 0, 0, 0, 255]);
const GREYS = [
  [[0], [255]],
  [[128], [255]],
];

test('the media type comes from the content', () => {
  const files = [png({}), jpeg({ blocks: GREYS }), Buffer.from('%PDF-1.7'), Buffer.alloc(0)];
  expect(files.map(mediaTypeOf)).toEqual(['image/png', 'image/jpeg', undefined, undefined]);
  expect(() => prepareImage(Buffer.from('GIF89a'))).toThrow(rejection('validation_failed', /neither/));
});

describe('PNG', () => {
  const KINDS = [
    ['grey', 0, [1, 2, 4, 8, 16], (max) => corner([max], [0]), 'white black black black'],
    ['RGB', 2, [8, 16], (max) => corner([max, 0, 0], [0, 0, max]), 'red blue blue blue'],
    ['palette', 3, [1, 2, 4, 8], () => corner([0], [1]), 'red blue blue blue', [PALETTE]],
    ['grey and alpha', 4, [8, 16], (max) => corner([0, max >> 1], [0, max]), 'grey black black black'],
    ['RGBA', 6, [8, 16], (max) => corner([max, 0, 0, max >> 1], [0, 0, max, max]), 'pink blue blue blue'],
    ['translucent palette', 3, [1, 8], () => corner([0], [1]), 'pink blue blue blue', [PALETTE, chunk('tRNS', [128])]],
    ['keyed grey', 0, [4, 16], () => corner([1], [0]), 'white black black black', [chunk('tRNS', [0, 1])]],
    [
      'keyed RGB',
      2,
      [8, 16],
      (max) => corner([0, 0, 0], [max, 0, 0]),
      'white red red red',
      [chunk('tRNS', Buffer.alloc(6))],
    ],
  ];
  for (const [name, type, depths, pixelFor, expected, extra] of KINDS) {
    needing('pdftoppm')(`${name} shows as it should at ${depths.join(', ')} bits, interlaced or not`, () => {
      for (const depth of depths) {
        for (const interlaced of [false, true]) {
          const bytes = png({ type, depth, interlaced, pixel: pixelFor(2 ** depth - 1), extra });
          expect(quarters(bytes), `${depth} ${interlaced}`).toBe(expected);
        }
      }
    });
  }

  test('compressed data is passed through, and text chunks are left behind', () => {
    const data = Buffer.from([0, 1, 2, 3, 4, 5, 6, 7]);
    const pdf = save(imageDocument(png({ size: [3, 2], data, extra: [chunk('tEXt', 'Author\0SECRET')] }), 'Alt'));
    expect([pdf.includes(deflateSync(data)), pdf.includes('SECRET')]).toEqual([true, false]);
  });

  test('an interlaced image of one pixel, with empty passes, is read', () => {
    expect(prepareImage(png({ size: [1, 1], interlaced: true })).width).toBe(1);
  });

  test('a change to any byte after the signature is refused', () => {
    for (let at = 8; at < png({}).length; at++) {
      const bytes = png({});
      bytes[at] ^= 1;
      expect(() => prepareImage(bytes)).toThrow(rejection('validation_failed', /damaged|truncated/));
    }
  });

  test.each([
    ['too few rows', { size: [1, 2], data: Buffer.alloc(2) }],
    ['more data than its size', { size: [1, 1], interlaced: true, data: Buffer.alloc(2 ** 20) }],
    ['an unknown filter', { size: [1, 1], data: Buffer.of(5, 0) }],
    ['no palette', { type: 3 }],
    ['an impossible depth', { depth: 3 }],
    ['no width', { size: [0, 1] }],
  ])('one with %s is refused', (_, options) => {
    expect(() => prepareImage(png(options))).toThrow(rejection('validation_failed', /damaged/));
  });

  test('the memory needed is known from the header, and is less where nothing is decoded', () => {
    const [opaque, translucent] = [2, 6].map((type) => memoryFor(png({ size: [1000, 1000], type, data: Buffer.of() })));
    expect(opaque).toBeGreaterThan(3e6);
    expect(translucent).toBeGreaterThan(4 * opaque);
  });
});

describe('JPEG', () => {
  const adobe = (transform) => segment(0xee, `Adobe\0\x64\0\0\0\0${transform}`);
  const topLeft = (first, rest) => [
    [first, rest],
    [rest, rest],
  ];

  for (const [name, options, expected] of [
    ['grey', { blocks: GREYS }, 'black white grey white'],
    ['YCbCr', { blocks: topLeft([76, 85, 255], [29, 255, 107]) }, 'red blue blue blue'],
    ['progressive', { blocks: topLeft([76, 85, 255], [29, 255, 107]), progressive: true }, 'red blue blue blue'],
    ['Adobe RGB', { blocks: topLeft([255, 0, 0], [0, 0, 255]), extra: [adobe('\0')] }, 'red blue blue blue'],
    ['CMYK', { blocks: topLeft([0, 255, 255, 0], [0, 0, 0, 0]) }, 'red white white white'],
    [
      'Adobe CMYK',
      { blocks: topLeft([255, 0, 0, 255], [255, 255, 255, 255]), extra: [adobe('\0')] },
      'red white white white',
    ],
  ]) {
    needing('pdftoppm')(`${name} shows as it should`, () => expect(quarters(jpeg(options))).toBe(expected));
  }

  needing('pdftoppm')('every Exif orientation is turned upright', () => {
    const seen = [1, 2, 3, 4, 5, 6, 7, 8].map((turn) => quarters(jpeg({ blocks: GREYS, extra: [exif(turn)] })));
    expect(seen).toEqual([
      'black white grey white',
      'white black white grey',
      'white grey white black',
      'grey white black white',
      'black grey white white',
      'grey black white white',
      'white white grey black',
      'white white black grey',
    ]);
  });

  test('the coded data stays as it is, without location, thumbnails, comments or what follows the image', () => {
    const extra = [
      segment(0xe0, 'JFIF\0\x01\x01\0\0\x01\0\x01\x02\x01SECRET'),
      segment(0xe1, 'Exif\0\0SECRET\xff\xd8\xff\xd9'),
      segment(0xe1, 'http://ns.adobe.com/xap/1.0/\0SECRET'),
      segment(0xed, 'Photoshop 3.0\0SECRET'),
      segment(0xfe, 'SECRET'),
    ];
    const pdf = save(imageDocument(Buffer.concat([jpeg({ blocks: GREYS, extra }), Buffer.from('SECRET')]), 'Alt'));
    expect([pdf.includes(jpeg({ blocks: GREYS }).subarray(2)), pdf.includes('SECRET')]).toEqual([true, false]);
  });

  test('a colour profile is kept if it is for the image’s colour space', () => {
    const withProfile = (space) => {
      const extra = [segment(0xe2, `ICC_PROFILE\0\x01\x01${' '.repeat(16)}${space.padEnd(20)}acsp`)];
      return save(imageDocument(jpeg({ blocks: GREYS, extra }), 'Alt')).includes('/ICCBased');
    };
    expect(['GRAY', 'CMYK'].map(withProfile)).toEqual([true, false]);
  });

  test('a coding that PDF lacks is refused', () => {
    const bytes = jpeg({ blocks: GREYS, extra: [segment(0xc9, '')] });
    expect(() => prepareImage(bytes)).toThrow(rejection('validation_failed', /arithmetic/));
  });
});

test('an image cut off anywhere is refused as truncated', () => {
  for (const bytes of [png({}), jpeg({ blocks: GREYS, progressive: true })]) {
    for (let end = 8; end < bytes.length; end++) {
      expect(() => prepareImage(bytes.subarray(0, end))).toThrow(rejection('validation_failed', /truncated/));
    }
  }
});

test('too many pixels are refused from the header', () => {
  const frame = segment(0xc0, [8, 0x27, 0x10, 0x27, 0x10, 1, 1, 0x11, 0]);
  for (const bytes of [png({ size: [10_000, 10_000], data: Buffer.of() }), jpeg({ blocks: GREYS, extra: [frame] })]) {
    expect(() => memoryFor(bytes)).toThrow(rejection('limit_exceeded', /10000 × 10000 pixels, more than 64 million/));
    expect(() => prepareImage(bytes)).toThrow(rejection('limit_exceeded', /pixels/));
  }
});
