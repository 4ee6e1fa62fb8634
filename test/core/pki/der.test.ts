import { expect, test } from 'vitest';
import { unsigned } from '../../../src/core/pki/der.ts';

test.each([
  ['0000', '020100'],
  ['007f', '02017f'],
  ['000080', '02020080'],
  ['ff00', '020300ff00'],
])('the unsigned number %s is the shortest positive INTEGER, %s', (number, der) => {
  expect(unsigned(Buffer.from(number, 'hex')).toString('hex')).toBe(der);
});
