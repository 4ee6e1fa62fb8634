import { expect } from 'vitest';
import { contract, edited, makePdf, page, text } from '../../../support/pdf.ts';
import { needing } from '../../../support/programs.ts';
import { sharedPki, signPdf } from '../../../support/sign.ts';
import { objections, pdfsig, qpdfCheck, VALIDATORS } from '../../../support/verdicts.ts';

const test = needing(...VALIDATORS, 'qpdf');
const started = sharedPki();

/** The same file, with eight bytes for each offset in its cross-reference stream. */
function withWideOffsets(pdf) {
  const [, head, rows, tail] = /^(.*\/XRef.*?stream\n)(.*)(\nendstream.*)$/s.exec(pdf.toString('latin1'));
  const wide = rows.replace(/(.)(.{6})/gs, '$1\0\0\0\0$2');
  const entries = head.replace('[1 4 2]', '[1 8 2]').replace(/\d+(?= \/Type \/XRef)/, String(wide.length));
  return text(entries + wide + tail);
}

for (const [layout, pdf, first, second] of [
  ['a table', makePdf(), { level: 'B-LTA' }, { level: 'B-LTA' }],
  ['a stream', makePdf({ layout: 'stream' }), { certify: 2 }, { level: 'B-LT' }],
  ['a stream with /W [1 8 2]', withWideOffsets(makePdf({ layout: 'stream' })), {}, {}],
]) {
  test(`an earlier signature stays valid where the cross-reference is ${layout}`, async () => {
    const pki = await started();
    const once = await signPdf(pki, pdf, first);
    const twice = await signPdf(pki, once, second);
    expect(once.subarray(0, pdf.length).equals(pdf)).toBe(true);
    expect(twice.subarray(0, once.length).equals(once)).toBe(true);
    expect(await objections(twice, { ca: pki.root.file, count: 2 })).toEqual([]);
    expect(await qpdfCheck(twice)).toMatchObject({ status: 0 });
  });
}

const misdirected = (pdf) => edited(pdf, /startxref\n\d+\n%%EOF\n$/, 'startxref\n7\n%%EOF\n');
const lookalike = '<</ByteRange [0 ********** ********** **********]/Contents <00>>>';

for (const [oddity, pdf] of [
  ['a hybrid cross-reference', makePdf({ layout: 'hybrid' })],
  ['text that looks like a blank signature', makePdf({ objects: page(lookalike) })],
  ['bytes before its header', Buffer.concat([text('Content-Type: application/pdf\n\n'), makePdf()])],
]) {
  test(`a file with ${oddity} is signed`, async () => {
    const signed = await signPdf(await started(), pdf);
    expect(await pdfsig(signed)).toMatchObject([{ intact: true, whole: true }]);
    expect(await qpdfCheck(signed)).toMatchObject({ status: 0 });
  });
}

test('a signature that would break an earlier one is refused', async () => {
  const pki = await started();
  const [signed, frozen] = [await signPdf(pki, makePdf()), await signPdf(pki, makePdf(), { certify: 1 })];
  await expect(signPdf(pki, frozen)).rejects.toThrow('no changes allowed');
  await expect(signPdf(pki, signed, { certify: 2 })).rejects.toThrow('only its first signature can certify');
  await expect(signPdf(pki, misdirected(signed))).rejects.toThrow('nothing can be appended');
});

test('an encrypted file needs AES-256 and its password', async () => {
  const pki = await started();
  await expect(signPdf(pki, contract(), { password: 'secret' })).rejects.toMatchObject({
    errorClass: 'unsupported_encryption',
  });
  await expect(signPdf(pki, contract('TEXT', 'secret', 6))).rejects.toMatchObject({ errorClass: 'wrong_password' });
});
