import { expect, test } from 'vitest';
import { Scope } from '../../../src/core/letters/scope.ts';
import { fillLetter } from '../../../src/core/letters/word/fill.ts';
import { readLetter } from '../../../src/core/letters/word/read.ts';
import { descendants, parseXml } from '../../../src/core/letters/word/xml.ts';
import { openZip, writeZip } from '../../../src/core/zip.ts';
import { docx, field, footnotes, noteReference, p, picture, run, table, textBox } from '../../support/word.ts';

const FIELDS = {
  name: 'Ann',
  'First Name': "ann-marie o'neil",
  blank: '',
  none: null,
  yes: true,
  no: false,
  empty: [],
  kids: [{ '.': 'A' }, { '.': 'B' }],
  fees: [
    { item: 'Bus', due: '7' },
    { item: 'Meals', due: '9' },
  ],
};

async function fill(body, parts = {}, fields = FIELDS) {
  const filled = await fillLetter(await readLetter(await docx(body, parts)), new Scope(fields));
  return openZip(filled.docx, { what: '', members: 99, inflatedBytes: 2 ** 30 });
}

/** A paragraph ends in ¶, a cell in |, and a row is in brackets. */
function shown({ tag, text, children }) {
  const inner = children.map(shown).join('');
  const forms = {
    'w:t': text,
    'w:br': '↵',
    'w:tab': '→',
    'w:p': `${inner}¶`,
    'w:tc': `${inner}|`,
    'w:tr': `[${inner}]`,
  };
  return forms[tag] ?? (tag === 'w:tbl' ? `T${inner}` : inner);
}
const partOf = async (zip, name = 'document') => parseXml(await zip.read(`word/${name}.xml`));
const merge = (code) => field(` MERGEFIELD ${code} `, '«stale»');

test.each([
  [
    'a placeholder over four runs',
    p('Dear {', 'na', '<w:proofErr/><w:bookmarkStart/>', 'me', '}, {name}'),
    'Dear Ann, Ann¶',
  ],
  ['doubled and lone braces', p('{', '{name}', '} { a'), '{name} { a¶'],
  ['a list in a line', p('Kids: {#kids}{.}, {/kids}end'), 'Kids: A, B, end¶'],
  ['a list that fills its paragraph', p('{#kids}{.} of {name}{/kids}'), 'A of Ann¶B of Ann¶'],
  ['a list with a space between its items', p('{#kids}{.} {/kids}'), 'A B ¶'],
  ['optional paragraphs', p('{#no}a{/no}') + p('{#none}b {/none}') + p('{#yes}c{/yes}') + p(), 'c¶¶'],
  ['marks in paragraphs of their own', p('{#kids}') + p('{.}') + p('-') + p(' {/kids}'), 'A¶-¶B¶-¶'],
  ['marks in the middle of paragraphs', p('x {#kids}{.}') + p('-{/kids} y'), 'x ¶A¶-¶B¶-¶ y¶'],
  [
    'sections that meet in a paragraph',
    p('{#no}a') + p('b{/no}{#kids}') + p('{.}') + p('{/kids}{#yes}c{/yes}'),
    'A¶B¶c¶',
  ],
  ['nested sections', p('{#kids}{#fees}') + p('{.}{due}') + p('{/fees}{/kids}'), 'A7¶A9¶B7¶B9¶'],
  ['sections nested in one paragraph', p('{#yes}{#kids}{.}{/kids}{/yes}'), 'A¶B¶'],
  ['a section that ends in a link', p('a{#no}b', `<w:hyperlink>${run('c{/no}d')}</w:hyperlink>`), 'ad¶'],
  ['rows', table(['I', 'D'], ['{#fees}{item}', '{due}{/fees}']), 'T[I¶|D¶|][Bus¶|7¶|][Meals¶|9¶|]'],
  ['marks in rows of their own', table(['{#kids}', ''], ['{.}', 'x'], ['{/kids}', '']), 'T[A¶|x¶|][B¶|x¶|]'],
  ['a table without rows', table(['{#empty}a', 'b{/empty}']) + p('z'), 'z¶'],
  ['an optional table', p('{#no}') + table(['a']) + p('{/no}') + p('z'), 'z¶'],
  ['a cell that is left empty', table(['{#no}a{/no}', 'b']), 'T[¶|b¶|]'],
  ['a text box in a list', p('{#kids}', textBox(p('{.}')), '{/kids}'), 'A¶¶B¶¶'],
  ['a content control', `<w:sdt><w:sdtPr/><w:sdtContent>${p('{name}')}</w:sdtContent></w:sdt>`, 'Ann¶'],
  ['a simple merge field', p(`<w:fldSimple w:instr=" MERGEFIELD name ">${run('«name»')}</w:fldSimple>`), 'Ann¶'],
  ['a merge field over several runs', p(field(['MERGE', 'FIELD  Na', 'me \\* MERGEFORMAT'], '«', 'name»')), 'Ann¶'],
  ['a quoted name', p(merge('"First Name" \\* Upper')), "ANN-MARIE O'NEIL¶"],
  ['an underscore for a space', p(merge('First_Name \\* Caps')), "Ann-Marie O'neil¶"],
  ['the other cases', p(merge('first_name \\* FirstCap'), merge('name \\* Lower')), "Ann-marie o'neilann¶"],
  [
    'text before and after',
    p(...['name', 'blank', 'none'].map((name) => merge(`${name} \\b "(" \\f ") "`))),
    '(Ann) ¶',
  ],
  ['a field that depends on no value', p(field('IF 1 = 1 "a" "b"', 'a')), 'a¶'],
])('a Word letter fills %s', async (_, body, expected) => {
  expect(shown(await partOf(await fill(body)))).toBe(expected);
});

