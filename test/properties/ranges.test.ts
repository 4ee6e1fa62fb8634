import fc from 'fast-check';
import { expect, test } from 'vitest';
import { partsOf } from '../../src/kinds/packet/parts.ts';
import { parseRanges } from '../../src/kinds/packet/ranges.ts';
import { classOf } from '../support/decrypt.ts';
import { runs } from './random.ts';

const upTo = (count) => Array.from({ length: count }, (_, index) => index);
const split = (output, count) => partsOf([{ name: 'a', split: 'a', ...output }], () => count);
const numbered = (texts) => texts.map((pages, index) => ({ number: index + 1, pages }));
const space = fc.constantFrom('', ' ', '  ', '\t');

/** A range among the first `most` pages, and a way to write it. */
function rangeIn(most) {
  const page = fc.integer({ min: 1, max: most });
  return fc.tuple(page, fc.option(page), fc.constantFrom('-', '–'), space, space).map(([one, other, dash, a, b]) => {
    const [first, last] = other === null ? [one, null] : [Math.min(one, other), Math.max(one, other)];
    return { range: [first, last], text: `${a}${first}${first === last && !a ? '' : b + dash + a + (last ?? '')}${b}` };
  });
}
const written = (ranges) => ranges.map(({ text }) => text).join(',');

test('ranges are read as they were meant, with either dash and any spacing', () => {
  const property = fc.property(fc.array(rangeIn(999_999_999), { minLength: 1 }), (ranges) => {
    expect(parseRanges(written(ranges))).toEqual(ranges.map(({ range }) => range));
  });
  fc.assert(property, runs(300));
});

test('any text is refused, or gives ranges that run forwards over just the numbers in it', () => {
  const unit = fc.constantFrom(...'1290--,,– .e+x٣\n');
  const property = fc.property(fc.string({ unit, maxLength: 6 }), (text) => {
    const ranges = parseRanges(text);
    if (!ranges) return;
    expect(text).not.toMatch(/[.e+x٣]/);
    expect(ranges.filter(([first, last]) => first < 1 || (last ?? first) < first)).toEqual([]);
    expect(new Set(ranges.flat().filter(Boolean))).toEqual(new Set(text.match(/\d+/g).map(Number)));
  });
  fc.assert(property, runs(3000));
});

test('a split is accepted exactly when its parts hold each page once, and they then have the order written', () => {
  const parts = fc.array(fc.array(rangeIn(4), { minLength: 1, maxLength: 2 }), { minLength: 1, maxLength: 3 });
  const property = fc.property(parts, fc.integer({ min: 1, max: 4 }), (given, count) => {
    const pagesIn = ({ range: [first, last] }) => upTo(last ?? Math.max(count, first)).slice(first - 1);
    const pages = given.map((ranges) => ranges.flatMap(pagesIn));
    const cut = () => split({ parts: numbered(given.map(written)).reverse() }, count).map((part) => part.pages);
    if (String(pages.flat().sort()) === String(upTo(count))) expect(cut()).toEqual(pages);
    else expect(classOf(cut)).toBe('validation_failed');
  });
  fc.assert(property, runs(2000));
});

test('a split at every so many pages gives each page once, in order, and only its last part is short', () => {
  const size = fc.integer({ min: 1, max: 60 });
  const property = fc.property(size, size, (count, every) => {
    const parts = split({ every }, count);
    expect(parts.flatMap(({ pages }) => pages)).toEqual(upTo(count));
    expect(parts.slice(0, -1).filter(({ pages }) => pages.length !== every)).toEqual([]);
    expect(parts.at(-1)).toMatchObject({ name: `a-${parts.length}-of-${Math.ceil(count / every)}.pdf` });
  });
  fc.assert(property, runs(200));
});
