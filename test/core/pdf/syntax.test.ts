import { deflateSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decode } from '../../../src/core/pdf/syntax/filters.ts';
import { Lexer } from '../../../src/core/pdf/syntax/lexer.ts';
import { dict, Ref } from '../../../src/core/pdf/syntax/objects.ts';
import { parseValue } from '../../../src/core/pdf/syntax/parser.ts';
import { serialize } from '../../../src/core/pdf/syntax/serialize.ts';
import { text } from '../../support/pdf.ts';

const parse = (syntax) => parseValue(new Lexer(text(syntax)));

test.each([
  ['(a (nested) \\) \\101\\0612\\\n\\q\r\n)', '<6120286e657374656429202920413132710a>'],
  ['<4 1 4>', '(A@)'],
  ['/A#20b#2', '/A#20b#232'],
  ['[1 0 R 2 % comment\n-.5 +7/N<</K[]>>]', '[1 0 R 2 -.5 7 /N <</K []>>]'],
])('%j is read as ISO 32000-2 §7.3 says', (syntax, expected) => {
  expect(serialize(parse(syntax))).toBe(expected);
});

test('whatever is written is read back the same', () => {
  const bytes = fc.uint8Array({ min: 1 }).map(Buffer.from);
  const name = bytes.map((value) => value.toString('latin1'));
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(fc.integer(), fc.boolean(), fc.constant(null), bytes, name),
      fc.nat().map((number) => new Ref(number)),
      fc.array(tie('value')),
      fc.array(fc.tuple(name, tie('value'))).map((entries) => new Map(entries)),
    ),
  }));
  fc.assert(
    fc.property(value, (given) => void expect(parse(serialize(given))).toEqual(given)),
    { seed: 1 },
  );
});

test.each([
  ['ASCIIHexDecode', text('48 65 6c6C6f>'), undefined, 'Hello'],
  ['ASCII85Decode', text('87cURDZ~>'), undefined, 'Hello'],
  ['RunLengthDecode', Buffer.from([1, 72, 105, 254, 33, 128]), undefined, 'Hi!!!'],
  ['LZWDecode', Buffer.from('800b6050220c0c8501', 'hex'), undefined, '-----A---B'],
  ['FlateDecode', deflateSync(Buffer.from([1, 65, 1, 2, 2, 2])), dict({ Predictor: 12, Columns: 2 }), 'ABCD'],
])('%s decodes', (name, data, parameters, expected) => {
  expect(decode(data, [{ name, parameters }]).toString()).toBe(expected);
});
