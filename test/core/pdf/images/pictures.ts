import { execFileSync } from 'node:child_process';
import { crc32, deflateSync } from 'node:zlib';
import { save } from '../../../../src/core/pdf/document/save.ts';
import { PATH } from '../../../support/programs.ts';

/** The first page, one pixel a point. `at` takes a point from the top left, and gives `[red, green, blue]`. */
export function rendered(document) {
  const ppm = execFileSync('pdftoppm', ['-r', '72', '-l', '1', '-'], {
    input: save(document),
    env: { PATH },
    maxBuffer: 2 ** 26,
  });
  const [header, width, height] = /^P6\s(\d+) (\d+)\s255\s/.exec(ppm.toString('latin1', 0, 30));
  const pixels = ppm.subarray(header.length);
  const at = (x, y) => [...pixels.subarray(3 * (Math.floor(y) * width + Math.floor(x))).subarray(0, 3)];
  return { width: Number(width), height: Number(height), pixels, at };
}

const words = (...values) => Buffer.from(values.map((value) => value.toString(16).padStart(8, '0')).join(''), 'hex');

export function chunk(type, body) {
  const checked = Buffer.concat([Buffer.from(type), Buffer.from(body)]);
  return Buffer.concat([words(body.length), checked, words(crc32(checked))]);
}

export const density = (x, y = x, unit = 1) => chunk('pHYs', [...words(x, y), unit]);

const ADAM7 = ['0088', '4088', '0448', '2044', '0224', '1022', '0112'];
const steps = (first, end, step) => Array.from({ length: end }, (_, at) => first + at * step).filter((at) => at < end);

/** `pixel(x, y)` gives the samples. `data` replaces the rows that it would make. */
export function png({ size = [20, 12], type = 0, depth = 8, interlaced = false, pixel = () => [0], extra = [], data }) {
  const row = (xs, y) => {
    const bits = xs.flatMap((x) => pixel(x, y)).map((sample) => sample.toString(2).padStart(depth, '0'));
    const bytes = bits.join('').match(/.{1,8}/g) ?? [];
    return bytes.length > 0 ? [0, ...bytes.map((byte) => Number.parseInt(byte.padEnd(8, '0'), 2))] : [];
  };
  const pass = ([left, top, across, down]) =>
    steps(+top, size[1], +down).flatMap((y) => row(steps(+left, size[0], +across), y));
  return Buffer.concat([
    Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'),
    chunk('IHDR', [...words(...size), depth, type, 0, 0, Number(interlaced)]),
    ...extra,
    chunk('IDAT', deflateSync(data ?? Buffer.from((interlaced ? ADAM7 : ['0011']).flatMap(pass)))),
    chunk('IEND', []),
  ]);
}

export function segment(marker, body) {
  const bytes = Buffer.from(body, 'latin1');
  return Buffer.concat([Buffer.of(0xff, marker), words(bytes.length + 2).subarray(2), bytes]);
}

export const exif = (orientation) =>
  segment(0xe1, `Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0${String.fromCharCode(orientation)}\0\0`);

/** A JPEG of flat blocks of 8 × 8 pixels. `blocks` is rows of blocks, and a block is its samples. */
export function jpeg({ blocks, progressive = false, extra = [] }) {
  const ids = blocks[0][0].map((_, index) => index + 1);
  // The DC table gives each of the 12 sizes four bits. The AC table has only "end of block", as a zero bit.
  const table = (id, bits, symbols) => [
    id,
    ...steps(1, 17, 1).map((at) => (at === bits ? symbols.length : 0)),
    ...symbols,
  ];
  const coded = (difference) => {
    const size = 32 - Math.clz32(Math.abs(difference));
    const value = (difference < 0 ? difference + 2 ** size - 1 : difference).toString(2).padStart(size, '0');
    return size.toString(2).padStart(4, '0') + (size ? value : '') + (progressive ? '' : '0');
  };
  const flat = blocks.flat();
  const bits = flat.flatMap((block, at) => block.map((sample, id) => coded(sample - (flat[at - 1]?.[id] ?? 128))));
  const scan = (bitString) =>
    Buffer.from(
      bitString
        .match(/.{1,8}/g)
        .flatMap((byte) => (byte.includes('0') ? Number.parseInt(byte.padEnd(8, '1'), 2) : [255, 0])),
    );
  const size = [0, 8 * blocks.length, 0, 8 * blocks[0].length];
  return Buffer.concat([
    Buffer.of(0xff, 0xd8),
    ...extra,
    segment(0xdb, [0, ...Array(64).fill(8)]),
    segment(progressive ? 0xc2 : 0xc0, [8, ...size, ids.length, ...ids.flatMap((id) => [id, 0x11, 0])]),
    segment(0xc4, [...table(0x00, 4, steps(0, 12, 1)), ...table(0x10, 1, [0])]),
    segment(0xda, [ids.length, ...ids.flatMap((id) => [id, 0]), 0, progressive ? 0 : 63, 0]),
    scan(bits.join('')),
    ...(progressive ? ids : []).flatMap((id) => [segment(0xda, [1, id, 0, 1, 63, 0]), scan('0'.repeat(flat.length))]),
    Buffer.of(0xff, 0xd9),
  ]);
}
