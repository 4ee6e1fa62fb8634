import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openPdf } from '../../src/core/pdf/decrypt/open.ts';
import { bufferSource, parseAt } from '../../src/core/pdf/file/source.ts';
import { Lexer } from '../../src/core/pdf/syntax/lexer.ts';
import { parseValue } from '../../src/core/pdf/syntax/parser.ts';
import { serialize } from '../../src/core/pdf/syntax/serialize.ts';
import { fleetingSource } from '../core/pdf/signatures/support.ts';
import { classOf } from '../support/decrypt.ts';
import { edited, makePdf, page, text } from '../support/pdf.ts';
import { runs } from './random.ts';
import { spell, value } from './values.ts';

const parse = (syntax) => parseValue(new Lexer(text(syntax)));
const rewritten = (syntax) => serialize(parse(syntax));

test('every way to write an object is read as that object', () => {
  const property = fc.property(value, fc.nat(), (given, seed) => {
    expect(parse(spell(given, seed))).toEqual(given);
  });
  fc.assert(property, runs(300));
});

test('an object is read the same wherever the window on its file ends', () => {
  const property = fc.property(value, fc.nat(), fc.nat(200), (given, seed, inside) => {
    const file = text(`${' '.repeat(1024 - inside)}${spell(given, seed)}\nendobj${' '.repeat(200)}`);
    expect(parseAt(fleetingSource(file), 0, parseValue)).toEqual(given);
  });
  fc.assert(property, runs(300));
});

test('any run of tokens is refused as damage, or is read as something that survives being written', () => {
  const token = fc.constantFrom(...'<< >> [ ] ( ) < > / % \\ # { } R 0 12 - . A null endobj \n \r'.split(' '), ' ');
  const property = fc.property(fc.array(token, { size: 'medium' }), (tokens) => {
    const syntax = `[${tokens.join('')}\n]`;
    const errorClass = classOf(() => parse(syntax));
    if (errorClass) expect(errorClass).toBe('malformed_pdf');
    else expect(rewritten(rewritten(syntax))).toBe(rewritten(syntax));
  });
  fc.assert(property, runs(1000));
});

test('after any updates, each object is its newest version, in every layout and if the file must be scanned', () => {
  const NUMBERS = [7, 8, 9, 10, 11];
  const revision = fc.dictionary(fc.constantFrom(...NUMBERS.map(String)), fc.option(fc.nat(), { freq: 3 }));
  const layouts = fc.constantFrom('table', 'stream', 'hybrid');
  const property = fc.property(fc.array(revision, { maxLength: 4 }), layouts, (revisions, layout) => {
    const boxed = (entries) => Object.fromEntries(Object.entries(entries).map(([at, n]) => [at, n === null ? n : [n]]));
    const file = makePdf({ objects: { ...page(), 12: {} }, updates: revisions.map(boxed), layout });
    const newest = boxed(Object.assign({}, ...revisions));
    const read = (bytes, numbers) => {
      const { reader } = openPdf(bufferSource(bytes), []);
      return numbers.map((number) => reader.object(number)?.value ?? null);
    };
    expect(read(file, NUMBERS)).toEqual(NUMBERS.map((number) => newest[number] ?? null));
    // Only a cross-reference says that an object was freed.
    const live = NUMBERS.filter((number) => newest[number]);
    expect(read(edited(file, /startxref\n\d+/g, 'startxref\n1'), live)).toEqual(live.map((number) => newest[number]));
  });
  fc.assert(property, runs(150));
});
