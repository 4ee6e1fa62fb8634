// Rosters, letters and containers, and what may happen to them on the way.
import { openZip, writeZip } from '../../src/core/zip.ts';
import { aesZipOf, mailOf, zipOf } from '../support/containers.ts';
import { docx, field, footnotes, noteReference, p, table, textBox } from '../support/word.ts';

export const MEMBERS = { 'a.pdf': '%PDF-1.7 first '.repeat(40), 'b/ü.pdf': '%PDF-1.7 second', 'c.txt': '' };
export const PASSWORD = 'sécret';

const CSV = [
  'Fees 2031;;\n\nName;Email;Due\n"Roe; A.";a@home.example;1.200,50\n"Two\nlines";b@home.example;24.12.2031\n',
  '\ufeffsep=,\r\nName,Email,Due\r\n"Say ""hi""",a@home.example,=1+1\r\n,,\r\nName,Email,Due\r\n李,b@home.example,\r\n',
  'name\temail\tdue\nA\ta@home.example\t12/24/31\n',
];

const MARKDOWN = `{Address}

# An offer for {Name}

We offer **{Name}** a *place*, [here](https://school.example/?id={Name}) or [there]({Link}). {{Braces}} \`code\`

| Item | Amount |
| --- | --: |
| {#fees}{Item} | {Amount}{/fees} |

{#Bursary}
1. First
   - Within, שלום
> Quoted\\
> twice

{/Bursary}
---
`;

const SHEET = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"';
const RELATIONS = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';
const relations = (targets) =>
  `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">${Object.entries(targets)
    .map(([type, target]) => `<Relationship Id="${type}" Type="${RELATIONS}/${type}" Target="${target}"/>`)
    .join('')}</Relationships>`;
const WORKBOOK = {
  '_rels/.rels': relations({ officeDocument: 'xl/workbook.xml' }),
  'xl/_rels/workbook.xml.rels': relations({ worksheet: 'one.xml', styles: 'styles.xml', sharedStrings: 'texts.xml' }),
  'xl/workbook.xml': `<workbook ${SHEET} xmlns:r="${RELATIONS}"><workbookPr date1904="0"/><sheets><sheet name="One" sheetId="1" r:id="worksheet"/></sheets></workbook>`,
  'xl/texts.xml': `<sst ${SHEET}><si><t>Name</t></si><si><r><t>E</t></r><r><t>mail_x000a_</t></r><rPh><t>x</t></rPh></si></sst>`,
  'xl/styles.xml': `<styleSheet ${SHEET}><numFmts><numFmt numFmtId="164" formatCode="[$€-407] #,##0.00;[Red]-0;&quot;nil&quot;;@"/><numFmt numFmtId="165" formatCode="d mmmm yyyy h:mm AM/PM"/></numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="165"/></cellXfs></styleSheet>`,
  'xl/one.xml': `<worksheet ${SHEET}><sheetData><row r="1"><c r="A1" t="s"><v>0</v></c><c r="B1" t="s"><v>1</v></c><c t="inlineStr"><is><t>Due</t></is></c></row><row r="3" hidden="1"><c r="A3" s="1"><v>48205</v></c><c r="B3" s="2"><f>1+1</f><v>-1200.5</v></c><c r="C3" s="3"><v>48205.75</v></c></row><row><c t="b"><v>1</v></c><c t="e"><v>#N/A</v></c><c t="d"><v>2031-12-24T00:00:00</v></c></row></sheetData><mergeCells><mergeCell ref="A3:A4"/></mergeCells></worksheet>`,
};

const WORD = [
  p('Dear {Na', 'me}, ', field(' MERGEFIELD Name \\* MERGEFORMAT ', '«Name»'), noteReference(1)),
  table(['Item', 'Amount'], ['{#fees}{Item}', '{Amount}{/fees}']),
  p('{#Bursary}') + p('Less {Bursary}', textBox(p('{Address}'))) + p('{/Bursary}'),
].join('');

export async function makeSamples() {
  const zips = [zipOf(MEMBERS), zipOf(MEMBERS, PASSWORD), aesZipOf(MEMBERS, 'plain')];
  const inner = await mailOf('b@supplier.example', [['inner.pdf', MEMBERS['a.pdf']]]);
  const attachments = [...Object.entries(MEMBERS), ['all.zip', zips[0]], ['forwarded.eml', inner]];
  return {
    csv: CSV.flatMap((text) => [Buffer.from(text), Buffer.from(`\ufeff${text}`, 'utf16le')]),
    xlsx: [await writeZip(Object.entries(WORKBOOK))],
    markdown: [Buffer.from(MARKDOWN)],
    docx: [await docx(WORD, { header: p('{date}'), footnotes: footnotes('For {Name}') })],
    zip: zips,
    mail: [await mailOf('"Roe, Å." <a@supplier.example>', attachments, { html: '<p>Hello</p>' })],
  };
}

