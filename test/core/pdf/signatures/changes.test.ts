import { afterAll, beforeAll, expect } from 'vitest';
import { dict, Ref } from '../../../../src/core/pdf/syntax/objects.ts';
import { verifyPdf } from '../../../../src/index.ts';
import { scratch } from '../../../support/folders.ts';
import { makePdf, text } from '../../../support/pdf.ts';
import { startPki } from '../../../support/pki.ts';
import { isInstalled, needing } from '../../../support/programs.ts';
import { signPdf } from '../../../support/sign.ts';
import { drawing, form, updated, verify } from './support.ts';

const test = needing('openssl');
const [CATALOG, PAGES, PAGE, CONTENT, FONT, INFO, AMOUNT, BUYER, LINK, LOOK] = Array.from(
  { length: 10 },
  (_, index) => new Ref(index + 1),
);
let pki;
/** By what each certifies. The first does not. */
const signed = [];
beforeAll(async () => {
  if (!isInstalled('openssl')) return;
  pki = await startPki();
  for (const certify of [undefined, 1, 2, 3])
    signed.push(await signPdf(pki, makePdf({ objects: form() }), { certify }));
});
afterAll(() => pki?.close());

function annotate({ document, edit }, entries) {
  const ref = document.add(dict({ Type: 'Annot', Rect: [0, 0, 300, 200], ...entries }));
  const page = edit(PAGE);
  page.set('Annots', [...document.list(page.get('Annots')), ref]);
  return ref;
}

function addField(tools, entries) {
  const { document, edit } = tools;
  const ref = annotate(tools, { Subtype: 'Widget', ...entries });
  const catalog = edit(CATALOG);
  const fields = new Map(document.dict(catalog.get('AcroForm')));
  catalog.set('AcroForm', fields.set('Fields', [...document.list(fields.get('Fields')), ref]));
}

const signatureOf = (document) => document.dict(document.list(document.dict(PAGE).get('Annots')).at(-1)).get('V');

const FORBIDDEN = {
  'replacing the content': [/page was changed/, ({ document }) => document.set(CONTENT, drawing('0 0 300 200 re f'))],
  'adding content': [
    /page was changed/,
    ({ document, edit }) => edit(PAGE).set('Contents', [CONTENT, document.add(drawing('0 0 300 200 re f'))]),
  ],
  'replacing a font': [/page was changed/, ({ edit }) => edit(FONT).set('BaseFont', 'Symbol')],
  'supplying a missing object': [/page was changed/, ({ document }) => document.set(new Ref(99), drawing('f'))],
  'cropping a page': [/page was changed/, ({ edit }) => edit(PAGE).set('CropBox', [0, 0, 9, 9])],
  'rotating pages from their parent': [/pages were/, ({ edit }) => edit(PAGES).set('Rotate', 90)],
  'removing a page': [/pages were/, ({ edit }) => edit(PAGES).set('Kids', []).set('Count', 0)],
  'adding a script': [/catalog/, ({ edit }) => edit(CATALOG).set('OpenAction', dict({ S: 'JavaScript' }))],
  'changing the title': [/metadata/, ({ edit }) => edit(INFO).set('Title', text('Other'))],
  'replacing the XMP alone': [
    /metadata/,
    ({ document, edit }) => edit(CATALOG).set('Metadata', document.add(drawing('<x/>'))),
  ],
  'redirecting a link': [/not a comment/, ({ edit }) => edit(LINK).set('A', dict({ S: 'Named', N: 'Print' }))],
  'moving a field': [/more than its value/, ({ edit }) => edit(AMOUNT).set('Rect', [0, 0, 300, 200])],
  'enlarging a signature field': [/more than its value/, ({ edit }) => edit(BUYER).set('Rect', [0, 0, 300, 200])],
  'renaming a field': [/renamed/, ({ edit }) => edit(AMOUNT).set('T', text('tip'))],
  'adding a text field': [/field was added/, (tools) => addField(tools, { FT: 'Tx', T: text('cover') })],
  'adding a widget outside the form': [/not a comment/, (tools) => annotate(tools, { Subtype: 'Widget' })],
  'adding a redaction that poses as a signature field': [
    /not a widget/,
    (tools) => addField(tools, { FT: 'Sig', T: text('cover'), Subtype: 'Redact' }),
  ],
  "changing the signature's reason": [
    /signature was changed/,
    ({ document, edit }) => edit(signatureOf(document)).set('Reason', text('I disagree')),
  ],
};

