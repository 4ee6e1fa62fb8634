import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { machineFonts } from '../../src/adapters/fonts/machine.ts';
import { Pool } from '../../src/adapters/threads/pool.ts';
import { Typst } from '../../src/adapters/typst/typst.ts';
import { verify } from '../../src/index.ts';
import { jpeg, png } from '../core/pdf/images/pictures.ts';
import { scratch, sha256 } from '../support/folders.ts';
import { openIn } from '../support/library.ts';
import { statementOf, TEMPLATE, textIn } from '../support/packets.ts';
import { NOTO, NOTO_CJK, needing, PATH, skipping } from '../support/programs.ts';
import { form, serviceIn } from '../support/service.ts';
import { brokenRules } from '../support/verapdf.ts';
import { inkIn, poppler, VIEWERS } from '../support/viewers.ts';

const BLACK = png({ size: [20, 10] });
const WHITE = png({ size: [20, 10], pixel: () => [255] });
const OFFER = `{address}

### An offer for {name}

We offer **{name}** a *place*. [Accept it](https://school.example/{name}), ~~not~~ \`now\`.

| Item | [Fee](https://school.example/fees) |
| --- | --: |
| {#rows}{item} | {fee}{/rows} |

- One
  1. Two

> Quoted

---

\\newpage

##### Signed

\`\`\`
code
\`\`\`

![A signature](sign.png) ![](sign.png)`;
const FIELDS = { address: 'Mill Lane\nLeeds', name: 'Zoë', rows: [{ item: 'Tuition', fee: '900.50' }] };
const BRAND = { ...TEMPLATE, header: 'Northfield', footer: 'p{page}', language: 'en-GB', logo: BLACK };
const withNoto = existsSync(NOTO) && existsSync(NOTO_CJK) ? test : skipping('needs fonts-noto-core and fonts-noto-cjk');

const tool = (program, ...args) => execFileSync(program, args, { env: { PATH }, encoding: 'utf8' });

/** Each word's box, from the top left of its page. */
function boxesIn(path) {
  const words = tool('pdftotext', '-bbox', path, '-').matchAll(
    /xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)</g,
  );
  return Object.fromEntries([...words].map(([, ...box]) => [box.pop(), box.map(Number)]));
}

/** `make` gives the result of a packet of one letter, with the `path` of its PDF. */
async function office() {
  const at = scratch();
  const chancery = await openIn(at);
  at.write('sign.png', BLACK);
  let count = 0;
  async function make(markdown, changes = {}, document = {}) {
    const key = `k${++count}`;
    const documents = [{ id: 'offer', letter: at.write(`${key}.md`, markdown), ...document }];
    const [result] = await chancery.packet(
      { schemaVersion: 1, key, documents, fields: FIELDS, ...changes },
      { out: at(key) },
    );
    return { ...result, path: at(key, 'packet.pdf') };
  }
  const inputsOf = async ({ jobId }) => statementOf(await chancery.jobs.evidence(jobId)).predicate.inputs;
  return { at, chancery, make, inputsOf };
}

test('a letter is printed with its values, and the evidence names it, its image, its renderer and its fonts', async () => {
  const { make, inputsOf } = await office();
  const made = await make(OFFER, {}, { paper: 'Letter' });
  expect(textIn(made.path, '-layout')).toBe(
    'Mill Lane Leeds An offer for Zoë We offer Zoë a place. Accept it, not now. Item Fee Tuition 900.50 • One 1. Two Quoted Signed code',
  );
  expect(tool('pdfinfo', made.path)).toMatch(/Title: +An offer for Zoë\n.*Pages: +2\n.*612 x 792/s);
  expect(tool('pdfinfo', '-url', made.path)).toContain('https://school.example/Zo%C3%AB');
  expect(await inputsOf(made)).toMatchObject([
    {
      digest: { sha256: sha256(OFFER) },
      mediaType: 'text/markdown',
      pages: 2,
      losses: [],
      letter: {
        renderer: { name: 'Typst', version: /Typst (\S+)/.exec(readFileSync(made.path, 'latin1'))[1].slice(0, 6) },
        fonts: ['DejaVuSansMono', 'NotoSans-Bold', 'NotoSans-Italic', 'NotoSans-Regular'],
        images: [{ name: 'sign.png', digest: { sha256: sha256(BLACK) } }],
      },
    },
  ]);
});

