import { expect, test } from 'vitest';
import { save } from '../../../../src/core/pdf/document/save.ts';
import { fillForm } from '../../../../src/core/pdf/forms/fill.ts';
import { text } from '../../../support/pdf.ts';
import { needing } from '../../../support/programs.ts';
import { rendered } from '../images/pictures.ts';
import {
  COMB,
  COMBO,
  EDIT,
  field,
  form,
  MULTILINE,
  PASSWORD,
  quarter,
  RADIO,
  savedFields,
  shownText,
  typeface,
  widget,
  wordsOf,
} from './form.ts';

const seeing = needing('pdftotext', 'pdftoppm');
const Opt = [[text('pl'), text('Poland')], text('Greece'), text('Peru')];

function filled(type, entries, value) {
  const document = form({ 10: field('answer', type, entries) });
  fillForm(document, { answer: value }, typeface);
  return document;
}

const radios = (entries) =>
  form({
    10: { T: text('answer'), FT: '/Btn', Ff: RADIO, V: '/A', Kids: ['11 0 R', '12 0 R'], ...entries },
    11: widget({ Parent: '10 0 R', AS: '/A', AP: { N: { A: '13 0 R' } } }),
    12: widget({ Parent: '10 0 R', AS: '/Off', AP: { N: { 'Zo#c3#ab': '13 0 R' } } }),
    13: quarter(),
  });

seeing('a field is filled by its full name, in each of its widgets, and other names are ignored', () => {
  const document = form({
    10: { T: text('student'), FT: '/Tx', Kids: ['11 0 R'] },
    11: { T: text('name'), Parent: '10 0 R', Kids: ['12 0 R', '13 0 R'] },
    12: widget({ Parent: '11 0 R' }),
    13: widget({ Parent: '11 0 R', Rect: [50, 50, 250, 70] }),
    14: field('constructor', 'Tx', { Rect: [0, 0, 50, 20] }),
  });
  fillForm(document, { 'student.name': 'Zoë Ζωή', name: 'Wrong' }, typeface);
  expect(savedFields(document)['student.name'].texts).toEqual(['Zoë Ζωή']);
  expect(shownText(document)).toBe('Zoë Ζωή Zoë Ζωή');
});

test('a form that has none of the names is left as it is', () => {
  const document = form({ 10: field('answer', 'Tx') }, { acroForm: { NeedAppearances: true } });
  fillForm(document, { other: 'Zoë' }, typeface);
  expect(document.changed.size).toBe(0);
});

seeing('nothing is left for a viewer to show instead: no XFA, rich text or request to redraw', () => {
  const document = form(
    { 10: field('a', 'Tx', { RV: text('STALE') }), 11: field('b', 'Tx', { V: text('Kept'), Rect: [0, 0, 99, 20] }) },
    { acroForm: { NeedAppearances: true, XFA: [text('STALE')] } },
  );
  fillForm(document, { a: 'New' }, typeface);
  expect(save(document).toString('latin1')).not.toMatch(/STALE|NeedAppearances/);
  expect(shownText(document)).toBe('New Kept');
});

seeing('text goes left, centre or right by its quadding', () => {
  const [left, centre, right] = [0, 1, 2].map((Q) => wordsOf(filled('Tx', { Q }, 'Word'))[0]);
  expect([left.left, (centre.left + centre.right) / 2, right.right].map(Math.round)).toEqual([52, 150, 248]);
});

seeing('automatic size fills the height, and long text shrinks to the width', () => {
  const width = (DA, value) => wordsOf(filled('Tx', { DA: text(DA) }, value)).map(({ left, right }) => right - left)[0];
  expect(width('/F 0 Tf', 'Word')).toBeGreaterThan(1.5 * width('/F 10 Tf', 'Word'));
  expect(width('/F 10 Tf', 'Word'.repeat(12))).toBeCloseTo(196, 0);
});

seeing('a comb has one character in the middle of each cell', () => {
  const words = wordsOf(filled('Tx', { Ff: COMB, MaxLen: 5 }, 'W1ë'));
  expect(words.map(({ left, right }) => Math.round((left + right) / 2))).toEqual([70, 110, 150]);
});

