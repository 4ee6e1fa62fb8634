import fc from 'fast-check';
import { afterAll, beforeAll, expect } from 'vitest';
import { JobError } from '../../../../src/core/errors.ts';
import { openPdf } from '../../../../src/core/pdf/decrypt/open.ts';
import { bufferSource } from '../../../../src/core/pdf/file/source.ts';
import { verifyOpened } from '../../../../src/core/pdf/signatures/verify.ts';
import { edited, makePdf, page, text } from '../../../support/pdf.ts';
import { startPki } from '../../../support/pki.ts';
import { isInstalled, needing } from '../../../support/programs.ts';
import { signPdf } from '../../../support/sign.ts';
import { form, valueSpan, verify } from './support.ts';

const test = needing('openssl');
const BROKEN = { intact: false, valid: false, problems: [expect.any(String)] };
let pki;
let basic;
let stamped;
let archived;
beforeAll(async () => {
  if (!isInstalled('openssl')) return;
  pki = await startPki();
  const signer = pki.issue();
  basic = await signPdf(pki, makePdf(), { signer });
  stamped = await signPdf(pki, makePdf(), { signer, level: 'B-T' });
  archived = await signPdf(pki, makePdf({ objects: form() }), { signer, level: 'B-LTA', certify: 2 });
});
afterAll(() => pki?.close());

function overwritten(pdf, offset, replacement) {
  const copy = Buffer.from(pdf);
  copy.write(replacement, offset, 'latin1');
  return copy;
}

/** Undefined if the file cannot be opened at all. */
function reportsOn(pdf) {
  let opened;
  try {
    opened = openPdf(bufferSource(pdf), []);
  } catch (error) {
    if (error instanceof JobError) return undefined;
    throw error;
  }
  return verifyOpened(opened, { trust: pki.trust, passwords: [], now: new Date() });
}

for (const [what, change] of Object.entries({
  'starts late': ([, start, end, rest]) => [1, start, end, rest],
  'leaves out more than the value': ([, start, end, rest]) => [0, start - 20, end, rest],
  'stops early': ([, start, end, rest]) => [0, start, end, rest - 20],
  'runs past the end': ([, start, end]) => [0, start, end, 99999999999],
  'overlaps itself': ([, start, end, rest]) => [0, end, start, rest],
  'is negative': ([, start, end]) => [0, start, end, -1],
  'is fractional': ([, start, end, rest]) => [0, start + 0.5, end, rest],
  'has two gaps': (range) => [...range, 0, 0],
  'is empty': () => [],
})) {
  test(`a byte range that ${what} is reported`, () => {
    const pdf = edited(basic, /(?<=\/ByteRange )\[(.*?)\] */, (whole, numbers) =>
      `[${change(numbers.split(' ').map(Number)).join(' ')}]`.padEnd(whole.length),
    );
    expect(verify(pdf, pki)).toMatchObject([{ ...BROKEN, problems: [expect.stringMatching(/range|bytes|revision/)] }]);
  });
}

for (const [what, hex] of Object.entries({
  blank: '0000',
  'longer than its place': '3084ffffffff',
  'nested without end': '3080'.repeat(200),
  'of an absurd length': '30ff',
})) {
  test(`a value that is ${what} is reported`, () => {
    expect(verify(overwritten(basic, valueSpan(basic).start, hex), pki)).toMatchObject([BROKEN]);
  });
}

test("a value taken from another document's signature is reported", async () => {
  const other = await signPdf(pki, makePdf({ objects: page('OTHER') }));
  const { start, end } = valueSpan(other);
  const pdf = overwritten(basic, valueSpan(basic).start, other.toString('latin1', start, end));
  expect(verify(pdf, pki)).toMatchObject([{ ...BROKEN, problems: ['The signed bytes have been altered.'] }]);
});

for (const [what, value] of Object.entries({
  empty: {},
  'made of the wrong types': { ByteRange: text('0 1 2 3'), Contents: 7, SubFilter: [] },
  'a loop of references': '8 0 R',
  'nested too deeply': `${'['.repeat(5000)}${']'.repeat(5000)}`,
})) {
  test(`a signature that is ${what} is reported, in a field that is its own child`, () => {
    const objects = { ...page(), 7: { FT: '/Sig', T: text('odd'), V: '8 0 R', Kids: ['7 0 R'] }, 8: value };
    objects[1].AcroForm = { Fields: ['7 0 R'] };
    expect(verify(makePdf({ objects }), pki)).toMatchObject([{ ...BROKEN, field: 'odd' }]);
  });
}

test('a signature field that was reset to an empty string is not signed', () => {
  const objects = { ...page(), 7: { FT: '/Sig', T: text('blank'), V: text('') } };
  objects[1].AcroForm = { Fields: ['7 0 R'] };
  expect(verify(makePdf({ objects }), pki)).toEqual([]);
});

test('a change to any byte of the value gives a report, which is valid only if it says the same', () => {
  const { start, end } = valueSpan(stamped);
  const [{ signer, certificateSha256 }] = verify(stamped, pki);
  const changes = fc.tuple(fc.noBias(fc.integer({ min: start, max: end - 1 })), fc.constantFrom(...'0123456789abcdef'));
  const property = fc.property(changes, ([offset, digit]) => {
    const reports = verify(overwritten(stamped, offset, digit), pki);
    const said = reports[0].valid ? { signer, certificateSha256 } : { problems: { 0: expect.any(String) } };
    expect(reports.map((report) => ({ ...report, problems: { ...report.problems } }))).toMatchObject([said]);
  });
  fc.assert(property, { numRuns: 500 });
});

test('a change to any signed byte leaves some signature invalid, or none to find', () => {
  const inSyntax = [...archived.toString('latin1').matchAll(/[\da-f]{80,}|(.)/gs)].filter(([, single]) => single);
  const changes = fc.tuple(fc.noBias(fc.nat(inSyntax.length - 1)), fc.constantFrom(...'019[]<>(/R% \xff'));
  const property = fc.property(changes, ([which, character]) => {
    const pdf = overwritten(archived, inSyntax[which].index, character);
    fc.pre(!pdf.equals(archived));
    expect(reportsOn(pdf)?.filter(({ valid }) => valid).length ?? 0).toBeLessThan(2);
  });
  fc.assert(property, { numRuns: 500 });
});

test('a file that is cut short has no valid signature', () => {
  const property = fc.property(fc.nat(basic.length - 1), (size) => {
    expect(reportsOn(basic.subarray(0, size))?.filter(({ valid }) => valid) ?? []).toEqual([]);
  });
  fc.assert(property, { numRuns: 200 });
});