test("Typst's code in a value prints as typed, a long word stays on the page, and an unknown character is named", async () => {
  const { make } = await office();
  const name = '#read("/x") $a$ *b* // <c> @d \\ -- "e" {f}';
  expect(textIn((await make('{name}', { fields: { name } })).path)).toBe(name);
  const long = await make('{name}', { fields: { name: 'ab'.repeat(200) } });
  expect(textIn(long.path).replaceAll(' ', '')).toBe('ab'.repeat(200));
  expect(await make('{name}', { fields: { name: 'a\u0378' } })).toMatchObject({
    errorClass: 'validation_failed',
    reason: expect.stringContaining('U+0378'),
  });
});

test('each image is drawn in its place, at its width', async () => {
  const { at, make } = await office();
  const images = { white: at.write('elsewhere/white.png', WHITE) };
  const { path } = await make('![a](white){width=100pt}![b](sign.png){width=100pt}', {}, { images });
  for (const draw of Object.values(VIEWERS)) {
    const [page] = draw(readFileSync(path));
    expect(inkIn(page, [0, 0, 169, 841])).toBe(0);
    expect(inkIn(page, [169, 700, 272, 762]) / (100 * 50)).toBeCloseTo(1, 1);
  }
  at.write('broken.png', BLACK.subarray(0, 50));
  expect((await make('![a](broken.png)')).reason).toMatch(/^Document "offer": Image "broken.png": .*truncated/);
  expect((await make('![a](absent.png)')).reason).toMatch(/absent\.png.*does not exist/);
});

test("a template's deepest header and footer neither shrink nor cover a letter", async () => {
  const { chancery, make } = await office();
  await chancery.templates.add({ ...BRAND, header: 'head '.repeat(150), footer: 'foot '.repeat(150) });
  const letter = `First\n${'line\n'.repeat(41)}Last`;
  const plain = boxesIn((await make(letter)).path);
  const { First, Last, head, foot } = boxesIn((await make(letter, { template: 'northfield' })).path);
  expect([First, Last]).toEqual([plain.First, plain.Last]);
  expect(First[1] - head[3]).toBeGreaterThan(12);
  expect(foot[1] - Last[3]).toBeGreaterThan(12);
});

withNoto("a template's font is used, and is thickened and slanted if it has one face", async () => {
  const { chancery, make, inputsOf } = await office();
  await chancery.templates.add({ ...TEMPLATE, footer: undefined, font: `${NOTO}/NotoSerif-Regular.ttf` });
  const made = await make('Illinois\n\\newpage\n**Illinois**\n\\newpage\n*Illinois*', { template: 'northfield' });
  expect((await inputsOf(made))[0].letter.fonts).toEqual(['NotoSerif-Regular']);
  expect(textIn(made.path)).toBe('Illinois Illinois Illinois');
  const [plain, bold, italic] = poppler(readFileSync(made.path), { resolution: 144 });
  expect(inkIn(bold) / inkIn(plain)).toBeGreaterThan(1.2);
  expect(italic.pixels.equals(plain.pixels)).toBe(false);
  const { Upright, Slanted } = boxesIn((await make('Upright *Slanted*', { template: 'northfield' })).path);
  expect(Slanted[3]).toBeCloseTo(Upright[3], 0);
  expect(await make(`${OFFER}\n\n# *Only this*`, { template: 'northfield' })).toMatchObject({ reason: null });
});

withNoto('names in any script can be extracted, and do not reorder the words around them', async () => {
  const { chancery, make } = await office();
  const names = ['王小明', 'محمد', 'प्रिया', 'สมชาย', '김민준'];
  const fields = { names, name: 'علي' };
  const { path } = await make('{#names}{.}{/names}\n\nFor {name} 12 pens', { fields });
  for (const name of names) expect(textIn(path)).toContain(name);
  const boxes = boxesIn(path);
  expect(boxes[12][0] - boxes.For[2]).toBeGreaterThan(15);

  await chancery.templates.add({ ...TEMPLATE, footer: undefined, language: 'ar' });
  const arabic = boxesIn(
    (await make('مرحبا {a} {b}', { template: 'northfield', fields: { a: 'Ann', b: 'Bob' } })).path,
  );
  expect(arabic.Bob[0]).toBeGreaterThan(400);
  expect(arabic.Ann[0]).toBeGreaterThan(arabic.Bob[0]);
});

needing('verapdf')('a signed packet of letters is PDF/UA-1, however it is branded', async () => {
  const { at, chancery, make } = await office();
  await chancery.templates.add(BRAND);
  await chancery.templates.add({ ...BRAND, name: 'covered', cover: { title: 'For {name}' }, watermark: 'COPY' });
  at.write('photo.jpg', jpeg({ blocks: [[[0], [255]]] }));
  const letters = [
    OFFER,
    'No heading, [![a](photo.jpg)](https://school.example)',
    `| A |\n|-|\n${'| b |\n'.repeat(50)}\n## C`,
  ];
  const documents = letters.map((text, index) => ({ id: `l${index}`, letter: at.write(`l${index}.md`, text) }));
  const pdfOf = async (changes) => readFileSync((await make(OFFER, changes)).path);
  const results = brokenRules({
    alone: await pdfOf({}),
    branded: await pdfOf({ documents, template: 'northfield' }),
    covered: await pdfOf({ documents, template: 'covered', signature: { appearance: true } }),
  });
  expect(results).toEqual({ alone: [], branded: [], covered: [] });
});

