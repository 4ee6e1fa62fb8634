import { expect, test } from 'vitest';
import { MarkdownLetter } from '../../../src/core/letters/markdown/letter.ts';
import { Scope } from '../../../src/core/letters/scope.ts';

const FIELDS = {
  name: 'Zoë',
  first_name: 'Ann',
  last_name: 'Lee',
  'Fee *': '9',
  empty: '',
  no: false,
  yes: true,
  none: [],
  rows: [
    { a: '1', b: 'x' },
    { a: '2', b: 'y' },
  ],
};

const fill = (markdown, fields = {}, direction = undefined) =>
  new MarkdownLetter(Buffer.from(markdown)).fill(new Scope({ ...FIELDS, ...fields }), direction);

function words(nodes) {
  const print = (node) => {
    if (typeof node === 'string') return node;
    if (node.type === 'control') return node.text;
    return `<${node.target ?? node.type}${node.content ? ` ${words(node.content)}` : ''}>`;
  };
  return nodes.map(print).join('');
}

/** A paragraph as its words, a list as its items, and a table as its rows. */
function brief(block) {
  if (block.type === 'paragraph') return words(block.content);
  if (block.type === 'list') return { list: block.items.map((item) => item.map(brief).join(' ¶ ')) };
  if (block.type === 'table') return { table: [block.header ?? [], ...block.rows].map((row) => row.map(words).join()) };
  if (block.type === 'quote') return { quote: block.blocks.map(brief) };
  return { [block.type]: words(block.content ?? []) };
}
const shown = (...args) => fill(...args).blocks.map(brief);

const HEAD = '| A | B |\n| - | - |\n';

test.each([
  '| {#rows}{a} | {b}{/rows} |',
  '| {#rows} {a} | {b} {/rows} |',
  '{#rows}| {a} | {b} |{/rows}',
  '{#rows}\n| {a} | {b} |\n{/rows}',
  '{#rows}| {a} | {b} |\n{/rows}',
  '| {#rows} | |\n| {a} | {b} |\n| {/rows} | |',
  '<!-- {#rows} -->\n| {a} | {b} |\n<!-- {/rows} -->',
  '{#rows}{a} | {b}{/rows}',
  '| {#rows}{#yes}{a}{/yes} | {b}{#no}!{/no}{/rows} |',
])('a row repeats when it is written %j', (row) => {
  const letter = `${HEAD}${row}\n| Total | 3 |`;
  expect(shown(letter)).toEqual([{ table: ['A,B', '1,x', '2,y', 'Total,3'] }]);
  expect(shown(letter, { rows: [] })).toEqual([{ table: ['A,B', 'Total,3'] }]);
});

test.each([
  '- {#rows}{a}{/rows}',
  '{#rows}- {a}{/rows}',
  '{#rows} - {a} {/rows}',
  '{#rows}\n- {a}\n{/rows}',
  '- {#rows}\n- {a}\n- {/rows}',
])('an item repeats when it is written %j', (item) => {
  expect(shown(`- first\n${item}\n- last`)).toEqual([{ list: ['first', '1', '2', 'last'] }]);
  expect(shown(`- first\n${item}\n- last`, { rows: [] })).toEqual([{ list: ['first', 'last'] }]);
});

test.each([
  ['For {#rows}{a}, {/rows}and you', ['For 1, 2, and you']],
  ['{#rows}{a} | {/rows}', ['1 | 2 |']],
  ['{#rows}{a} owes {b}.{/rows}', ['1 owes x.\n2 owes y.']],
  ['{#rows}\n{a}\n\n{b}\n{/rows}', ['1', 'x', '2', 'y']],
  ['One\n\n{#no}\nTwo\n{/no}\n\nThree', ['One', 'Three']],
  ['One\n{#no}Two{/no}\n{empty}\n**{empty}**\nThree\n{empty}', ['One\nThree']],
  ['One\n<!-- {absent} -->\nTwo `<!-- x -->`', ['One\nTwo <code <!-- x -->>']],
  ['A **{#no}x{/no}** B {#rows}*{a}*{/rows}', ['A  B <emphasis 1><emphasis 2>']],
  [`${HEAD}| {#no}x{/no}y | {#rows}{a}{/rows} |`, [{ table: ['A,B', 'y,12'] }]],
  ['{first_name} {last_name} *{Fee *}* {first\\_name}', ['Ann Lee <emphasis 9> Ann']],
  ['{{name}} \\{name\\} { `{name}`', ['{name} {name} { <code Zoë>']],
  ['#\u00a0A\u00a0b\n-\u00a0c', [{ heading: 'A\u00a0b' }, { list: ['c'] }]],
  ['a<br>b <b>c</b> offer.md', ['a\nb <b>c</b> offer.md']],
  ['a\\\n\\\nb', ['a\n\nb']],
  ['---\ntitle: x\n---\n# {empty}\n- {empty}\n\nText', ['Text']],
  ['> {#rows}{a}{/rows}', [{ quote: ['1\n2'] }]],
])('%j is shown as %j', (markdown, blocks) => {
  expect(shown(markdown)).toEqual(blocks);
});

