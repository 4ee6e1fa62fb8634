import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { boxOf, pagesOf, transformBox, viewOf } from '../../src/core/pdf/document/pages.ts';
import { IS_FULL, sampleOf } from '../support/campaign.ts';
import { CORPUS, needingCorpus } from '../support/corpus.ts';
import { load } from '../support/document.ts';
import { sha256 } from '../support/folders.ts';
import { packetMaker } from '../support/forms.ts';
import { needing } from '../support/programs.ts';
import { difference, inkIn, resampled, VIEWERS } from '../support/viewers.ts';
import { officeForm, SPECIMENS } from './specimens.ts';

// Every page, before and after each operation, as poppler and PDFium draw it.

const NEIGHBOUR = officeForm('Brindle', 'Courier');
const ALLOW = ['xfa', 'signature'];
/** How unlike pictures may be: where nothing moved, and where lines may fall on other pixels. */
const [SAME, MOVED] = [0.01, 0.15];
const MINUTES = 60_000;

const drawn = (pdfs, options) =>
  Object.fromEntries(
    Object.entries(VIEWERS).map(([viewer, draw]) => [viewer, pdfs.flatMap((pdf) => draw(pdf, options))]),
  );

const isFlagged = (document) => document.dict(document.catalog.get('AcroForm'))?.get('NeedAppearances') === true;

/** For each page, where viewers had to make up an appearance or a signature showed, as shares of its width and height. */
function unsettledIn(document) {
  return pagesOf(document).map((page) => {
    const { width, height, matrix } = viewOf(document, page);
    const [a, b, c, d, e, f] = matrix;
    const inverse = [d, -b, -c, a, c * f - d * e, b * e - a * f].map((entry) => entry / (a * d - b * c));
    return document.list(page.dict.get('Annots')).flatMap((entry) => {
      const annotation = document.dict(entry);
      const normal = document.dict(annotation?.get('AP'))?.get('N');
      const shown = document.stream(normal) ?? document.stream(document.dict(normal)?.get(annotation.get('AS')));
      const isSigned = document.dict(annotation?.get('V')) !== undefined;
      const type = annotation?.get('Subtype');
      if (!type || type === 'Link' || (shown && !isSigned && !(isFlagged(document) && type === 'Widget'))) return [];
      const box = transformBox(boxOf(document, annotation.get('Rect')), inverse);
      return { isSigned, box: box.map((side, at) => side / (at % 2 ? height : width)) };
    });
  });
}

function pixelsOf({ width, height }, box, margin = 0) {
  const sides = box.map((share, at) => Math.round(share * (at % 2 ? height : width) + (at < 2 ? -margin : margin)));
  return sides.map((side, at) => Math.min(Math.max(side, 0), at % 2 ? height : width));
}

function blanked(picture, areas) {
  const pixels = Buffer.from(picture.pixels);
  for (const [left, bottom, right, top] of areas.map(({ box }) => pixelsOf(picture, box, picture.width / 60))) {
    for (let y = picture.height - top; y < picture.height - bottom; y++) {
      pixels.fill(255, y * picture.width + left, y * picture.width + right);
    }
  }
  return { ...picture, pixels };
}

/** The part of each page that a footer left to its content, as shares of the page. */
function scalesOf(pdf) {
  const document = load(pdf);
  return pagesOf(document).map(({ dict }) => {
    const [first] = document.list(dict.get('Contents'));
    return Number(String(document.decoded(document.stream(first))).split(' ')[1]);
  });
}

class Comparison {
  faults = [];

  constructor(make, resolution) {
    this.make = make;
    this.resolution = resolution;
  }

  /** `prepare(picture, index, isAfter)` gives what is compared of a page. */
  expectAlike(what, before, after, most, prepare = (picture) => picture) {
    for (const viewer of Object.keys(VIEWERS)) {
      if (after[viewer].length !== before[viewer].length) this.faults.push(`${what}: ${viewer} has other pages`);
      for (const [index, picture] of after[viewer].slice(0, before[viewer].length).entries()) {
        const found = difference(prepare(before[viewer][index], index, false), prepare(picture, index, true));
        if (found > most) this.faults.push(`${what}: page ${index + 1} differs by ${found.toFixed(2)} in ${viewer}`);
      }
    }
  }

  /** Outside the unsettled areas nothing changes. Inside, what any viewer showed is there, and alike in both. */
  expectSettled(what, before, after, unsettled) {
    this.expectAlike(what, before, after, SAME, (picture, index) => blanked(picture, unsettled[index]));
    for (const [index, areas] of unsettled.entries()) {
      for (const { box, isSigned } of areas) {
        const inks = (pages) => Object.values(pages).map((each) => inkIn(each[index], pixelsOf(each[index], box, 1)));
        const [was, is] = [inks(before), inks(after)];
        const [least, most] = [Math.min(...is), Math.max(...is)];
        const where = `${what}: page ${index + 1} at ${box.map((share) => share.toFixed(2))}`;
        if (!isSigned && least < Math.min(...was) / 2 - 2) this.faults.push(`${where} has lost its ink`);
        if (this.resolution >= 72 && least < 0.7 * most - 2) this.faults.push(`${where} differs between viewers`);
      }
    }
  }

