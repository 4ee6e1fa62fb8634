import { expect, test } from 'vitest';
import { extract } from '../../../../src/core/pdf/compose/extract.ts';
import { pagesOf } from '../../../../src/core/pdf/document/pages.ts';
import { save } from '../../../../src/core/pdf/document/save.ts';
import { load } from '../../../support/document.ts';
import { stream, text } from '../../../support/pdf.ts';
import { needing } from '../../../support/programs.ts';
import { MARKED, markerOf, richPdf } from '../../../support/rich.ts';
import { fieldsIn, inspect, part, pictures } from './inspect.ts';

const withQpdf = needing('qpdf');
const RICH = richPdf();
const markersIn = ({ everything }) => [...new Set(everything.match(/MARK-A-\w+-[A-Z]+/g))].sort();
const markersOf = (...pages) => pages.flatMap((page) => MARKED.map((what) => markerOf('A', page) + what)).sort();
/** The second page of a rich document that `edit` has changed. */
const second = (edit) => inspect(part(richPdf({ edit }), 1));

needing('qpdf', 'pdftoppm')('of ten pages that share their resources, each part has all of its own and no more', () => {
  const whole = richPdf({ pages: 10 });
  for (const [index, picture] of pictures(inspect(whole).file).entries()) {
    const result = inspect(part(whole, index));
    expect(markersIn(result)).toEqual(markersOf(index + 1));
    expect(pictures(result.file)).toEqual([picture]);
    expect(result.check()).toBe(0);
  }
});

withQpdf('a part has its pages in the order asked for, with their labels, outline items and links', () => {
  const result = inspect(part(RICH, 2, 0));
  expect(markersIn(result)).toEqual(markersOf(1, 3));
  expect(result.json.pages.map(({ label }) => label['/St'])).toEqual([3, 1]);
  expect(result.json.outlines.map(({ destpageposfrom1 }) => destpageposfrom1)).toEqual([2, 1]);
  expect(result.links.map(result.targetOf)).toEqual([2, 1, 2]);
});

withQpdf("a form without resources finds its font in the page's", () => {
  const result = second(({ at, resources }) => delete at(at(resources).XObject.Form2).dict.Resources);
  expect(result.get(result.pages[0], 'Resources', 'Font', 'Inner2', 'BaseFont')).toBe('/Courier');
  expect(markersIn(result)).toEqual(markersOf(2));
});

withQpdf('a name counts as an operand, even across streams, but not in text, comments or image data', () => {
  const result = second(({ add, at, pages }) => {
    const decoys = '% /IMAGE1 Do\n(/IMAGE1 Do) Tj /IMAGE1 BMC EMC BI /W 12 /H 1 /BPC 8 /CS /G ID  /IMAGE3 Do \nEI';
    at(pages[1].page).Contents = [add(stream({}, `${decoys} /IMAGE#32`)), add(stream({}, 'Do'))];
  });
  expect(Object.keys(result.get(result.pages[0], 'Resources', 'XObject'))).toEqual(['/IMAGE2']);
});

withQpdf('no side entry leads to another page, its fields, its tags or its resources', () => {
  const result = second(({ add, at, pages: [other, own], resources, student, outlines }) => {
    const secret = add(stream({}, 'MARK-A-1-SECRET'));
    const Next = [
      { S: '/GoTo', D: text('MARK-A-1-DEST') },
      { S: '/Hide', T: [other.field, text('student.name1')] },
    ];
    Object.assign(at(own.page), { Thumb: secret, PieceInfo: { App: secret }, Private: secret });
    at(own.page).AA = { O: { S: '/SetOCGState', State: ['/ON', other.layer, own.layer], Next } };
    at(own.ownLink).IRT = other.field;
    at(own.figure).Ref = [other.figure];
    const Private = [other.page, other.field, other.figure, other.item, student, outlines, '1 0 R'];
    Object.assign(at(at(resources).XObject.IMAGE2).dict, { Metadata: secret, Private, Resources: resources });
  });
  expect(markersIn(result)).toEqual(markersOf(2));
  expect(result.everything).not.toContain('name1');
});

withQpdf("a field keeps its full name and its font, but not its parent's value", () => {
  const result = second(({ at, student }) => (at(student).V = text('MARK-A-1-VALUE')));
  expect(fieldsIn(result)).toEqual([
    ['student.name2', 'u:MARK-A-2-VALUE'],
    ['choice', '/Off'],
  ]);
  expect(markersIn(result)).toEqual(markersOf(2));
  expect(result.get(result.catalog, 'AcroForm', 'DR', 'Font', 'Helv', 'BaseFont')).toBe('/Helvetica');
});