test.each([
  '\\newpage',
  '\\pagebreak',
  '<!-- pagebreak -->',
  '<!-- Page break -->',
  '<div style="page-break-after: always;"></div>',
])('%s breaks the page', (spelling) => {
  expect(shown(`a\n${spelling}\nb\n\n${spelling}`)).toEqual(['a', { pagebreak: '' }, 'b']);
});

test('a value is text wherever it stands, and keeps its line breaks', () => {
  const v = '# *a* | {name} [b](https://c.d) <br>\n\n- \\newpage `';
  expect(shown(`{v}\n\n${HEAD}| {v} | z |\n\n- {v}`, { v })).toEqual([v, { table: ['A,B', `${v},z`] }, { list: [v] }]);
});

test.each([
  [
    '[x](https://a.example/{v}?n={v})',
    '../a&b=c#d é',
    'https://a.example/..%2Fa%26b%3Dc%23d%20%C3%A9?n=..%2Fa%26b%3Dc%23d%20%C3%A9',
  ],
  ['[x]({v})', 'https://a.example/?a=1&b=2', 'https://a.example/?a=1&b=2'],
  ['[x]({v})', 'www.a.example', 'https://www.a.example/'],
  ['[x](mailto:{v})', 'a@b.example?bcc=c@d', 'mailto:a@b.example%3Fbcc%3Dc%40d'],
  ['[x](tel:{v})', '+44 113 496', 'tel:+44113496'],
  ['https://a.example/pay/{v}', 'a/b', 'https://a.example/pay/a%2Fb'],
  ['<https://a.example/{v}>', 'a b', 'https://a.example/a%20b'],
])('the link %s with %j leads to %s', (markdown, v, target) => {
  expect(fill(markdown, { v }).blocks[0].content).toMatchObject([{ type: 'link', target }]);
});

test('a right-to-left value is isolated, and a block runs as its own words do', () => {
  expect(shown('{v} 12', { v: 'علي' })).toEqual(['\u2068علي\u2069 12']);
  const directions = ({ direction, blocks }) => [direction, ...blocks.map((block) => block.direction)];
  expect(directions(fill('{v}, hello\n\nمرحبا {name}', { v: 'علي' }))).toEqual(['ltr', undefined, 'rtl']);
  expect(directions(fill('{name}\n\nHello\n\nIB مرحبا', {}, 'rtl'))).toEqual(['rtl', undefined, 'ltr', undefined]);
});

test('headings keep their sizes, but their levels skip none', () => {
  const { blocks } = fill('### a\n# b\n#### c\n## d');
  expect(blocks.map(({ level, size }) => `${level}/${size}`)).toEqual(['1/3', '1/1', '2/4', '2/2']);
});

test('the outline has each placeholder and image, whether or not its section is printed', () => {
  const letter = '{#no}![a {alt}](my%20logo.png){width=4cm}{/no} ![](<my logo.png>) ![b][c]\n\n[c]: b.jpg';
  expect(new MarkdownLetter(Buffer.from(letter)).outline()).toEqual({
    images: ['my logo.png', 'b.jpg'],
    placeholders: [
      { name: 'no', isSection: true, within: [] },
      { name: 'alt', isSection: false, within: ['no'] },
    ],
  });
});

test('a letter reads the same however an editor saved it', () => {
  const letter = `Zoë\n{#rows}\n{a}\n{/rows}\n\\newpage\n${HEAD}| {name} | é |\n`;
  const windows = `\ufeff${letter.replaceAll('\n', '\r\n')}`;
  for (const saved of [
    windows,
    Buffer.from(windows, 'utf16le'),
    letter.normalize('NFD'),
    letter.replaceAll('\n', ' \n'),
  ])
    expect(shown(saved)).toEqual(shown(letter));
  expect(() => fill(Buffer.from('a\nZoë', 'latin1'))).toThrow('Line 2 of the letter is not UTF-8');
});

const many = Array.from({ length: 1000 }, () => ({}));

test.each(
  [
    ['{nmae}', 'Did you mean "name"'],
    ['{#rows}a', 'is not closed'],
    ['{#no}a{/no}\n', 'nothing to print'],
    ['<!-- a', 'comment is not closed'],
    ['![a](https://a.example/b.png)', 'never fetched'],
    ['![a]({name}.png)', 'cannot hold a placeholder'],
    ['![a](b.png){width=wide}', 'is no width'],
    ['[a](javascript:b)', 'Start its target with https://'],
    ['[a]({name})', 'leads to "Zoë"'],
    ['- a\n\n  \\newpage', 'cannot stand in a list'],
    [`${HEAD}| {#yes}a{/yes} {#rows}{a} | {b}{/rows} |`, "shares a table's row"],
    ['{#many}{#many}{#many}{/many}{/many}{/many}', 'a million characters'],
    [`${HEAD}${'{#many}\n|||\n{/many}\n'.repeat(20)}`, '50,000 lines'],
    ['{#many}\na\n\\newpage\n{/many}', '200 pages'],
    [`${'|a'.repeat(21)}\n${'|-'.repeat(21)}`, '20 columns'],
    ['a'.repeat(50_001), 'A paragraph may have'],
    [`${'>'.repeat(200)} a`, 'too deeply'],
  ].map(([markdown, reason]) => [reason, markdown]),
)('a letter is refused with "%s"', (reason, markdown) => {
  expect(() => fill(markdown, { many })).toThrow(reason);
});