const ODD_NUMBERS = ['0', '-1', '1e400', '1e-400', '16385', '1048577', '4294967296', '9'.repeat(25), '', 'x', '0.5'];
const ODD_TEXTS = [
  ...['"', ';', ',', '\t', '\r', '\n', '\n\n', '\0', '\u202e', '\ufffe', '\ud83d\ude00', '=', '\\', '[', ']', '(', '%'],
  ...['{', '}', '{#fees}', '{/fees}', '{Name}', '{__proto__}', '{#constructor}', '![x](y)', '|', '>', '#', '```', '*'],
  ...['&amp;', '&#0;', '&x;', '<![CDATA[<]]>', '<!-- -->', '=?utf-8?b?', '--', ': ', '../'],
];

/** Each takes the file as Latin-1 text, so that every byte stays as it is. */
const MUTATIONS = [
  (text, { below }) => splice(text, below(text.length), 1, String.fromCharCode(below(256))),
  (text, { below }) => splice(text, below(text.length), below(12)),
  (text, { below }) => splice(text, below(text.length), 4, '\xff\xff\xff\xff'),
  (text, { below, oneIn }) => (oneIn(4) ? text.slice(0, below(text.length)) : text),
  (text, { below, pick }) => splice(text, below(text.length), 0, Buffer.from(pick(ODD_TEXTS)).toString('latin1')),
  (text, random) => swap(text, /\d+/g, random, () => random.pick(ODD_NUMBERS)),
  (text, random) => swap(text, /[^\n]*\n|\{[^}]*\}/g, random, (piece) => piece.repeat(random.pick([0, 2, 300]))),
  (text, random) => swap(text, /^|[*>[(]/gm, random, () => random.pick(ODD_TEXTS).repeat(random.pick([2, 500]))),
];

/** These leave XML well formed, so that they reach what lies behind the parser. */
const ELEMENT = /<([\w:]+)[^<>]*\/>|(?=(<([\w:]+)[ >].*?<\/\3>))</g;
const XML_MUTATIONS = [
  (text, random) => swap(text, /(?<=[">A-Z])-?[\d.]+(?=["<:])/g, random, () => random.pick(ODD_NUMBERS)),
  (text, random) => swap(text, / [\w:]+="[^"]*"/g, random, () => ''),
  (text, random) => swap(text, /(?<==")[^"]*/g, random, () => random.pick(text.match(/(?<==")[^"]*/g))),
  (text, random) => swap(text, /(?<=>)[^<]+|(?<=Code=")[^"]*/g, random, (old) => random.pick(MUTATIONS)(old, random)),
  (text, random) => swap(text, ELEMENT, random, (element) => element.repeat(random.pick([0, 0, 2, 50]))),
  (text, random) => swap(text, ELEMENT, random, () => matchesOf(text, ELEMENT, random).piece),
];

const splice = (text, at, length, piece = '') => text.slice(0, at) + piece + text.slice(at + length);

function matchesOf(text, pattern, { pick }) {
  const match = pick([...text.matchAll(pattern)]);
  return match && { at: match.index, piece: match[2] ?? match[0] };
}

function swap(text, pattern, random, change) {
  const match = matchesOf(text, pattern, random);
  return match ? splice(text, match.at, match.piece.length, change(match.piece)) : text;
}

function mutate(bytes, mutations, random) {
  let text = bytes.toString('latin1');
  random.repeat(3, () => {
    text = random.pick(mutations)(text, random);
  });
  return Buffer.from(text, 'latin1');
}

/** A workbook or a Word file is mostly changed within one of its parts. */
export async function spoil(format, bytes, random) {
  if (!['xlsx', 'docx'].includes(format) || random.oneIn(10)) return mutate(bytes, MUTATIONS, random);
  const zip = await openZip(bytes, { what: format, members: 99, inflatedBytes: 2 ** 24 });
  const chosen = random.pick([
    ...zip.names,
    ...zip.names.flatMap((name) => (/(one|document)\.xml$/.test(name) ? [name, name, name] : [])),
  ]);
  const parts = [];
  for (const name of zip.names) {
    const part = await zip.read(name);
    if (name !== chosen) parts.push([name, part]);
    else if (!random.oneIn(20)) parts.push([name, mutate(part, random.oneIn(6) ? MUTATIONS : XML_MUTATIONS, random)]);
  }
  return writeZip(parts, 0);
}