test('a value is text, keeps its line breaks, and is formatted as its placeholder starts', async () => {
  const name = '</w:t>&amp; {#kids}\r\n{x}\tb\0\ud800';
  const body = p(
    run('a {na', '<w:b/>'),
    run('me}', '<w:i/>'),
    field('MERGEFIELD name \\* MERGEFORMAT', run('«»', '<w:u/>')),
  );
  const document = await partOf(await fill(body, {}, { name }));
  const printed = '</w:t>&amp; {#kids}↵{x}→b';
  expect(
    descendants(document).flatMap((one) => (one.tag === 'w:r' ? [[one.children[0].children[0].tag, shown(one)]] : [])),
  ).toEqual([
    ['w:b', 'a '],
    ['w:b', printed],
    ['w:u', printed],
  ]);
});

test('the outline has the placeholders of the body, text boxes, notes, headers and footers', async () => {
  const body = p('{a}', merge('Pupil_Name'), textBox(p('{b}'))) + table(['{#fees}{c}', p(noteReference(1), '{/fees}')]);
  const { placeholders } = await readLetter(
    await docx(body, { header: p('{e}'), footer: p('{f}'), footnotes: footnotes('{d}') }),
  );
  expect(placeholders.map(({ name, within }) => [...within, name].join('/'))).toEqual([
    'a',
    'Pupil Name',
    'b',
    'fees',
    'fees/c',
    'fees/d',
    'e',
    'f',
  ]);
});

