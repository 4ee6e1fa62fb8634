import { expect, test } from 'vitest';
import { fieldsOf } from '../../src/core/pdf/forms/fields.ts';
import { exportValueOf } from '../../src/core/pdf/forms/widget.ts';
import { load } from '../support/document.ts';
import { drawing, field, formPdf, packetMaker } from '../support/forms.ts';
import { pagesNamed } from '../support/packets.ts';
import { text } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';

const seeing = needing('pdftotext');
const Opt = ['Art', 'Chess', 'Drama'].map((option) => text(option));
const box = (name, state, entries = {}) =>
  field(name, { FT: '/Btn', AP: { N: { [state]: drawing('0 0 9 9 re f').N } }, ...entries });
const FORM = formPdf([
  [
    field('pupil', { value: 'Earlier' }),
    field('school'),
    field('club', { FT: '/Ch', Ff: 2 ** 17, Opt, value: 'Art' }),
    field('clubs', { FT: '/Ch', Ff: 2 ** 21, Opt, Rect: [40, 20, 240, 80] }),
    box('bus', 'On', { V: '/On', AS: '/On' }),
  ],
]);

/** Makes a packet of one copy of `pdf` for each of `own`. */
async function copies(pdf, own, changes = {}) {
  const make = await packetMaker();
  const file = make.at.write('form.pdf', pdf);
  return make([], { documents: own.map((fields, index) => ({ id: `copy${index}`, file, fields })), ...changes });
}
const fieldsIn = ({ pdfs }) => Object.fromEntries(fieldsOf(load(pdfs[0])).map((each) => [each.name, each]));

seeing("a document's own fields outrank the packet's, so two copies of a form name two siblings", async () => {
  const fields = { pupil: 'Nobody', school: 'Northfield' };
  const made = await copies(FORM, [{ pupil: 'Ada' }, { ' pupil': 'Ben' }], { fields });
  expect(made.text()).toMatch(/^Ada Northfield .* Ben Northfield/);
  expect(made.warnings).toBeUndefined();
});

test.each([
  [FORM, 'Document "copy0": It has no form field "Pupill". Did you mean "pupil"?'],
  [pagesNamed('plain', 1), 'It has no form field "Pupill", nor any other.'],
])('a name of its own that a document lacks is a rejection (%#)', async (pdf, reason) => {
  const made = await copies(pdf, [{ Pupill: 'Ada' }]);
  expect([made.errorClass, made.reason]).toEqual(['validation_failed', expect.stringContaining(reason)]);
});

test('a signed form is not passed on unfilled', async () => {
  const [signed] = (await copies(FORM, [{}])).pdfs;
  expect((await copies(signed, [{}])).pdfs[0].subarray(0, signed.length)).toEqual(signed);
  expect((await copies(signed, [{ pupil: 'Ada' }])).reason).toContain('has a signature of its own');
});

test('a name of its own that a letter lacks is a warning', async () => {
  const make = await packetMaker();
  const letter = make.at.write('offer.md', 'Dear {pupil}');
  const made = await make([], { documents: [{ id: 'offer', letter, fields: { pupil: 'Ada', year: 7 } }] });
  expect(made.warnings).toEqual([expect.stringContaining('Nothing uses "year" in the "fields" of "offer"')]);
});

seeing('null empties a field of any kind, whatever the form or the packet holds', async () => {
  const own = { pupil: null, club: null, clubs: null, bus: null };
  const made = await copies(FORM, [own], { fields: { pupil: 'Ada', clubs: ['Art'] } });
  expect(Object.keys(own).map((name) => exportValueOf(fieldsIn(made)[name]))).toEqual(['', '', '', '']);
  expect(made.text()).toBe('Art Chess Drama');
});

test('a list makes several choices where the field allows it, and is refused elsewhere', async () => {
  const { clubs } = fieldsIn(await copies(FORM, [{ clubs: ['drama', 'Art'] }]));
  expect([clubs.texts, clubs.entry('I')]).toEqual([
    ['Art', 'Drama'],
    [0, 2],
  ]);
  expect((await copies(FORM, [{ club: ['Art'] }])).reason).toMatch(/"club".*one value, not a list/);
});
