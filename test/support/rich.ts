import { deflateSync } from 'node:zlib';
import { makePdf, stream, text } from './pdf.ts';

export { uaPdf } from './ua.ts';

/** Everything on a rich document's page, counted from 1, holds this, followed by one of `MARKED`. */
export const markerOf = (name, page) => `MARK-${name}-${page}-`;

export const MARKED = [
  ...['TEXT', 'IMAGE', 'FONT', 'FORM', 'FORMFONT', 'PATTERN', 'GLYPH', 'MASK', 'APPEARANCE', 'VALUE', 'CHOICE'],
  ...['OUTLINE', 'DEST', 'LABEL', 'LAYER', 'ALT', 'ACTUAL', 'NOTE', 'FILE'],
];

/** Numbers objects as they are added. `catalog` and `info` are the ones that `makePdf` expects. */
export function builder() {
  const objects = { 1: { Type: '/Catalog' }, 6: {} };
  let next = 7;
  const add = (object) => {
    objects[next] = object;
    return `${next++} 0 R`;
  };
  return { objects, add, at: (ref) => objects[Number.parseInt(ref, 10)], catalog: objects[1], info: objects[6] };
}

/**
 * A document with every feature that a merge keeps. Any two have the same field, font, role, class, ID, destination and
 * attachment names. All its pages, forms and patterns share one resource dictionary, and its fields share parents.
 * What belongs to no page holds `markerOf(name, 'ALL')`.
 *
 * @param font the base font that the form calls /Helv
 * @param role what its own role /Para stands for
 * @param edit changes the objects before they are written
 */
export function richPdf({
  name = 'A',
  pages = 3,
  language = 'en',
  font = 'Helvetica',
  role = 'P',
  edit = (_) => {},
} = {}) {
  const pdf = builder();
  const { add, at, catalog, info } = pdf;
  const all = (what) => text(markerOf(name, 'ALL') + what);
  const resources = add({ Font: {}, XObject: {}, Pattern: {}, ExtGState: {}, Properties: {} });
  const shared = {
    resources,
    tree: add({ Type: '/Pages', Count: pages, MediaBox: [0, 0, 400, 300], Resources: resources }),
    student: add({ T: text('student'), FT: '/Tx', Kids: [] }),
    choice: add({ T: text('choice'), FT: '/Btn', Ff: 49152, V: `/${markerOf(name, 1)}CHOICE`, Kids: [] }),
    outlines: add({ Type: '/Outlines', Count: pages }),
    root: add({ Type: '/StructTreeRoot', RoleMap: { Para: `/${role}` } }),
    whole: add({ S: '/Document', T: pages > 1 ? all('TITLE') : text('Whole'), K: [] }),
    thread: add({ I: { Title: all('THREAD') } }),
  };
  const made = Array.from({ length: pages }, (_, index) => addPage(pdf, shared, index, markerOf(name, index + 1)));
  const each = (read) => made.flatMap(read);
  for (const [index, page] of made.entries()) {
    const [before, after] = [made.at(index - 1), made[(index + 1) % pages]];
    at(page.link).A = { S: '/GoTo', D: text(`page${((index + 1) % pages) + 1}`) };
    Object.assign(at(page.bead), { N: after.bead, V: before.bead });
    Object.assign(at(page.item), index > 0 && { Prev: before.item }, index < pages - 1 && { Next: after.item });
  }
  at(shared.tree).Kids = each(({ page }) => page);
  at(shared.thread).F = made[0].bead;
  at(shared.whole).P = shared.root;
  Object.assign(at(shared.outlines), { First: made[0].item, Last: made.at(-1).item });
  Object.assign(at(shared.root), {
    K: shared.whole,
    ClassMap: { Body: { O: '/Layout', SpaceAfter: name.charCodeAt(0) } },
    ParentTree: { Kids: each(({ parents }) => add({ Limits: [parents[0], parents.at(-2)], Nums: parents })) },
    IDTree: { Names: sorted(made.map(({ paragraph }, index) => [`id${index + 1}`, paragraph])) },
  });
  const attachment = addFile(pdf, all('ATTACHMENT'));
  const layers = each(({ layer }) => layer);
  const destinations = each(({ page, marker }, index) =>
    [`page${index + 1}`, `${marker}DEST`].map((key) => [key, [page, '/Fit']]),
  );
  Object.assign(info, { Title: text(`Document ${name}`), Subject: all('SUBJECT') });
  Object.assign(catalog, {
    Pages: shared.tree,
    Lang: text(language),
    MarkInfo: { Marked: true },
    StructTreeRoot: shared.root,
    Outlines: shared.outlines,
    Threads: [shared.thread],
    AF: [attachment],
    PageLabels: { Nums: each(({ marker }, index) => [index, { S: '/r', P: text(`${marker}LABEL`), St: index + 1 }]) },
    Dests: Object.fromEntries(made.map(({ page }, index) => [`old${index + 1}`, { D: [page, '/Fit'] }])),
    Names: {
      Dests: { Names: sorted(destinations) },
      EmbeddedFiles: { Names: [text('notes.txt'), attachment] },
      JavaScript: { Names: [text('start'), { S: '/JavaScript', JS: text(`// ${all('SCRIPT')}`) }] },
    },
    OCProperties: { OCGs: layers, D: { Name: text('Default'), Order: layers, OFF: layers.slice(0, 1) } },
    AcroForm: {
      Fields: [shared.student, shared.choice],
      CO: each(({ field }) => field),
      DA: text('/Helv 10 Tf 0 g'),
      DR: { Font: { Helv: add(baseFont(font)) } },
    },
  });
  edit({ ...pdf, ...shared, pages: made });
  return makePdf({ objects: pdf.objects });
}

