import { expect, test } from 'vitest';
import { lossesOf } from '../../../../src/core/pdf/compose/losses.ts';
import { merge } from '../../../../src/core/pdf/compose/merge.ts';
import { pagesOf } from '../../../../src/core/pdf/document/pages.ts';
import { save } from '../../../../src/core/pdf/document/save.ts';
import { load } from '../../../support/document.ts';
import { makePdf, stream, text } from '../../../support/pdf.ts';
import { needing } from '../../../support/programs.ts';
import { MARKED, markerOf, richPdf } from '../../../support/rich.ts';
import { fieldsIn, inspect, merged, pictures } from './inspect.ts';

const withQpdf = needing('qpdf');
const rich = (name, edit = undefined, more = {}) => richPdf({ name, pages: 2, edit, ...more });
const [A, B] = [rich('A'), rich('B', undefined, { language: 'de', font: 'Courier', role: 'H1' })];
const both = () => inspect(merged(A, B));

needing('qpdf', 'pdftoppm')('a merge passes qpdf --check, holds every marker, and looks like its inputs', () => {
  const result = both();
  expect(result.check()).toBe(0);
  for (const what of MARKED) for (const name of 'AB') expect(result.everything).toContain(markerOf(name, 2) + what);
  expect(pictures(result.file)).toEqual([A, B].flatMap((bytes) => pictures(inspect(bytes).file)));
});

withQpdf('fields and radio groups of the same name keep their own values and widgets', () => {
  const result = both();
  expect(Object.fromEntries(fieldsIn(result))).toEqual({
    'student.name1': 'u:MARK-A-1-VALUE',
    'student.name2': 'u:MARK-A-2-VALUE',
    choice: '/MARK-A-1-CHOICE',
    'student_2.name1': 'u:MARK-B-1-VALUE',
    'student_2.name2': 'u:MARK-B-2-VALUE',
    choice_2: '/MARK-B-1-CHOICE',
  });
  const buttons = result.json.acroform.fields.filter(({ fullname }) => fullname === 'choice_2');
  expect(buttons.map(({ pageposfrom1 }) => pageposfrom1)).toEqual([3, 4]);
  const order = result.get(result.catalog, 'AcroForm', 'CO').map((field) => result.get(field, 'V'));
  expect(order).toEqual(['A-1', 'A-2', 'B-1', 'B-2'].map((page) => `u:MARK-${page}-VALUE`));
});

withQpdf('a new field name clashes with no other, in any encoding, nor does a widget that the form omits', () => {
  const second = rich('B', ({ at, student, choice, catalog }) => {
    at(student).T = Buffer.from('\ufeffstudent', 'utf16le').swap16();
    at(choice).T = text('student_2');
    catalog.AcroForm.Fields = [choice];
  });
  const names = new Set(fieldsIn(inspect(merged(A, second))).map(([name]) => name));
  expect([...names].slice(3).sort()).toEqual(['student_2', 'student_3.name1', 'student_3.name2']);
});

withQpdf("each field keeps its own form's default font", () => {
  const { get, catalog } = both();
  const fonts = get(catalog, 'AcroForm', 'Fields').map((field) => {
    const [, name] = /\/(\S+) 10 Tf/.exec(get(field, 'DA'));
    return get(catalog, 'AcroForm', 'DR', 'Font', name, 'BaseFont');
  });
  expect(fonts).toEqual(['/Helvetica', '/Helvetica', '/Courier', '/Courier']);
});

withQpdf("reset and submit buttons act on their own document's fields", () => {
  const second = rich('B', ({ at, pages }) => {
    at(pages[0].link).A = { S: '/ResetForm', Fields: [text('student.name1')] };
    at(pages[1].link).A = { S: '/SubmitForm', F: text('forms') };
  });
  const { get, links } = inspect(merged(A, second));
  expect(get(links[4], 'A', 'Fields')).toEqual(['u:student_2.name1']);
  expect(get(links[6], 'A', 'Fields').map((field) => get(field, 'T'))).toEqual(['u:student_2', 'u:choice_2']);
});

withQpdf('links lead to pages of their own document, through both kinds of named destination', () => {
  const { links, targetOf } = both();
  expect(links.map(targetOf)).toEqual([2, 1, 1, 2, 4, 3, 3, 4]);
});

withQpdf('a link to an undefined name stays dead, and one by page number follows its page', () => {
  const second = rich('B', ({ at, pages, catalog }) => {
    delete catalog.Names;
    at(pages[0].ownLink).Dest = [1, '/Fit'];
  });
  const { links, targetOf } = inspect(merged(A, second));
  expect(links.slice(4, 6).map(targetOf)).toEqual([0, 4]);
});