withQpdf("a radio group that is cut keeps its own button's export value and state", () => {
  const { get, annotations } = second(({ at, choice, pages }) => {
    Object.assign(at(choice), { V: '/1', Opt: pages.map(({ marker }) => text(`${marker}CHOICE`)) });
    const { AP } = Object.assign(at(pages[1].button), { AS: '/1' });
    AP.N = { 1: AP.N['MARK-A-2-CHOICE'], Off: AP.N.Off };
  });
  expect(get(annotations[1], 'Parent')).toMatchObject({ '/V': '/0', '/Opt': ['u:MARK-A-2-CHOICE'] });
  expect(get(annotations[1], 'AS')).toBe('/0');
  expect(Object.keys(get(annotations[1], 'AP', 'N'))).toEqual(['/0', '/Off']);
});

withQpdf('a signature and XFA are left behind', () => {
  const { everything } = second(({ add, at, catalog, pages }) => {
    Object.assign(at(pages[1].field), { FT: '/Sig', V: add({ Contents: text('DROPPED') }) });
    catalog.AcroForm.XFA = add(stream({}, 'DROPPED'));
  });
  expect(everything).not.toContain('DROPPED');
});

withQpdf('tags keep their alt text, and content leads to them', () => {
  const { get, tree, catalog, pages, elements } = inspect(part(RICH, 1));
  const root = get(catalog, 'StructTreeRoot');
  expect(elements.map((tag) => get(tag, 'S'))).toEqual(['/Document', '/Para', '/Figure']);
  expect(get(tree(root['/ParentTree']).get(get(pages[0], 'StructParents')))).toEqual(elements.slice(1));
  expect(get(elements[2], 'Alt')).toBe('u:MARK-A-2-ALT');
  expect([...tree(root['/IDTree'])]).toEqual([['u:id2', elements[1]]]);
  expect(root).toMatchObject({ '/RoleMap': { '/Para': '/P' }, '/ClassMap': { '/Body': { '/SpaceAfter': 65 } } });
});

withQpdf('a tag that runs on to another page loses its words; an empty cell stays in its row', () => {
  const { get, elements } = second(({ add, at, pages: [other, own] }) => {
    at(own.paragraph).K = [0, { Type: '/MCR', Pg: other.page, MCID: 0 }];
    at(own.paragraph).A = { O: '/Table', ColSpan: 2, Summary: text('MARK-A-1-TEXT'), Headers: [text('id1')] };
    at(own.figure).K = [1, add({ S: '/TD', P: own.figure })];
  });
  expect(get(elements[1], 'ActualText')).toBeUndefined();
  expect(get(elements[1], 'K')).toEqual([0]);
  expect(get(elements[1], 'A')).toEqual({ '/O': '/Table', '/ColSpan': 2, '/Headers': [] });
  expect(get(elements[3], 'S')).toBe('/TD');
});

withQpdf("an outline item under another page's moves up", () => {
  const { json } = second(({ at, pages: [one, two] }) => Object.assign(at(one.item), { Next: null, First: two.item }));
  expect(json.outlines).toMatchObject([{ title: 'MARK-A-2-OUTLINE', destpageposfrom1: 1, kids: [] }]);
});

test('a part is the same on every run, whatever was extracted before, and the source is unchanged', () => {
  const source = load(RICH);
  pagesOf(source);
  const before = save(source);
  extract(source, [0, 2]);
  expect(save(extract(source, [1]))).toEqual(part(RICH, 1));
  expect(save(source)).toEqual(before);
});

test('a page that does not exist, or is asked for twice, is refused', () => {
  expect(() => part(RICH, 3)).toThrow("Page 4 is not among the document's 3");
  expect(() => part(RICH, 0, 0)).toThrow('Page 1 is asked for twice');
});

test('content that cannot be read is refused, since what it uses is unknown', () => {
  const unreadable = richPdf({ edit: ({ at, pages }) => (at(at(pages[0].page).Contents).dict.Filter = '/Unknown') });
  expect(() => part(unreadable, 0)).toThrow(expect.objectContaining({ errorClass: 'malformed_pdf' }));
});

test('ten times the parts look up ten times the objects, with fields, tags, outline items and names on every page', () => {
  function lookUps(pages) {
    const document = load(richPdf({ pages }));
    const { resolve } = document;
    let count = 0;
    document.resolve = (value) => ++count && resolve(value);
    for (let index = 0; index < pages; index++) extract(document, [index]);
    return count;
  }
  expect(lookUps(80) / lookUps(8)).toBeLessThan(11);
});