const baseFont = (name, more = {}) => ({ Type: '/Font', Subtype: '/Type1', BaseFont: `/${name}`, ...more });
const sorted = (pairs) => pairs.sort(([a], [b]) => (a < b ? -1 : 1)).flatMap(([key, value]) => [text(key), value]);

function addFile({ add }, content) {
  const EF = { F: add(stream({ Type: '/EmbeddedFile' }, content)) };
  return add({ Type: '/Filespec', F: text('notes.txt'), UF: text('notes.txt'), EF });
}

/** Each marked image is drawn only by way of one kind of resource. */
function addResources({ add, at }, Resources, n, marker) {
  const image = (what) => {
    const size = { Width: marker.length + what.length, Height: 1, BitsPerComponent: 8, ColorSpace: '/DeviceGray' };
    const entries = { Subtype: '/Image', ...size, Filter: '/FlateDecode' };
    at(Resources).XObject[`${what}${n}`] = add(stream(entries, deflateSync(marker + what)));
    return `q 60 0 0 10 0 0 cm /${what}${n} Do Q`;
  };
  const form = (content, more = {}) =>
    add(stream({ Subtype: '/Form', BBox: [0, 0, 400, 300], Resources, ...more }, content));
  const { Font, XObject, Pattern, ExtGState, Properties } = at(Resources);
  Font[`F${n}`] = add(baseFont('Helvetica', { Name: `/${marker}FONT` }));
  Font[`Inner${n}`] = add(baseFont('Courier', { Name: `/${marker}FORMFONT` }));
  Font[`Drawn${n}`] = add({
    ...{ Type: '/Font', Subtype: '/Type3', FontBBox: [0, 0, 60, 10], FontMatrix: [0.1, 0, 0, 0.1, 0, 0], Resources },
    ...{ FirstChar: 97, LastChar: 97, Widths: [60], Encoding: { Differences: [97, '/a'] } },
    CharProcs: { a: add(stream({}, `60 0 d0 ${image('GLYPH')}`)) },
  });
  XObject[`Form${n}`] = form(`BT /Inner${n} 12 Tf 20 230 Td (${marker}FORM) Tj ET`);
  const tile = { PatternType: 1, PaintType: 1, TilingType: 1, BBox: [0, 0, 60, 10], XStep: 60, YStep: 10, Resources };
  Pattern[`Tile${n}`] = add(stream(tile, image('PATTERN')));
  const G = form(image('MASK'), { Group: { S: '/Transparency', CS: '/DeviceGray' } });
  ExtGState[`Masked${n}`] = { SMask: { S: '/Luminosity', G } };
  Properties[`Layer${n}`] = add({ Type: '/OCG', Name: text(`${marker}LAYER`) });
  const content = `/Para <</MCID 0>> BDC BT /F${n} 12 Tf 20 260 Td (${marker}TEXT) Tj ET /Form${n} Do EMC
    /Figure <</MCID 1>> BDC q 1 0 0 1 20 200 cm ${image('IMAGE')} Q EMC
    /Artifact BMC BT /Drawn${n} 10 Tf 120 200 Td (a) Tj ET q /Pattern cs /Tile${n} scn 220 200 60 10 re f Q
    q /Masked${n} gs 0 0 60 10 re f Q /OC /Layer${n} BDC 320 200 60 10 re f EMC EMC`;
  return { content, form, look: form(image('APPEARANCE')), layer: Properties[`Layer${n}`] };
}