for (const [what, [problem, change]] of Object.entries(FORBIDDEN)) {
  test(`${what} after signing is forbidden`, () => {
    expect(verify(updated(signed[0], change), pki)).toMatchObject([
      { intact: true, valid: false, laterChanges: 'forbidden', problems: [expect.stringMatching(problem)] },
    ]);
  });
}

/** With the least permission that allows each. */
const PERMITTED = {
  'writing an object again as it was': [1, ({ edit }) => edit(PAGE)],
  'filling in a field': [2, ({ edit }) => edit(AMOUNT).set('V', text('99'))],
  'adding a comment': [3, (tools) => annotate(tools, { Subtype: 'FreeText' })],
  'redrawing a field with its old value': [3, ({ document }) => document.set(LOOK, drawing('(99) Tj'))],
  'adding a visible signature field': [3, (tools) => addField(tools, { FT: 'Sig', T: text('cover') })],
};

for (const [what, [needed, change]] of Object.entries(PERMITTED)) {
  test(`${what} needs permission ${needed}, or no certification`, () => {
    const verdicts = signed.map((pdf) => verify(updated(pdf, change), pki)[0].laterChanges);
    expect(verdicts).toEqual([3, 1, 2, 3].map((given) => (given >= needed ? 'permitted' : 'forbidden')));
  });
}

test('a second signature is permitted, and is reported after the first', async () => {
  expect(verify(await signPdf(pki, signed[2]), pki)).toMatchObject([
    { field: 'Signature1', valid: true, certifies: 2, coversWholeFile: false, changes: ['signature'] },
    { field: 'Signature2', valid: true, certifies: null, coversWholeFile: true },
  ]);
});

test('a certification cannot be taken back', () => {
  const pdf = updated(signed[1], ({ edit }) => edit(CATALOG).delete('Perms'));
  expect(verify(pdf, pki)).toMatchObject([{ valid: false, certifies: 1, laterChanges: 'forbidden' }]);
});

test('a second signature does not excuse a changed page', async () => {
  const forged = updated(signed[0], FORBIDDEN['replacing the content'][1]);
  expect(verify(await signPdf(pki, forged), pki)).toMatchObject([{ valid: false }, { valid: true }]);
});

const followedBy = (tail) => Buffer.concat([signed[0], text(tail)]);

for (const [what, tail] of Object.entries({
  text: () => 'hello',
  'an object and an ending, with no cross-reference': (pdf) =>
    `4 0 obj\n<</Length 1>>\nstream\nf\nendstream\nendobj\nstartxref\n${pdf.length}\n%%EOF\n`,
  'text and a copy of the old ending': (pdf) => `hello\n${pdf.toString('latin1', pdf.lastIndexOf('startxref'))}`,
  'an ending that points nowhere': (pdf) => `hello\nstartxref\n${pdf.length}\n%%EOF\n`,
})) {
  test(`appending ${what} is forbidden`, () => {
    expect(verify(followedBy(tail(signed[0])), pki)).toMatchObject([
      { intact: true, valid: false, coversWholeFile: false, laterChanges: 'forbidden' },
    ]);
  });
}

test('a file that ends in half an update is refused as truncated', () => {
  expect(() => verify(followedBy('4 0 obj\nnull\nendobj\n'), pki)).toThrow(/truncated/);
});

test('a signed file with another PDF after it is not verified, as it holds several documents', async () => {
  const both = followedBy(makePdf().toString('latin1'));
  expect(() => verify(both, pki)).toThrow(/several documents/);
  expect(await verifyPdf(scratch().write('both.pdf', both))).toMatchObject([
    { verified: false, reason: expect.stringContaining('several documents'), signatures: [] },
  ]);
});