test('the same letter gives the same bytes, whatever was set before it', () => {
  const page = { title: 't', paper: 'a4', colour: '#1f3a5f', language: 'en', direction: 'ltr', images: [], time: 0 };
  const set = (typst, text) => typst.typeset({ ...page, blocks: [{ type: 'paragraph', content: [text] }] });
  const typst = new Typst([], machineFonts);
  const first = set(typst, 'Zoë');
  expect(set(typst, 'Ann')).not.toEqual(first);
  expect(set(typst, 'Zoë')).toEqual(first);
  typst.forget();
  expect(set(new Typst([], machineFonts), 'Zoë')).toEqual(first);
});

test('a thread that is ended while it lays out a letter leaves the process whole', async () => {
  const pool = new Pool({ threads: 1, pdfTimeLimit: 60_000 });
  function preview(markdown, signal = undefined) {
    const bytes = Buffer.from(markdown);
    const request = {
      packet: { documents: [{ id: 'a', letter: 'a.md' }], fields: {}, flatten: false, allow: [] },
      inputs: [{ path: '', sha256: sha256(bytes), size: bytes.length, bytes, passwords: [] }],
      limits: { maxPacketPages: 200, maxPacketSize: 2 ** 24 },
      ...{ memoryBytes: 2 ** 30, destination: { descriptors: [] }, signing: { time: 0 } },
    };
    return pool.run('previewPacket', request, { signal });
  }
  try {
    await preview('warm');
    await expect(preview('- item\n'.repeat(3000), AbortSignal.timeout(150))).rejects.toThrow('aborted');
    expect((await preview('after')).bodies).toMatchObject([{ pages: 1 }]);
  } finally {
    await pool.close();
  }
});

test('a packet of letters is the same job over HTTP as from its files, and verifies against them', async () => {
  const { at, chancery } = await office();
  const documents = ['offer', 'copy'].map((id) => ({ id, letter: 'offer.md' }));
  const packet = { schemaVersion: 1, key: 'k', documents, fields: FIELDS };
  at.write('offer.md', OFFER);
  const json = at.write('packet.json', JSON.stringify(packet));
  const [{ jobId }] = await chancery.packet(json, { evidence: at('evidence') });

  const app = await (await serviceIn(at)).as('submitter');
  const parts = { packet, offer: Buffer.from(OFFER), copy: Buffer.from(OFFER), 'sign.png': BLACK };
  const post = (changes, route = 'packets') => app(`POST /v1/${route}`, form({ ...parts, ...changes }));
  expect(await post({})).toMatchObject({ status: 200, body: { id: jobId } });
  expect(await post({ 'copy/sign.png': WHITE })).toMatchObject({ status: 422, body: { jobId } });
  expect((await post({ 'other.png': WHITE })).body.detail).toContain('"other.png"');
  expect((await post({ offer: Buffer.from('![a](b.png)') })).body.detail).toContain('no file part named "b.png"');
  expect(textIn(at.write('preview.pdf', (await post({}, 'previews')).bytes))).toContain('An offer for Zoë');
  const ended = async (changes) => app.settled((await post(changes)).body.id);
  expect(await ended({ packet: { ...packet, key: 'new' } })).toMatchObject({ state: 'delivered' });
  const unclosed = Buffer.from('{#rows} ![a](sign.png)');
  const rejected = await ended({ packet: { ...packet, key: 'bad' }, offer: unclosed, copy: unclosed });
  expect(rejected.reason).toContain('is not closed');

  const { id } = await ended({ packet: { ...packet, key: 'again', template: 'northfield' } });
  await chancery.templates.add(BRAND);
  const again = await app(`POST /v1/jobs/${id}/resubmit`, {});
  expect(await app.settled(again.body.id)).toMatchObject({ state: 'delivered' });

  const key = await chancery.keys.export();
  const reasonFor = async (input) => (await verify(at('evidence'), { key, input }))[0].reason;
  expect(await Promise.all([json, at('offer.md'), at('sign.png')].map(reasonFor))).toEqual([null, null, null]);
  at.write('sign.png', WHITE);
  expect(await reasonFor(json)).toContain('is not the image');
});