function addPage(pdf, shared, index, marker) {
  const { add, at } = pdf;
  const n = index + 1;
  const mark = (what) => text(marker + what);
  const { content, form, look, layer } = addResources(pdf, shared.resources, n, marker);
  const Contents = add(stream({ Filter: '/FlateDecode' }, deflateSync(content)));
  const page = add({ Type: '/Page', Parent: shared.tree, Contents, StructParents: 2 * index });
  const annotation = (Subtype, y, more) =>
    add({ Type: '/Annot', Subtype, Rect: [20, y, 220, y + 20], P: page, ...more });
  const field = annotation('/Widget', 160, {
    Parent: shared.student,
    T: text(`name${n}`),
    V: mark('VALUE'),
    AP: { N: look },
  });
  const button = annotation('/Widget', 130, {
    Parent: shared.choice,
    AS: n === 1 ? `/${marker}CHOICE` : '/Off',
    AP: { N: { [`${marker}CHOICE`]: form('0 0 400 300 re f'), Off: form('') } },
  });
  // It leads to the next page, so a part drops it. Without a border, that leaves the page looking the same.
  const link = annotation('/Link', 100, { StructParent: 2 * index + 1, Border: [0, 0, 0] });
  const ownLink = annotation('/Link', 70, { Dest: `/old${n}` });
  const note = annotation('/FileAttachment', 40, { Contents: mark('NOTE'), FS: addFile(pdf, mark('FILE')) });
  const bead = add({ T: shared.thread, P: page, R: [0, 0, 400, 300] });
  Object.assign(at(page), { Annots: [field, button, link, ownLink, note], B: [bead] });
  at(shared.student).Kids.push(field);
  at(shared.choice).Kids.push(button);

  const element = (S, more) => add({ S, P: shared.whole, Pg: page, ...more });
  const paragraph = element('/Para', { K: 0, C: '/Body', ID: text(`id${n}`), ActualText: mark('ACTUAL') });
  const figure = element('/Figure', { K: { Type: '/MCR', MCID: 1 }, Alt: mark('ALT') });
  const linkTag = element('/Link', { K: { Type: '/OBJR', Obj: link } });
  at(shared.whole).K.push(paragraph, figure, linkTag);
  const item = add({ Title: mark('OUTLINE'), Parent: shared.outlines, Dest: text(`page${n}`), SE: paragraph });
  const parents = [2 * index, [paragraph, figure], 2 * index + 1, linkTag];
  return { marker, page, field, button, link, ownLink, bead, item, layer, paragraph, figure, parents };
}
