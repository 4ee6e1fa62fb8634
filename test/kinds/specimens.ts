import { drawing, field, font, formPdf, row, showing, unicode } from '../support/forms.ts';
import { stream, text } from '../support/pdf.ts';

const FRAMED = { MK: { BC: [0], BG: [0.9] } };
const MONEY = 'AFNumber_Format(2, 0, 0, 0, "$", true);';
const square = (index) => [40, row(index)[1], 60, row(index)[3]];
const state = (content) => stream({ Subtype: '/Form', BBox: [0, 0, 20, 20] }, content);
const STATES = { N: { Yes: state('4 4 12 12 re f'), Off: state('0.5 0.5 19 19 re S') } };

const DRAWN = [
  field('fee', { V: text('1234.5'), AP: showing('$1,234.50'), format: MONEY }),
  field('name', { value: 'Adaeze Okafor' }),
  field('agreed', { FT: '/Btn', Rect: square(2), V: '/Yes', AS: '/Yes', AP: STATES }),
  field('borrowing', { V: text('Lent'), AP: drawing('BT /Helv 12 Tf 2 6 Td (Lent) Tj ET', { Resources: null }) }),
];

const UNDRAWN = [
  field('name', { V: unicode('Adaeze Okafor'), ...FRAMED }),
  field('notes', { V: text('One\rTwo'), Ff: 4096, Rect: [40, 270, 240, 330], ...FRAMED }),
  field('agreed', { FT: '/Btn', Rect: square(4), V: '/Yes', AS: '/Yes', ...FRAMED }),
  field('refused', { FT: '/Btn', Rect: square(5), AS: '/Off', AP: { N: { Yes: STATES.N.Yes } }, ...FRAMED }),
  field('year', { FT: '/Ch', Ff: 2 ** 17, Rect: row(6), V: text('7'), Opt: [[text('7'), text('Year seven')]] }),
  field('signature', { FT: '/Sig', Rect: row(7), ...FRAMED }),
];

const corners = ([left, bottom, right, top]) => [left, top, right, top, left, bottom, right, bottom];
const zigzag = ([left, bottom, right, top]) => [left + 4, bottom + 4, left + 90, top - 4, right - 4, bottom + 4];
const marking = (type, at) => ({ Subtype: `/${type}`, C: [0.3], QuadPoints: corners(row(at)) });
const ANNOTATIONS = [
  ...['Highlight', 'Underline', 'StrikeOut', 'Squiggly'].map(marking),
  { Subtype: '/Square', C: [0], IC: [0.6], BS: { W: 3 } },
  { Subtype: '/Circle', C: [0], CA: 0.6, BS: { W: 3 } },
  { Subtype: '/Line', C: [0], L: [50, 170, 230, 170], LE: ['/OpenArrow', '/Square'] },
  { Subtype: '/Ink', C: [0], InkList: [zigzag(row(7))] },
  { Subtype: '/Polygon', C: [0], Vertices: zigzag(row(8)) },
  { Subtype: '/PolyLine', C: [0], Vertices: zigzag(row(9)) },
];
const NOTES = [
  { Subtype: '/FreeText', Contents: text('Paid in full'), DA: text('/Helv 12 Tf 0 g') },
  { Subtype: '/Stamp', Name: '/Approved' },
  { Subtype: '/Text', Rect: square(2), Contents: text('A note'), C: [1, 1, 0] },
  { Subtype: '/Caret', Rect: square(3), C: [0] },
  { Subtype: '/FileAttachment', Rect: square(4), FS: { F: text('a.txt'), EF: { F: stream({}, 'A') } } },
  { Subtype: '/Link', Border: [0, 0, 2], C: [0], Dest: ['10 0 R', '/Fit'] },
];

/** As LibreOffice writes one: each field has the font among resources of its own, and a blank appearance. */
export function officeForm(value, family) {
  const DR = { Font: { F2: font(family) } };
  const town = field('town', { V: text(value), DA: text('/F2 12 Tf 0 g'), DR, AP: drawing('/Tx BMC EMC') });
  return formPdf([[town]], { flagged: true, acroForm: { DR, DA: null } });
}

/** `meant` is a twin that shows what the signer is to see, where viewers make something else of the file itself. */
export const SPECIMENS = [
  { name: 'drawn fields', bytes: formPdf([DRAWN, DRAWN.slice(1, 2).map((each) => ({ ...each, T: text('again') }))]) },
  { name: 'drawn fields that ask to be redrawn', bytes: formPdf([DRAWN], { flagged: true }), meant: formPdf([DRAWN]) },
  { name: 'undrawn fields', bytes: formPdf([UNDRAWN]) },
  { name: 'undrawn fields that ask to be drawn', bytes: formPdf([UNDRAWN], { flagged: true }) },
  { name: 'undrawn fields on a turned page', bytes: formPdf([UNDRAWN], { onPage: { Rotate: 90 } }) },
  { name: 'fields with resources of their own', bytes: officeForm('Ashby', 'Times-Roman') },
  { name: 'undrawn annotations', bytes: formPdf([ANNOTATIONS, NOTES]) },
];
