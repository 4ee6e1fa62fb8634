import { expect, test } from 'vitest';
import { wrapText } from '../../../../src/core/pdf/text/wrap.ts';

const letters = (text) => text.replace(/\p{M}/gu, '').length;

test.each([
  ['between words', 'one two three four', 9, ['one two', 'three', 'four']],
  ['at line ends', 'one\r\n\ntwo', 9, ['one', '', 'two']],
  ['after a hyphen', 'Smith-Jones', 8, ['Smith-', 'Jones']],
  ['inside a word that is too wide', 'abcdefgh', 3, ['abc', 'def', 'gh']],
  ['after a letter’s marks', 'e\u0301e\u0301', 1, ['e\u0301', 'e\u0301']],
  ['between ideographs, but not before a full stop', '入学書類。山田', 4, ['入学書', '類。山田']],
  ['keeping its paragraph’s direction', 'שלום Dana', 5, ['שלום', '\u200fDana']],
])('text breaks %s', (_, text, width, lines) => {
  expect(wrapText(text, width, letters)).toEqual(lines);
});
