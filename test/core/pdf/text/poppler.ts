import { spawnSync } from 'node:child_process';
import { save } from '../../../../src/core/pdf/document/save.ts';
import { PATH } from '../../../support/programs.ts';

/** Runs one of poppler's programs on a document. A warning fails the test. */
export function poppler(program, document, ...args) {
  const { status, stdout, stderr } = spawnSync(program, args, {
    input: save(document),
    env: { PATH },
    maxBuffer: 2 ** 26,
  });
  if (status !== 0 || stderr.length > 0) throw new Error(`${program} complained: ${stderr}`);
  return stdout;
}

/** Each page's text in reading order, on one line, without the direction marks that poppler adds. */
export const pageTexts = (document) =>
  poppler('pdftotext', document, '-', '-')
    .toString()
    .split('\f')
    .slice(0, -1)
    .map((page) =>
      page
        .replace(/\p{Bidi_Control}/gu, '')
        .replace(/\s+/g, ' ')
        .trim(),
    );

/** What is visible of the first page, in grey. `ink` is the box around what is not white, from the top left. */
export function picture(document, resolution = 72) {
  const pgm = poppler('pdftoppm', document, '-gray', '-cropbox', '-r', String(resolution), '-l', '1', '-');
  const [header, ...size] = /^P5\s(\d+) (\d+)\s255\s/.exec(pgm.toString('latin1', 0, 30));
  const [width, height] = size.map(Number);
  const pixels = pgm.subarray(header.length);
  function ink(isInk = (grey) => grey < 250) {
    const box = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };
    for (let at = 0; at < pixels.length; at++) {
      if (!isInk(pixels[at])) continue;
      const [x, y] = [at % width, Math.floor(at / width)];
      [box.left, box.right] = [Math.min(box.left, x), Math.max(box.right, x + 1)];
      [box.top, box.bottom] = [Math.min(box.top, y), Math.max(box.bottom, y + 1)];
    }
    return box;
  }
  return { width, height, pixels, ink };
}

/** How unlike two pictures are in patches of 4 × 4 pixels, from 0 to 1. Smoothed edges count for little. */
export function difference(one, other) {
  if (one.width !== other.width || one.height !== other.height) return 1;
  const patches = new Int32Array(one.pixels.length);
  for (let at = 0; at < one.pixels.length; at++) {
    patches[(Math.floor(at / one.width) >> 2) * one.width + ((at % one.width) >> 2)] +=
      one.pixels[at] - other.pixels[at];
  }
  return patches.reduce((most, sum) => Math.max(most, Math.abs(sum)), 0) / (16 * 255);
}