  async made(what, pending) {
    const { errorClass, reason, pdfs } = await pending;
    if (errorClass) throw new Error(`${what}: ${reason}`);
    return pdfs;
  }

  /** Gives the decrypted PDF and its pictures. */
  async seal({ name, bytes, password = '', tags = [] }) {
    const { make, resolution } = this;
    const [plain] = await this.made(name, make.seal(bytes, { passwords: [password] }));
    const after = drawn([plain], { resolution });
    // pdftoppm takes only 32 characters of a password.
    if (!plain.equals(bytes) && password.length <= 32) {
      const before = drawn([bytes], { resolution, password });
      // Where poppler can make nothing of a damaged original, PDFium alone is the judge.
      if (tags.includes('broken-xref') && inkIn(before.poppler[0]) === 0) before.poppler = after.poppler;
      this.expectAlike(`${name}, sealed`, before, after, SAME);
    }
    return { plain, pictures: after };
  }

  async operations({ name, meant, tags = [] }, { plain, pictures }) {
    const { make, resolution } = this;
    const run = async (what, pdfs, changes) => this.made(`${name}, ${what}`, make(pdfs, { allow: ALLOW, ...changes }));
    const before = meant ? drawn([meant], { resolution }) : pictures;
    const document = load(meant ?? plain);
    const unsettled = unsettledIn(document);
    const count = unsettled.length;
    const pagesIn = (all, from) =>
      Object.fromEntries(Object.entries(all).map(([viewer, pages]) => [viewer, pages.slice(from, from + count)]));

    // Only a form that asks for it is drawn by a seal. Viewers go on making up the rest.
    const embed = !tags.includes('certified');
    const signed = drawn(await this.made(name, make.seal(plain, { embed })), { resolution });
    if (isFlagged(load(plain))) this.expectSettled(`${name}, signed`, before, signed, unsettled);
    else
      this.expectAlike(`${name}, signed`, before, signed, SAME, (picture, index) => blanked(picture, unsettled[index]));

    const merged = drawn(await run('merged', [plain, NEIGHBOUR, plain]), { resolution });
    const settled = pagesIn(merged, 0);
    this.expectSettled(`${name}, merged`, before, settled, unsettled);
    this.expectAlike(`${name}, merged last`, settled, pagesIn(merged, count + 1), SAME);

    const outputs = [{ name: 'part', split: 'a', every: Math.ceil(count / 3) }];
    this.expectAlike(`${name}, split`, settled, drawn(await run('split', plain, { outputs }), { resolution }), SAME);

    const flattened = drawn(await run('flattened', plain, { flatten: true }), { resolution });
    // PDFium outlines a button that has no appearance for its state, as a hint for whoever fills it in.
    const shown = (picture, index) => (resolution < 72 ? blanked(picture, unsettled[index]) : picture);
    this.expectAlike(`${name}, flattened`, settled, flattened, MOVED, (picture, index) =>
      resampled(shown(picture, index), [0, 0, 1, 1], 2),
    );

    const branded = await run('branded', plain, { template: { footer: 'Page {page}' } });
    const scales = scalesOf(branded[0]);
    this.expectAlike(`${name}, branded`, settled, drawn(branded, { resolution }), MOVED, (picture, index, isAfter) => {
      const scale = isAfter ? scales[index] : 1;
      return resampled(picture, [(1 - scale) / 2, 0, (1 + scale) / 2, scale], 3);
    });
  }
}

needing('pdftoppm')(
  'generated forms and annotations look the same after a seal, merge, split, flatten and brand',
  async () => {
    const comparison = new Comparison(await packetMaker(), 72);
    for (const specimen of SPECIMENS) await comparison.operations(specimen, await comparison.seal(specimen));
    expect(comparison.faults).toEqual([]);
  },
  5 * MINUTES,
);

needingCorpus('pdftoppm')(
  `${IS_FULL ? 'all' : 'some'} of the corpus looks the same after a seal, merge, split, flatten and brand`,
  async () => {
    const comparison = new Comparison(await packetMaker(), 30);
    const files = CORPUS.filter(({ kind }) => kind !== 'unsupported');
    // Many are one document under another cipher.
    const seen = new Set();
    for (const { file, path, password, tags } of sampleOf(files, 15)) {
      const input = { name: file, tags, bytes: readFileSync(path), password: password ?? '' };
      const sealed = await comparison.seal(input);
      const look = sha256(Buffer.concat(sealed.pictures.pdfium.map(({ pixels }) => pixels)));
      if (!seen.has(look) || tags.includes('acroform')) await comparison.operations(input, sealed);
      seen.add(look);
    }
    expect(comparison.faults).toEqual([]);
  },
  15 * MINUTES,
);
