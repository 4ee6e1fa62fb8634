import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { writeZip } from '../../src/core/zip.ts';
import { verify } from '../../src/index.ts';
import { aesZipOf, mailOf, zipOf } from '../support/containers.ts';
import { filesHolding, filesIn, scratch, sha256 } from '../support/folders.ts';
import { all, openIn } from '../support/library.ts';
import { statementOf, textIn } from '../support/packets.ts';
import { contract, makePdf, page, stream } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';
import { serviceIn } from '../support/service.ts';
import { OPENPYXL, workbook } from '../support/workbook.ts';

const open = (marker) => makePdf({ objects: page(marker) });
const large = (marker) => makePdf({ objects: { ...page(marker), 9: stream({}, randomBytes(5 * 2 ** 20)) } });

async function setUp(settings = {}) {
  const at = scratch();
  const chancery = await openIn(at, settings);
  const short = (file) => file.replace(at('in/'), '');
  async function seal(inputs, options = {}) {
    const skipped = {};
    const onSkip = ({ file, reason }) => Object.assign(skipped, { [short(file)]: reason });
    const results = await chancery.seal(inputs, { onSkip, ...options });
    const outcomes = Object.fromEntries(results.map(({ file, errorClass }) => [short(file), errorClass]));
    return { results, outcomes, skipped };
  }
  return { at, chancery, seal, jobs: () => all(chancery.jobs.list()) };
}

test('each file that is passed over is named with its reason, but for litter and our own', async () => {
  const { at, seal } = await setUp();
  const files = {
    'a.pdf': open('A'),
    'b.bin': open('B'),
    'c.zip': 'PK',
    'd.EML': '',
    'e.7z': '',
    'notes.txt': '',
    '.DS_Store': '',
    'x/Thumbs.db': '',
    '~$list.xlsx': '',
  };
  for (const [name, content] of Object.entries(files)) at.write(`in/${name}`, content);
  const options = { evidence: at('in/evidence'), report: at('in/report.csv') };
  await seal(at('in'), options);
  expect((await seal(at('in'), options)).skipped).toEqual({
    'b.bin': expect.stringContaining('a PDF under another extension'),
    'c.zip': 'It is a zip. Add --unpack to open it.',
    'd.EML': 'It is a mail. Add --unpack to open it.',
    'e.7z': expect.stringContaining('may hold PDFs'),
    'notes.txt': 'It is not a PDF.',
  });
});

test("a list's run names what lies beside it uncovered, and a night without files can be a success", async () => {
  const { at, seal } = await setUp();
  for (const name of ['acme/a.pdf', 'acme/a.zip', 'new/b.pdf', 'loose.pdf']) at.write(`in/${name}`, open(name));
  at.write('in/notes.txt', 'Call Acme.');
  const { outcomes, skipped } = await seal(at.write('in/list.csv', 'file\nacme/*.pdf\nquiet/*.pdf'), {
    allowEmpty: true,
  });
  expect(outcomes).toEqual({ 'acme/a.pdf': null });
  expect(Object.keys(skipped)).toEqual(['acme/a.zip', 'loose.pdf', 'new/']);
  at.write('empty/.DS_Store', '');
  await expect(seal(at('empty'))).rejects.toThrow('add --allow-empty');
  expect((await seal(at('empty'), { allowEmpty: true })).results).toEqual([]);
});