seeing('multiline text breaks at line ends and between words, and stays in its box', () => {
  const value = `First\r${'and so on '.repeat(30)}last`;
  const words = wordsOf(filled('Tx', { Ff: MULTILINE, Rect: [50, 100, 250, 150] }, value));
  expect(words.map(({ word }) => word)).toEqual(value.split(/\s/));
  expect(words[1].top).toBeLessThan(words[0].top);
  expect(words.filter(({ right, bottom }) => right > 250 || bottom < 99)).toEqual([]);
});

seeing('a turned widget has its text run that way', () => {
  const [{ top, bottom }] = wordsOf(filled('Tx', { Rect: [50, 20, 70, 180], MK: { R: 90 } }, 'Upwards'));
  expect([Math.round(bottom), top > 55]).toEqual([22, true]);
});

seeing('the background, the border and the text have their colours', () => {
  const look = { MK: { BG: [1, 1, 0], BC: [1, 0, 0] }, BS: { W: 3 }, DA: text('0 0 1 rg/F 14 Tf') };
  const { at, pixels } = rendered(filled('Tx', look, 'HHH'));
  expect([at(240, 90), at(150, 81), pixels.includes(Buffer.of(0, 0, 255))]).toEqual([[255, 255, 0], [255, 0, 0], true]);
});

seeing('a password is not shown', () => {
  expect(shownText(filled('Tx', { Ff: PASSWORD }, 'abc'))).toBe('***');
});

seeing('a choice is made by export value or label, and shows its label', () => {
  for (const value of ['pl', 'Poland']) {
    const document = filled('Ch', { Ff: COMBO, Opt }, value);
    expect([savedFields(document).answer.texts, shownText(document)]).toEqual([['pl'], 'Poland']);
  }
  expect(shownText(filled('Ch', { Ff: COMBO + EDIT, Opt }, 'Chad'))).toBe('Chad');
});

seeing('a list scrolls to its chosen option', () => {
  expect(shownText(filled('Ch', { Opt, Rect: [50, 100, 250, 128] }, 'Peru'))).toBe('Greece Peru');
});

test.each([
  [true, 'On'],
  ['true', 'On'],
  ['On', 'On'],
  ['TRUE', 'On'],
  ['yes', 'On'],
  ['No', 'Off'],
  ['FALSE', 'Off'],
  [null, 'Off'],
  [false, 'Off'],
  ['Off', 'Off'],
])('a check box given %j is %s', (value, state) => {
  const { answer } = savedFields(filled('Btn', { AP: { N: { Off: null, On: null } } }, value));
  expect([answer.entry('V'), answer.entry('AS')]).toEqual([state, state]);
});

seeing('a check box without an appearance gets a tick', () => {
  const hasInk = (value) => rendered(filled('Btn', {}, value)).pixels.includes(0);
  expect([true, false].map(hasInk)).toEqual([true, false]);
});

test.each([
  ['its state', {}, 'Zoe\u0308'],
  ['its option', { Opt: [text('first'), text('second')] }, 'second'],
])('a radio button is chosen by %s, and the others go off', (_, entries, value) => {
  const document = radios(entries);
  fillForm(document, { answer: value }, typeface);
  const { answer } = savedFields(document);
  expect([answer.entry('V'), ...answer.widgets.map((each) => each.get('AS'))]).toEqual([
    'Zo\xc3\xab',
    'Off',
    'Zo\xc3\xab',
  ]);
});

