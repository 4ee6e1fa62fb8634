import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { pagesOf } from '../../../../src/core/pdf/document/pages.ts';
import { save } from '../../../../src/core/pdf/document/save.ts';
import { fillForm } from '../../../../src/core/pdf/forms/fill.ts';
import { flattenForm } from '../../../../src/core/pdf/forms/flatten.ts';
import { describe } from '../../../../src/core/pdf/metadata/describe.ts';
import { load } from '../../../support/document.ts';
import { scratch } from '../../../support/folders.ts';
import { qpdf } from '../../../support/graph.ts';
import { stream, text } from '../../../support/pdf.ts';
import { needing, PATH, QUICK_JAVA } from '../../../support/programs.ts';
import { rendered } from '../images/pictures.ts';
import { field, form, quarter, savedFields, shownText, typeface } from './form.ts';

const seeing = needing('pdftotext', 'pdftoppm');

function flattened(objects, options) {
  const document = form(objects, options);
  flattenForm(document, typeface);
  return document;
}

/** The box around all that is dark, from the top left, to the nearest 5 points. */
function inkOf(document) {
  const { width, pixels } = rendered(document);
  const [first, last] = [pixels.indexOf(0), pixels.lastIndexOf(0)].map((at) => at / 3);
  return [first, last].flatMap((at) => [at % width, at / width]).map((at) => 5 * Math.round(at / 5));
}

const drawn = (entries, appearance) => ({
  10: field('a', 'Tx', { AP: { N: '11 0 R' }, ...entries }),
  11: quarter(appearance),
});

for (const [name, objects, options] of [
  ['whose box is offset and of another size', drawn()],
  ['with a matrix', drawn({}, { Matrix: [0, 2, -2, 0, 7, 9] })],
  ['whose corners are given in another order', drawn({ Rect: [250, 120, 50, 100] })],
  ['on a rotated page', drawn(), { onPage: { Rotate: 90 } }],
  ['that stays upright on a rotated page', drawn({ F: 20, Rect: [50, 60, 110, 100] }), { onPage: { Rotate: 90 } }],
]) {
  seeing(`an appearance ${name} is drawn where a viewer drew it`, () => {
    expect(inkOf(flattened(objects, options))).toEqual(inkOf(form(objects, options)));
  });
}

for (const [name, content] of [
  ['flips the y axis', '1 0 0 -1 0 200 cm'],
  ['saves more states than it restores', '2 0 0 2 0 0 cm q 1 g q 0 0 1 1 re W n'],
  ['restores more states than it saves', 'Q Q 2 0 0 2 0 0 cm'],
  ['has Q in a string and an image', '2 0 0 2 0 0 cm q /A <</B (Q)>> DP 1 g BI /W 24 /H 1 /IM true ID  Q( EI q'],
]) {
  seeing(`a field is in its place on a page whose content ${name}`, () => {
    expect(inkOf(flattened(drawn(), { content }))).toEqual([50, 90, 150, 100]);
  });
}

seeing('a button shows its present state, and a widget in a hidden layer stays hidden', () => {
  const hasInk = (entries, options) => {
    const box = field('a', 'Btn', { AS: '/Yes', AP: { N: { Yes: '11 0 R' } }, ...entries });
    return rendered(
      flattened({ 10: box, 11: quarter(), 12: { Type: '/OCG', Name: text('L') } }, options),
    ).pixels.includes(0);
  };
  const catalog = { OCProperties: { OCGs: ['12 0 R'], D: { OFF: ['12 0 R'] } } };
  expect([hasInk({}), hasInk({ AS: '/Off' }), hasInk({ OC: '12 0 R' }, { catalog })]).toEqual([true, false, false]);
});

seeing('values are drawn where NeedAppearances left no appearance, or an empty one', () => {
  const objects = {
    10: field('a', 'Tx', { V: text('Missing') }),
    11: field('b', 'Tx', { V: text('Empty'), Rect: [50, 50, 250, 70], AP: { N: '12 0 R' } }),
    12: stream({ BBox: [0, 0, 200, 20] }, '/Tx BMC EMC'),
  };
  expect(shownText(flattened(objects, { acroForm: { NeedAppearances: true } }))).toBe('Missing Empty');
});

test('the form goes, with hidden values that an action refers to, and other annotations stay', () => {
  const link = { Subtype: '/Link', Rect: [0, 0, 9, 9], A: { S: '/Hide', T: '10 0 R' } };
  const objects = { 10: field('a', 'Tx', { F: 2, V: text('SECRET') }), 11: field('b', 'Tx') };
  const pdf = save(flattened(objects, { onPage: { Annots: ['10 0 R', '11 0 R', link] } })).toString('latin1');
  expect(pdf).not.toMatch(/SECRET|AcroForm|Widget/);
  expect(pdf).toContain('/Link');
});