test.each([
  ['a placeholder without a value', p('{nam}'), 'Did you mean'],
  ['a merge field without a value', p(merge('none')), '{none} has no value'],
  ['a section that is not closed', p('{#kids}') + p(textBox(p('{/kids}'))), '{#kids} is not closed'],
  ['a section that ends in a table', p('{#kids}') + table(['{/kids}']), 'both be in one table'],
  ['two lists in a row', table(['{#kids}', '{/kids}{#fees}', '{/fees}']), "shares a table's row"],
  ['an IF on a merge field', p(field(['IF ', merge('name'), ' = "" "a" "b"'], 'stale')), 'IF field depends on a value'],
  ['an IF on a placeholder', p(field('IF "{name}" = "" "a" "b"', 'stale')), 'IF field depends on a value'],
  ['a formula', p('{name}', field('=SUM(ABOVE)', '0')), 'formula'],
  ['a greeting line', p(field('GREETINGLINE \\f "x"', '«GreetingLine»')), 'GREETINGLINE'],
  ['a picture for a number', p(merge('name \\# 0.00')), 'the switch \\# 0.00'],
  ['a placeholder in an address', p(field('HYPERLINK "https://example.com/{name}"', '{name}')), 'address of a link'],
  ['a tracked insertion', p(`<w:ins w:id="1">${run('a')}</w:ins>`), 'tracked changes'],
  ['a tracked deletion', p('<w:del w:id="1"><w:r><w:delText>a</w:delText></w:r></w:del>'), 'tracked changes'],
  ['an included file', '<w:altChunk r:id="a"/>', 'includes another file'],
  ['a link without a copy', p(field('INCLUDETEXT "other.docx"')), 'only a link'],
  ['a linked picture', p(picture('r:link="a"')), 'only a link'],
  ['an SVG that is named as a PNG', p(picture('r:embed="svg"')), 'unusual format'],
  ['a field that never ends', p('<w:r><w:fldChar w:fldCharType="begin"/></w:r>'), 'damaged'],
  ['broken XML', '<w:p>', 'damaged'],
  ['too much XML', p(' '.repeat(2 ** 23)), 'more than 8 MiB'],
  ['too many placeholders', p('{name}'.repeat(5001)), '5,000 placeholders'],
  ['lists that multiply', p('{#many}'.repeat(4) + '{/many}'.repeat(4)), 'Once filled'],
])('a Word letter with %s is rejected', async (_, body, reason) => {
  const parts = { links: { svg: ['image', 'a.png'] }, files: { 'word/a.png': '<svg/>' } };
  await expect(fill(body, parts, { ...FIELDS, many: Array(1000).fill({}) })).rejects.toThrow(reason);
});

const compound = (stream) =>
  Buffer.concat([Buffer.from('d0cf11e0a1b11ae1', 'hex'), Buffer.alloc(1016), Buffer.from(stream, 'utf16le')]);

test.each([
  ['an old .doc', async () => compound('WordDocument'), 'old .doc format'],
  ['one with a password', async () => compound('EncryptedPackage'), 'has a password'],
  ['one that is cut short', async () => (await docx(p('a'))).subarray(0, 600), 'damaged'],
  ['rich text', async () => Buffer.from('{\\rtf1 a}'), 'Rich Text Format'],
  ['another archive', () => writeZip([['mimetype', 'application/vnd.oasis.opendocument.text']]), 'not a Word document'],
  [
    'a picture that inflates without end',
    () => docx('', { links: { a: ['image', 'a.png'] }, files: { 'word/a.png': Buffer.alloc(2 ** 26) } }),
    '64 MiB',
  ],
])('the message for %s names the cause', async (_, make, reason) => {
  await expect(readLetter(await make())).rejects.toThrow(reason);
});

test('macros, embedded files, comments and data sources are not passed on', async () => {
  const body = p(
    'a',
    '<w:r><w:commentReference w:id="0"/></w:r><w:r><w:object><o:OLEObject r:id="ole"/></w:object></w:r>',
    field('DDEAUTO SECRET', 'b'),
  );
  const zip = await fill(body, {
    comments: `<w:comment w:id="0">${p('SECRET')}</w:comment>`,
    settings: '<w:attachedTemplate r:id="template"/><w:mailMerge><w:query w:val="SECRET"/></w:mailMerge>',
    links: {
      vba: ['vbaProject', 'vba.bin'],
      ole: ['oleObject', 'ole.bin'],
      template: ['attachedTemplate', 'file:///SECRET'],
    },
    files: { 'word/vba.bin': 'SECRET', 'word/ole.bin': 'SECRET', 'Basic/Standard/Module1.xml': 'SECRET' },
  });
  expect(shown(await partOf(zip))).toBe('ab¶');
  for (const name of zip.names)
    expect(String(await zip.read(name)), name).not.toMatch(/SECRET|OLEObject|commentReference/);
});

test('a right-to-left value is isolated, so that it reorders nothing around it', async () => {
  const zip = await fill(p('{name} {fee}'), {}, { name: 'ليلى حسن', fee: '£9.50' });
  expect(shown(await partOf(zip))).toBe('\u2068ليلى حسن\u2069 £9.50¶');
});