withQpdf('outlines follow one another, with their nesting, and stay open or closed', () => {
  const nested = rich('B', ({ at, outlines, pages: [one, two] }) => {
    Object.assign(at(one.item), { Next: null, First: two.item, Last: two.item, Count: -1 });
    Object.assign(at(two.item), { Prev: null, Parent: one.item });
    at(outlines).Last = one.item;
  });
  const { json, get, catalog } = inspect(merged(A, nested));
  expect(json.outlines).toMatchObject([
    { title: 'MARK-A-1-OUTLINE', destpageposfrom1: 1 },
    { title: 'MARK-A-2-OUTLINE', destpageposfrom1: 2 },
    { title: 'MARK-B-1-OUTLINE', destpageposfrom1: 3, open: false, kids: [{ destpageposfrom1: 4 }] },
  ]);
  expect(get(catalog, 'Outlines', 'Count')).toBe(3);
});

withQpdf('pages keep their labels, and a document without any counts from 1', () => {
  const { json } = inspect(merged(A, makePdf(), B));
  const labels = json.pages.map(({ label }) => [label['/P'], label['/S'], label['/St']]);
  expect(labels.slice(1, 4)).toEqual([
    ['u:MARK-A-2-LABEL', '/r', 2],
    [undefined, '/D', 1],
    ['u:MARK-B-1-LABEL', '/r', 1],
  ]);
});

withQpdf('attachments, scripts and threads of the same name are all kept', () => {
  const { json, get, tree, catalog, everything } = both();
  expect(Object.keys(json.attachments)).toEqual(['notes.txt', 'notes.txt_2']);
  expect(get(catalog, 'AF')).toEqual(Object.values(json.attachments).map(({ filespec }) => filespec));
  expect(everything).toContain('MARK-B-ALL-ATTACHMENT');
  expect(tree(get(catalog, 'Names', 'JavaScript')).size).toBe(2);
  expect(get(catalog, 'Threads')).toHaveLength(2);
});

withQpdf('layers keep their order and visibility, whatever the base state', () => {
  const second = rich('B', ({ catalog, pages }) => {
    Object.assign(catalog.OCProperties.D, { BaseState: '/OFF', OFF: [], ON: [pages[0].layer] });
    catalog.OCProperties.Configs = [{ Name: text('Default') }];
  });
  const { get, catalog } = inspect(merged(A, second));
  const names = (...path) => get(catalog, 'OCProperties', ...path).map((layer) => get(layer, 'Name').slice(7, 10));
  expect(names('OCGs')).toEqual(['A-1', 'A-2', 'B-1', 'B-2']);
  expect(names('D', 'Order')).toEqual(names('OCGs'));
  expect(names('D', 'OFF')).toEqual(['A-1', 'B-2']);
  expect(names('Configs', 0, 'OFF')).toEqual(['A-1']);
  expect(get(catalog, 'OCProperties', 'Configs', 0, 'Name')).toBe('u:Default_2');
});

withQpdf('two tagged documents keep their tags and alt text, and content leads to its own', () => {
  const { get, tree, catalog, pages, links, elements } = both();
  const parents = tree(get(catalog, 'StructTreeRoot', 'ParentTree'));
  const figures = pages.map((page) => get(parents.get(get(page, 'StructParents')), 1));
  expect(figures.map((figure) => figure['/Alt'])).toEqual(['A-1', 'A-2', 'B-1', 'B-2'].map((at) => `u:MARK-${at}-ALT`));
  expect(figures.map((figure) => figure['/Pg'])).toEqual(pages);
  expect(get(parents.get(get(links[6], 'StructParent')), 'K')['/Obj']).toBe(links[6]);
  expect(elements).toHaveLength(14);
  expect(get(catalog, 'MarkInfo', 'Marked')).toBe(true);
});