needing(
  'zip',
  '7z',
  'pdftotext',
)('zips and mails are opened at any depth, and leave nothing readable', async () => {
  const { at, seal, chancery } = await setUp({ allowDiskWorkspace: false });
  const inner = aesZipOf(
    { 'Verträge/contract.pdf': contract('MARKER-AES', 'secret'), 'big.pdf': large('MARKER-BIG') },
    'zip pass',
  );
  const forwarded = await mailOf('b@beta.example', [['contract.pdf', open('MARKER-FORWARDED')]]);
  const mail = await mailOf('Ann <Ann@acme.example>', [
    ['contract.pdf', open('MARKER-1')],
    ['contract.pdf', open('MARKER-2')],
    ['in.zip', inner],
    ['fwd.eml', forwarded],
    ['terms.docx', 'x'],
  ]);
  at.write('in/m.eml', mail);
  at.write(
    'in/old.ZIP',
    zipOf({ 'contract.pdf': open('MARKER-CRYPTO'), scan: open('x'), '__MACOSX/._contract.pdf': 'x' }, 'pässe'),
  );
  at.write('in/plain.zip', zipOf({ 'big.pdf': large('MARKER-PLAIN'), 'text.pdf': open('MARKER-TEXT') }));
  at.write('in/none.eml', await mailOf('a@acme.example', []));
  // Among so many wrong passwords, some pass ZipCrypto's check of one byte.
  const passwords = [...Array.from({ length: 400 }, (_, index) => `wrong ${index}`), 'zip pass', 'pässe', 'secret'];
  const options = { unpack: true, passwords, evidence: at('evidence'), out: at('out') };
  const { results, outcomes, skipped } = await seal(at('in'), options);

  const markers = {
    'm.eml/contract.pdf': 'MARKER-1',
    'm.eml/contract (2).pdf': 'MARKER-2',
    'm.eml/in.zip/Verträge/contract.pdf': 'MARKER-AES',
    'm.eml/in.zip/big.pdf': 'MARKER-BIG',
    'm.eml/fwd.eml/contract.pdf': 'MARKER-FORWARDED',
    'old.ZIP/contract.pdf': 'MARKER-CRYPTO',
    'plain.zip/big.pdf': 'MARKER-PLAIN',
    'plain.zip/text.pdf': 'MARKER-TEXT',
  };
  expect(outcomes).toEqual(Object.fromEntries(Object.keys(markers).map((name) => [name, null])));
  for (const [name, marker] of Object.entries(markers)) expect(textIn(at('out', name))).toBe(marker);
  expect(skipped).toEqual({
    'm.eml/terms.docx': 'It is not a PDF.',
    'none.eml': 'The mail holds no file.',
    'old.ZIP/scan': expect.stringContaining('another extension'),
  });
  expect(results[0].sender).toBe('ann@acme.example');
  const { predicate } = statementOf(JSON.parse(readFileSync(at('evidence/m.eml/in.zip/big.evidence.json'))));
  expect(predicate.inputs[0].containers).toEqual([mail, inner].map((bytes) => ({ digest: { sha256: sha256(bytes) } })));
  expect(filesHolding(at('data'), 'MARKER', 'contract.pdf')).toEqual([]);

  const key = await chancery.keys.export();
  const checked = await verify(at('evidence'), { key, input: at('in'), passwords: passwords.slice(-3) });
  expect(checked.map(({ reason }) => reason)).toEqual(Array(8).fill(null));
});

needing('zip')('a container that cannot be opened fails alone, and no member leads out of a folder', async () => {
  const { at, seal } = await setUp();
  const sound = zipOf({ 'a.pdf': open('A') });
  let deep = sound;
  for (let depth = 1; depth < 5; depth++) deep = await writeZip([['z.zip', deep]]);
  const flipped = await writeZip([['a.pdf', open('FLIP')]], 0);
  flipped.write('FLOP', flipped.indexOf('FLIP'));
  const lying = await writeZip([['a.pdf', Buffer.alloc(2 ** 24)]]);
  for (const [mark, offset] of [
    ['PK\x01\x02', 24],
    ['PK\x03\x04', 22],
  ])
    lying.writeUInt32LE(100, lying.lastIndexOf(mark) + offset);
  const names = await writeZip(
    [
      ['AA/AA/up.pdf', open('UP')],
      ['Betc/abs.pdf', open('ABS')],
    ],
    0,
  );
  const files = {
    'bomb.zip': await writeZip([
      ['a.pdf', open('A')],
      ['b.pdf', Buffer.alloc(80 * 2 ** 20)],
    ]),
    'cut.zip': sound.subarray(0, -30),
    'deep.zip': deep,
    'flipped.zip': flipped,
    'locked.zip': zipOf({ 'a.pdf': open('A') }, 'unknown'),
    'lying.zip': lying,
    'names.zip': Buffer.from(
      names.toString('latin1').replaceAll('AA/AA/', '../../').replaceAll('Betc', '/etc'),
      'latin1',
    ),
  };
  for (const [name, content] of Object.entries(files)) at.write(`in/${name}`, content);
  expect((await seal(at('in'), { unpack: true, out: at('out/deeper') })).outcomes).toEqual({
    'bomb.zip': 'limit_exceeded',
    'cut.zip': 'unreadable',
    'deep.zip/z.zip/z.zip/z.zip/z.zip': 'limit_exceeded',
    'flipped.zip/a.pdf': 'unreadable',
    'locked.zip/a.pdf': 'wrong_password',
    'lying.zip/a.pdf': 'unreadable',
    'names.zip/_/_/up.pdf': null,
    'names.zip/etc/abs.pdf': null,
  });
  expect(filesIn(at('out'))).toEqual(['deeper/names.zip/_/_/up.pdf', 'deeper/names.zip/etc/abs.pdf']);
  const asked = await seal(at('in/locked.zip'), { unpack: true, askPassword: async () => 'unknown' });
  expect(asked.results).toMatchObject([{ errorClass: null }]);
});

