import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createClient } from '../../src/client/index.ts';
import { started } from '../http/fixtures.ts';
import { field, formPdf, PLAIN_TEMPLATE, packetMaker } from '../support/forms.ts';
import { NOTO, NOTO_CJK, needing } from '../support/programs.ts';
import { brokenRules } from '../support/verapdf.ts';
import { docx, p } from '../support/word.ts';

const NAMES = { zh: '王小明', ar: 'محمد', hi: 'प्रिया', th: 'สมชาย' };
const ALL = '{zh} {ar} {hi} {th}';
const FORM = formPdf([Object.keys(NAMES).map((name) => field(name))]);
const noto = (name) => `${NOTO}/Noto${name}.ttf`;
const withNoto = needing('pdftotext', NOTO, NOTO_CJK);

const letterOf = (make, text, name = 'letter.md') => ({ documents: [{ id: 'a', letter: make.at.write(name, text) }] });
const fontsOf = async (made) => (await made.predicate()).inputs[0].letter.fonts;
const countsIn = (made) => Object.values(NAMES).map((name) => made.text().split(name).length - 1);

withNoto("the machine's fonts draw a form and a signature, without a template or a setting", async () => {
  const make = await packetMaker();
  const signature = { appearance: true, reason: Object.values(NAMES).join(' ') };
  expect(countsIn(await make(FORM, { fields: NAMES, signature }))).toEqual([2, 2, 2, 2]);
});

needing(
  'pdftotext',
  'verapdf',
  NOTO,
  NOTO_CJK,
)('they draw a letter, a cover and a stamp, as PDF/UA', async () => {
  const make = await packetMaker();
  const template = { language: 'ja', title: 'Offer', footer: ALL, cover: { title: 'Offer', lines: [ALL] } };
  const made = await make([], { ...letterOf(make, `# Offer\n\n${ALL}`), template, fields: NAMES });
  expect(countsIn(made)).toEqual([3, 3, 3, 3]);
  expect(await fontsOf(made)).toEqual([
    'NotoSans-Bold',
    'NotoSans-Regular',
    'NotoSansArabic-Regular',
    'NotoSansCJKjp-Regular',
    'NotoSansDevanagari-Regular',
    'NotoSansThai-Regular',
  ]);
  expect(brokenRules({ packet: made.pdfs[0] })).toEqual({ packet: [] });
});

withNoto("a template's fonts come first, in order and with their faces", async () => {
  const make = await packetMaker({ fontFolders: [] });
  const fonts = ['Serif-Bold', 'Serif-Regular', 'Serif-Italic', 'SerifThai-Regular', 'SansThai-Regular'].map(noto);
  const template = { fonts, footer: '{th}' };
  const made = await make([], { ...letterOf(make, 'Dear **{th}** *and* **all**'), template, fields: { th: NAMES.th } });
  expect(await fontsOf(made)).toEqual([
    'NotoSerif-Bold',
    'NotoSerif-Italic',
    'NotoSerif-Regular',
    'NotoSerifThai-Regular',
  ]);
  const stamped = await make(FORM, { template, fields: { th: NAMES.th } });
  expect(new Set(stamped.pdfs[0].toString('latin1').match(/(?<=\+)Noto[\w-]+/g))).toEqual(
    new Set(['NotoSerif-Regular']),
  );
});

const REFUSAL = /"ส" \(U\+0E2A\)\. Install Noto Sans Thai \(fonts-noto-core in Debian\)/;

test('a character that no font has is refused with the font to install, in a form, a stamp and a letter', async () => {
  const make = await packetMaker({ fontFolders: [] });
  const fields = { th: NAMES.th };
  for (const changes of [{}, { template: { footer: '{th}' } }, letterOf(make, '| a |\n|---|\n| {th} |')])
    expect((await make(changes.template ? formPdf([[]]) : FORM, { ...changes, fields })).reason).toMatch(REFUSAL);
});

needing('soffice', NOTO)(
  'a Word letter keeps to the same folders, and takes its fallback from the template',
  async () => {
    const make = await packetMaker({ fontFolders: [] });
    const packet = { ...letterOf(make, await docx(p('Dear {th}')), 'letter.docx'), fields: { th: NAMES.th } };
    expect((await make([], packet)).reason).toMatch(REFUSAL);
    const template = { fonts: ['SerifThai-Regular', 'SansThai-Regular'].map(noto) };
    expect(await fontsOf(await make([], { ...packet, template }))).toContain('NotoSerifThai-Regular');
  },
);

withNoto('a list of fonts is the same template over HTTP, and its order counts', async () => {
  const [{ url, as }, { chancery }] = await Promise.all([started(), packetMaker()]);
  const { templates } = createClient({ url, token: (await as('admin')).token });
  const paths = ['Serif-Regular', 'SansThai-Regular'].map(noto);
  const fonts = paths.map((path) => readFileSync(path));
  const { digest } = await chancery.templates.add({ ...PLAIN_TEMPLATE, fonts: paths });
  expect((await templates.add(PLAIN_TEMPLATE, { fonts })).digest).toBe(digest);
  await expect(templates.add(PLAIN_TEMPLATE, { fonts: fonts.toReversed() })).rejects.toMatchObject({ status: 409 });
});

test('a template with one font has the digest that earlier versions gave it', async () => {
  const { chancery } = await packetMaker();
  const font = readFileSync(new URL('../../assets/NotoSans-Regular.ttf', import.meta.url));
  expect((await chancery.templates.add({ ...PLAIN_TEMPLATE, font })).digest).toBe(
    '5877147ec6dbc376135f1644c58bc6520a5a4f0ffc1c23b88cb5078ce67f5d42',
  );
});