seeing('an unsigned signature field stays, and its sibling is flattened', () => {
  const document = flattened({
    10: { T: text('parent'), Kids: ['11 0 R', '12 0 R'] },
    11: field('signature', 'Sig', { Parent: '10 0 R', Rect: [0, 0, 50, 20] }),
    12: field('name', 'Tx', { Parent: '10 0 R', V: text('Ada') }),
  });
  expect([Object.keys(savedFields(document)), shownText(document)]).toEqual([['parent.signature'], 'Ada']);
});

test('a page that shares its resources does not gain the values', () => {
  const document = flattened({ ...drawn(), 12: { XObject: {} } }, { onPage: { Resources: '12 0 R' } });
  const shared = document.get({ number: 12 });
  expect([shared.get('XObject').size, pagesOf(document)[0].dict.get('Resources').get('XObject').size]).toEqual([0, 1]);
});

/** PDF/UA, with a tagged text field, a tagged hidden one and an untagged check box. */
function taggedForm() {
  const tag = (Obj) => ({ S: '/Form', P: '21 0 R', Pg: '3 0 R', K: { Type: '/OBJR', Obj } });
  const claim = `<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about=""
    xmlns:pdfuaid="http://www.aiim.org/pdfua/ns/id/" pdfuaid:part="1"/></rdf:RDF>`;
  const objects = {
    10: field('name', 'Tx', { StructParent: 1, TU: text('Your name') }),
    11: field('hidden', 'Tx', { StructParent: 2, F: 2 }),
    12: field('agreed', 'Btn', { Rect: [50, 50, 70, 70] }),
    20: { Type: '/StructTreeRoot', K: '21 0 R', ParentTree: { Kids: ['25 0 R'] } },
    21: { S: '/Document', P: '20 0 R', K: ['22 0 R', '23 0 R', '24 0 R'] },
    22: tag('10 0 R'),
    23: tag('11 0 R'),
    24: { S: '/Figure', P: '21 0 R', Pg: '3 0 R', K: 0, Alt: text('A dot') },
    25: { Limits: [0, 2], Nums: [0, ['24 0 R'], 1, '22 0 R', 2, '23 0 R'] },
    26: stream({}, claim),
  };
  const document = form(objects, {
    catalog: { StructTreeRoot: '20 0 R', MarkInfo: { Marked: true }, Metadata: '26 0 R' },
    onPage: { StructParents: 0, Resources: {} },
    content: '/Figure <</MCID 0>> BDC 0 0 5 5 re f EMC',
  });
  fillForm(document, { name: 'Zoë', agreed: true }, typeface);
  flattenForm(document, typeface);
  describe(document, { title: 'Form', language: 'en', time: new Date(0) });
  return save(document);
}

seeing('flattened values keep their place in the tags, and nothing refers to a widget', () => {
  const input = taggedForm();
  const tree = execFileSync('pdfinfo', ['-struct-text', '-'], {
    input,
    env: { PATH },
    encoding: 'utf8',
    stdio: 'pipe',
  });
  expect(tree.match(/Form|Figure|"Zoë"/g)).toEqual(['Form', '"Zoë"', 'Figure', 'Form']);
  expect(input.includes('OBJR')).toBe(false);
  const document = load(input);
  const [key, owners, ...rest] = document
    .dict(document.dict(document.catalog.get('StructTreeRoot')).get('ParentTree'))
    .get('Nums');
  expect([key, owners.map((owner) => document.dict(owner).get('S')), rest]).toEqual([
    0,
    ['Figure', 'Form', 'Form'],
    [],
  ]);
  // Poppler does not report PrintField attributes on a Form element.
  const attributes = owners.slice(1).map((owner) => Object.fromEntries(document.dict(owner).get('A')[0]));
  expect(attributes).toEqual([
    { O: 'PrintField', Role: 'tv', Desc: Buffer.from('Your name') },
    { O: 'PrintField', Role: 'cb', Desc: Buffer.from('agreed'), checked: 'on' },
  ]);
});

needing('qpdf', 'verapdf')(
  'a flattened form is sound, and still PDF/UA',
  () => {
    const file = scratch().write('flat.pdf', taggedForm());
    expect(qpdf('--check', file).status).toBe(0);
    expect(
      execFileSync('verapdf', ['-f', 'ua1', '--format', 'text', file], { env: QUICK_JAVA, encoding: 'utf8' }),
    ).toMatch(/^PASS/);
  },
  60_000,
);