test.each([
  ['is longer than MaxLen', () => filled('Tx', { MaxLen: 3 }, 'SECRET'), 'takes 3 characters'],
  ['cannot be made to fit', () => filled('Tx', {}, 'SECRET'.repeat(50)), 'does not fit'],
  ['has too many lines', () => filled('Tx', { Ff: MULTILINE }, 'SECRET\n'.repeat(9)), 'does not fit'],
  ['has a character without a glyph', () => filled('Tx', {}, 'SECRET 学'), '学'],
  ['is not text', () => filled('Tx', {}, true), 'takes text'],
  ['is not a choice', () => filled('Ch', { Ff: COMBO, Opt }, 'SECRET'), 'not among'],
  ['is not a check box’s state', () => filled('Btn', {}, 'SECRET'), 'not among'],
  ['does not say which radio button', () => fillForm(radios(), { answer: true }, typeface), 'not among'],
])('a value that %s is refused by the field’s name, without being quoted', (_, fill, reason) => {
  const message = expect.stringMatching(new RegExp(`^(?!.*SECRET)The form field "answer".*${reason}`));
  expect(fill).toThrow(expect.objectContaining({ errorClass: 'validation_failed', message }));
});

test('a loop among fields does not hang', () => {
  const document = form(
    { 10: { T: text('a'), Parent: '11 0 R', Kids: ['10 0 R', '11 0 R'] }, 11: field('b', 'Tx', { Parent: '10 0 R' }) },
    { acroForm: { Fields: ['10 0 R'] } },
  );
  fillForm(document, { 'a.b': 'Found' }, typeface);
  expect(savedFields(document)['a.b'].texts).toEqual(['Found']);
});

test('nothing of the earlier value stays in a field or its widgets', () => {
  const stale = { V: text('EARLIER'), DV: text('EARLIER') };
  const kid = widget({ Parent: '10 0 R', ...stale });
  const document = form({ 10: { T: text('name'), FT: '/Tx', Kids: ['11 0 R', '12 0 R'], ...stale }, 11: kid, 12: kid });
  fillForm(document, { name: 'LATER' }, typeface);
  expect(
    save(document)
      .toString('latin1')
      .match(/EARLIER|LATER/g),
  ).toEqual(['LATER']);
});

const pair = () =>
  form({
    10: { T: text('answer'), FT: '/Btn', Ff: RADIO, V: '/Yes', Kids: ['11 0 R', '12 0 R'] },
    11: widget({ Parent: '10 0 R', AS: '/Yes', AP: { N: { Yes: '13 0 R' } } }),
    12: widget({ Parent: '10 0 R', AS: '/Off', AP: { N: { No: '13 0 R' } } }),
    13: quarter(),
  });

test.each([
  ['TRUE', 'Yes'],
  ['FALSE', 'No'],
  ['no', 'No'],
  [null, 'Off'],
])('a pair of buttons for yes and no given %j is %s', (answer, state) => {
  const document = pair();
  fillForm(document, { answer }, typeface);
  expect(savedFields(document).answer.entry('V')).toBe(state);
});

test('a choice is found in another case, unless two options differ only in that', () => {
  expect(savedFields(filled('Ch', { Ff: COMBO, Opt }, 'POLAND')).answer.texts).toEqual(['pl']);
  expect(() => filled('Ch', { Ff: COMBO, Opt: [text('mA'), text('MA')] }, 'ma')).toThrow('not among');
});

test.each([
  ['2, 0, 0, 0, ""', '£900.50', '900.50'],
  ['2, 0, 0, 0, ""', '£1,250', '1250'],
  ['2, 1, 0, 0, ""', '1,250.00', '1250.00'],
  ['2, 2, 0, 0, ""', '-$1,250.00', '-1250.00'],
  ['2, 0, 0, 0, ""', '(1\u00a0250,50 €)', '-1250.50'],
  ['2, 0, 0, 0, ""', '₹12,34,567', '1234567'],
  ['2, 2, 0, 0, ""', '£1,250', '£1,250'],
  ['2, 0, 0, 0, "$"', '£900.50', '£900.50'],
  ['2, 0, 0, 0, ""', '1.2.2031', '1.2.2031'],
])('a number field (%s) given %s stores %s', (format, given, stored) => {
  const AA = { F: { S: '/JavaScript', JS: text(`AFNumber_Format(${format}, true)`) } };
  expect(savedFields(filled('Tx', { AA }, given)).answer.texts).toEqual([stored]);
});