needing(OPENPYXL)('a workbook gives passwords, secrets, subjects and corrections, by file or by sender', async () => {
  const at = scratch();
  const chancery = await openIn(at, { secrets: { beta: { file: at.write('beta.txt', 'from a secret') } } });
  at.write('in/acme/contract.pdf', contract('A', '0071'));
  at.write('in/acme/amended/contract.pdf', contract('A2', '0071'));
  at.write('in/acme/stray.pdf', open('S'));
  at.write('in/mail/1.eml', await mailOf('x@sales.beta.example', [['contract.pdf', contract('B', 'from a secret')]]));
  at.write('in/mail/2.eml', await mailOf('x@notbeta.example', [['contract.pdf', contract('C', 'from a secret')]]));
  const pin = [71, '0000'];
  workbook(at('in/suppliers.xlsx'), {
    A: [
      ['Suppliers'],
      ['Supplier', 'File', 'Password', 'Secret', 'ID', 'Subject', 'Supersedes', 'From', 'Old password'],
      ['Acme', 'acme/amended/contract.pdf', pin, null, 'C-1a', null, 'C-1'],
      ['Acme', 'acme/contract.pdf', pin, null, 'C-1', 'C-1; acme', null, null, 'HIDDEN'],
      ['Acme', 'acme/stray.pdf', null, null, 'C-9', null, 'C-8'],
      ['Beta', null, null, 'beta', null, 'beta', null, '@Beta.example'],
      [null, 'mail'],
    ],
  });
  const results = await chancery.seal(at('in/suppliers.xlsx'), { unpack: true, report: at('report.csv') });
  const report = parse(readFileSync(at('report.csv')), { columns: true, bom: true });
  expect(report.map(({ id, Supplier, sender, result }) => [id, Supplier, sender, result])).toEqual([
    ['C-1', 'Acme', '', 'sealed'],
    ['C-9', 'Acme', '', 'validation_failed'],
    ['', 'Beta', 'x@sales.beta.example', 'sealed'],
    ['', '', 'x@notbeta.example', 'wrong_password'],
    ['C-1a', 'Acme', '', 'sealed'],
  ]);
  expect(JSON.stringify([results, report])).not.toMatch(/"0071|HIDDEN/);
  expect(await chancery.jobs.show('C-1')).toMatchObject({ supersededBy: results[4].jobId });
  expect(await all(chancery.jobs.list({ subject: 'acme' }))).toHaveLength(2);
  expect(await all(chancery.jobs.list({ subject: 'beta' }))).toHaveLength(1);
});

test('a file that is rejected again for the same cause is no new job, and says that it failed before', async () => {
  const { at, seal, jobs } = await setUp();
  at.write('in/locked.pdf', contract('A', 'secret'));
  at.write('in/broken.pdf', 'no PDF');
  at.write('in/cut.zip', 'PK\x03\x04');
  const night = async (options) =>
    (await seal(at('in'), { unpack: true, ...options })).results.map(({ errorClass, failedBefore }) => [
      errorClass,
      failedBefore,
    ]);
  expect(await night()).toEqual([
    ['not_pdf', false],
    ['unreadable', false],
    ['wrong_password', false],
  ]);
  expect(await night({ passwords: ['other'] })).toEqual([
    ['not_pdf', true],
    ['unreadable', true],
    ['wrong_password', true],
  ]);
  expect(await jobs()).toHaveLength(3);
  expect((await night({ passwords: ['secret'] }))[2]).toEqual([null, true]);
  expect((await night())[2]).toEqual([null, false]);
  expect(await jobs()).toHaveLength(4);
});

test('two files of one name both get evidence, and an amendment keeps the earlier evidence', async () => {
  const { at, seal, chancery } = await setUp();
  const inputs = ['a', 'b'].map((folder) => ({ file: at.write(`in/${folder}/contract.pdf`, open(folder)) }));
  await seal(inputs, { evidence: at('evidence') });
  const first = readFileSync(at('evidence/a/contract.evidence.json'));
  at.write('in/a/contract.pdf', open('amended'));
  for (const _ of [1, 2]) await seal(inputs, { evidence: at('evidence') });
  const earlier = `a/contract.earlier-${sha256(first).slice(0, 8)}.evidence.json`;
  expect(filesIn(at('evidence'))).toEqual([earlier, 'a/contract.evidence.json', 'b/contract.evidence.json']);
  expect(readFileSync(at('evidence', earlier))).toEqual(first);
  const checked = await verify(at('evidence'), { key: await chancery.keys.export(), input: at('in') });
  expect(checked.map(({ verified }) => verified)).toEqual([true, true, true]);
});

needing('zip')('an HTTP batch unpacks too, and gives the jobs of the command', async () => {
  const { at, seal } = await setUp();
  const zip = zipOf(
    { 'a.pdf': contract('MARKER-A', 'secret'), 'b.pdf': large('MARKER-B'), 'notes.txt': 'x' },
    'secret',
  );
  const admin = await (await serviceIn(at)).as('admin');
  const body = new FormData();
  body.append('batch', JSON.stringify({ unpack: true, documents: { 'm.eml/in.zip/a.pdf': { key: 'C-1' } } }));
  body.append('password', 'secret');
  const files = {
    'm.eml': await mailOf('a@acme.example', [['in.zip', zip]]),
    'locked.zip': zipOf({ 'c.pdf': open('C') }, 'other'),
    'd.pdf': open('D'),
  };
  for (const [name, content] of Object.entries(files)) body.append('file', new Blob([content]), name);
  const made = await admin('POST /v1/batches', body);
  expect(made.body).toMatchObject({
    total: 4,
    skipped: [{ name: 'm.eml/in.zip/notes.txt', reason: 'It is not a PDF.' }],
  });
  await expect.poll(async () => (await admin(`GET /v1/batches/${made.body.id}`)).body.open).toBe(0);
  const { documents } = (await admin(`GET /v1/batches/${made.body.id}/documents`)).body;
  expect(documents.map(({ name, errorClass }) => [name, errorClass])).toEqual([
    ['m.eml/in.zip/a.pdf', null],
    ['m.eml/in.zip/b.pdf', null],
    ['locked.zip', 'wrong_password'],
    ['d.pdf', null],
  ]);
  const { predicate } = statementOf((await admin(`GET /v1/jobs/${documents[0].jobId}/evidence`)).body);
  expect(predicate.inputs[0].containers.map(({ digest }) => digest.sha256)).toEqual([
    sha256(files['m.eml']),
    sha256(zip),
  ]);
  const { results } = await seal(at.write('in/in.zip', zip), { unpack: true, passwords: ['secret'] });
  expect(results[1]).toMatchObject({ jobId: documents[1].jobId, replayed: true });
  expect(filesHolding(at('data'), 'MARKER')).toEqual([]);
});

test('a row can name one member, and the others are passed over unless a row names their container', async () => {
  const { at, seal } = await setUp();
  at.write(
    'in/a.zip',
    await writeZip([
      ['x/lease.pdf', contract('A', 'one')],
      ['other.pdf', open('B')],
    ]),
  );
  const rows = 'file,password,id\na.zip/x/lease.pdf,one,C-1\na.zip/absent.pdf,,C-2';
  const { results, skipped } = await seal(at.write('in/list.csv', rows), { unpack: true });
  expect(results).toMatchObject([
    { id: 'C-1', errorClass: null },
    { id: 'C-2', errorClass: 'unreadable' },
  ]);
  expect(skipped).toEqual({ 'a.zip/other.pdf': 'No row covers it.' });
  expect(
    (await seal(at.write('in/list.csv', `${rows}\na.zip`), { unpack: true })).outcomes['a.zip/other.pdf'],
  ).toBeNull();
});

test('files in memory that have one name are each sealed, with evidence of their own', async () => {
  const { at, seal } = await setUp();
  const inputs = [undefined, undefined, 'C-1', 'C-2'].map((id, index) => ({
    file: 'contract.pdf',
    id,
    bytes: open(`${index}`),
  }));
  const { results } = await seal(inputs, { evidence: at('evidence') });
  expect(results.map(({ inputSha256, errorClass }) => [inputSha256, errorClass])).toEqual(
    inputs.map(({ bytes }) => [sha256(bytes), null]),
  );
  expect(filesIn(at('evidence')).filter((name) => !name.includes('earlier'))).toHaveLength(4);
});

test("a mail never gets another sender's id or subject, and one with two ids fails alone", async () => {
  const { at, seal, chancery } = await setUp();
  const mail = (from, marker) => mailOf(from, [['contract.pdf', open(marker)]]);
  at.write('in/mail/1.eml', await mailOf('x@acme.example', [['fwd.eml', await mail('x@beta.example', 'A')]]));
  at.write('in/mail/2.eml', await mail('x@stranger.example', 'B'));
  at.write('in/mail/3.eml', await mail('x@dune.example', 'C'));
  const rows = `file,from,id,subject
mail,acme.example,,acme
mail,beta.example,B-1,beta
mail,"a@cedar.example, b@cedar.example",,cedar
mail,dune.example,D-1,
,x@dune.example,D-2,`;
  const { results } = await seal(at.write('in/list.csv', rows), { unpack: true });
  expect(results.map(({ id, errorClass }) => [id, errorClass])).toEqual([
    [undefined, null],
    [undefined, null],
    ['D-2', 'validation_failed'],
  ]);
  for (const [subject, count] of Object.entries({ acme: 1, beta: 0, cedar: 0 }))
    expect(await all(chancery.jobs.list({ subject }))).toHaveLength(count);
});

test("a file too many, a misnamed file and an absent one are each their own supplier's affair", async () => {
  const { at, chancery } = await setUp();
  for (const name of ['a/1.pdf', 'a/2.pdf', 'b/contract.dat', 'd/contract.pdf']) at.write(`in/${name}`, open(name));
  const list = at.write('in/list.csv', 'supplier,file,id\nA,a,C-1\nB,b,C-2\nC,c/contract.pdf,C-3\nD,d,C-4');
  await chancery.seal(list, { allowEmpty: true, report: at('report.csv') });
  const report = parse(readFileSync(at('report.csv')), { columns: true, bom: true });
  expect(report.map(({ supplier, id, result }) => [supplier, id, result].join()).sort()).toEqual([
    'A,C-1,validation_failed',
    'A,C-1,validation_failed',
    'B,C-2,skipped',
    'C,C-3,skipped',
    'D,C-4,sealed',
  ]);
});

needing('zip')('each member of a zip may have a password of its own', async () => {
  const { at, seal } = await setUp();
  for (const name of ['one', 'two']) {
    at.write(`${name}.pdf`, open(name));
    execFileSync('zip', ['-q', '-P', name, 'both.zip', `${name}.pdf`], { cwd: at() });
  }
  const { results } = await seal(at('both.zip'), { unpack: true, passwords: ['one', 'two'] });
  expect(results.map(({ errorClass }) => errorClass)).toEqual([null, null]);
});