withQpdf('roles, classes, IDs and languages mean what they did in each document', () => {
  const second = rich('B', ({ at, pages }) => (at(pages[1].figure).A = { O: '/Table', Headers: [text('id1')] }), {
    language: 'de',
    role: 'H1',
  });
  const { get, tree, catalog, elements } = inspect(merged(A, second));
  const root = get(catalog, 'StructTreeRoot');
  const ids = tree(root['/IDTree']);
  const paragraphs = [elements[1], elements[8]];
  expect(paragraphs.map((tag) => get(root, 'RoleMap')[get(tag, 'S')])).toEqual(['/P', '/H1']);
  expect(paragraphs.map((tag) => get(root, 'ClassMap')[get(tag, 'C')]['/SpaceAfter'])).toEqual([65, 66]);
  expect(paragraphs.map((tag) => ids.get(get(tag, 'ID')))).toEqual(paragraphs);
  expect(ids.get(get(elements[12], 'A', 'Headers', 0))).toBe(elements[8]);
  expect(paragraphs.map((tag) => get(tag, 'P', 'Lang') ?? get(catalog, 'Lang'))).toEqual(['u:en', 'u:de']);
});

withQpdf("a remapped standard role, and an untagged document's keys, do not reach into another document", () => {
  const remapping = rich('B', ({ at, root }) => (at(root).RoleMap.Figure = '/Formula'));
  const untagged = rich('C', ({ catalog }) => delete catalog.StructTreeRoot);
  const { get, catalog, pages, elements } = inspect(merged(remapping, A, untagged));
  const roles = get(catalog, 'StructTreeRoot', 'RoleMap');
  const meanings = [elements[2], elements[9]].map((tag) => roles[get(tag, 'S')] ?? get(tag, 'S'));
  expect(meanings).toEqual(['/Formula', '/Figure']);
  expect(get(pages[4], 'StructParents')).toBeUndefined();
});

withQpdf('claims and output intents are kept only if every input makes them', () => {
  const claiming = (claims, profile = 'sRGB') =>
    rich('A', ({ add, catalog }) => {
      const spaces = 'xmlns:ua="http://www.aiim.org/pdfua/ns/id/" xmlns:a="http://www.aiim.org/pdfa/ns/id/"';
      const rdf = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"';
      catalog.Metadata = add(stream({}, `<rdf:RDF ${rdf}><rdf:Description ${spaces} ${claims}/></rdf:RDF>`));
      catalog.OutputIntents = [{ S: '/GTS_PDFA1', DestOutputProfile: add(stream({ N: 3 }, profile)) }];
    });
  const all = 'ua:part="1" a:part="2"';
  const keptWith = (other) =>
    inspect(merged(claiming(all), other))
      .everything.match(/\bu?a:part|OutputIntents/g)
      ?.sort();
  expect(keptWith(claiming(all))).toEqual(['OutputIntents', 'a:part', 'ua:part']);
  expect(keptWith(claiming('ua:part="1" a:part="3"'))).toEqual(['OutputIntents', 'ua:part']);
  expect(keptWith(claiming(all, 'another profile'))).toEqual(['ua:part']);
  expect(keptWith(A)).toBeUndefined();
});

const signed = ({ add, at, catalog, pages }) => {
  const V = add({ Type: '/Sig', ByteRange: [0, 1, 2, 3], Contents: text('DROPPED') });
  Object.assign(at(pages[0].field), { FT: '/Sig', V });
  Object.assign(catalog, { Perms: { DocMDP: V }, DSS: { Certs: [add(stream({}, 'DROPPED'))] } });
  Object.assign(catalog.AcroForm, { SigFlags: 3, XFA: add(stream({}, 'DROPPED')) });
};

withQpdf('XFA, signature values and their validation data are dropped', () => {
  const result = inspect(merged(rich('A', signed)));
  expect(result.everything).not.toMatch(/DROPPED|SigFlags/);
  expect(fieldsIn(result)).toContainEqual(['student.name1', null]);
});

test('a signature and dynamic XFA are losses; static XFA and an empty signature field are not', () => {
  const losses = (edit) => lossesOf(load(rich('A', edit)));
  expect(losses(signed)).toEqual(['signature']);
  expect(losses(({ at, pages }) => Object.assign(at(pages[0].field), { FT: '/Sig', V: null }))).toEqual([]);
  const dynamic = (pdf) => {
    signed(pdf);
    pdf.catalog.NeedsRendering = true;
  };
  expect(losses(dynamic)).toEqual(['xfa', 'signature']);
});

test('a source is left unchanged, and can be merged twice and again', () => {
  const source = load(A);
  pagesOf(source);
  const before = save(source);
  expect(save(merge([source, source]))).toEqual(merged(A, A));
  expect(save(merge([source]))).toEqual(merged(A));
  expect(save(source)).toEqual(before);
});

withQpdf('one document keeps its names', () => {
  const [before, after] = [inspect(A), inspect(merged(A))];
  expect(fieldsIn(after)).toEqual(fieldsIn(before));
  expect([...after.named.keys()]).toEqual([...before.named.keys()]);
});
