import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { filesHolding, filesIn, scratch } from '../support/folders.ts';
import { field, formPdf } from '../support/forms.ts';
import { all, openIn, watchedSigner } from '../support/library.ts';
import { mailServer } from '../support/mail.ts';
import { pagesNamed, textIn } from '../support/packets.ts';
import { contract } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';
import { form, serviceIn } from '../support/service.ts';
import { OPENPYXL, workbook } from '../support/workbook.ts';

const LETTER = '# Offer\n\nDear {Student name},\n\n{#Bursary}You get {Bursary}.{/Bursary}\n';
const FORM = formPdf([[field('pupil'), field('year_group')]]);
const OFFER = {
  schemaVersion: 1,
  key: ['{Student ID}', 'offer', 1],
  subjects: ['{Student ID}'],
  documents: [
    { id: 'offer', letter: 'offer.md' },
    { id: 'form', file: 'form.pdf', fields: { pupil: '{Student name}' } },
  ],
};
const MAILED = {
  recipients: [
    { channel: 'email', address: '{Parent email}', subject: 'An offer for {Student name}', attach: true },
    { channel: 'email', address: '{Second email}', name: '{Second name}', required: false, attach: true },
  ],
};
const HEADER = 'Student ID,Student name,Parent email,Second email,Second name,Year group,Bursary,Allergies';
const ANN = '007,Ann Lee,lee@home.example,,,7,900.50,Peanuts';
const BO = '008,Bo {Year group} *Wu*,wu@home.example,gran@home.example,,8,,';
const csv = (...lines) => lines.join('\n');

async function setUp(settings = {}) {
  const at = scratch();
  at.write('offer.md', LETTER);
  at.write('form.pdf', FORM);
  const signer = watchedSigner();
  const chancery = await openIn(at, settings, { signer });
  const run = (rows, changes = {}, options = {}) =>
    chancery.packet(at.write('offer.json', JSON.stringify({ ...OFFER, ...changes })), {
      rows: Buffer.from(rows),
      ...options,
    });
  const jobs = () => all(chancery.jobs.list());
  return { at, chancery, signer, run, jobs };
}
const outcomes = (results) =>
  results.map(({ rows, reason, replayed }) => [rows.join(), reason ?? (replayed ? 'replayed' : 'ok')]);

needing('pdftotext')('each row becomes a letter, a filled form and a mail, and a cell is only ever text', async () => {
  const post = await mailServer();
  const { at, run, chancery } = await setUp({ smtp: post.smtp });
  await chancery.templates.add({
    name: 'school',
    version: 1,
    owner: 'Office',
    reviewBy: '2999-01-01',
    footer: 'For {student id}',
  });
  const results = await run(
    csv(HEADER, ANN, BO),
    { ...MAILED, template: 'school' },
    { out: at('out'), evidence: at('evidence') },
  );
  expect(results).toMatchObject([
    { file: 'row 2', state: 'delivered' },
    { file: 'row 3', state: 'delivered' },
  ]);
  expect(results.flatMap(({ warnings = [] }) => warnings)).toEqual([]);
  expect(filesIn(at('evidence'))).toEqual(['007-offer-1.evidence.json', '008-offer-1.evidence.json']);
  expect(textIn(at('out/007-offer-1/packet.pdf'))).toBe(
    'Offer Dear Ann Lee, You get 900.50. For 007 Ann Lee 7 For 007',
  );
  expect(textIn(at('out/008-offer-1/packet.pdf'))).toBe(
    'Offer Dear Bo {Year group} *Wu*, For 008 Bo {Year group} *Wu* 8 For 008',
  );
  const subjects = Object.fromEntries(post.mails.map(({ recipients, subject }) => [recipients[0], subject]));
  expect(subjects).toEqual({
    'lee@home.example': 'An offer for Ann Lee',
    'wu@home.example': 'An offer for Bo {Year group} *Wu*',
    'gran@home.example': expect.any(String),
  });
  expect(await all(chancery.batches.list())).toMatchObject([{ total: 2, delivered: 2 }]);
});

needing(OPENPYXL)(
  'another format, spelling or order of the sheet, or another unused column, gives the same jobs',
  async () => {
    const { at, run, jobs } = await setUp();
    const ids = (results) => results.map(({ jobId }) => jobId);
    const first = await run(csv(HEADER, ANN));
    const rows = [
      ['Offers'],
      ['BURSARY', 'student_id', ' Student\nName ', 'YearGroup', 'Notes'],
      [[900.5, '0.00'], [7, '000'], 'Ann Lee ', 7, '#N/A'],
    ];
    expect(ids(await run(workbook(at('a.xlsx'), { A: rows })))).toEqual(ids(first));
    expect(ids(await run(csv(HEADER, ANN.replace('Peanuts', 'None')).replaceAll(',', ';')))).toEqual(ids(first));
    expect(await jobs()).toHaveLength(1);
    expect(await run(csv(HEADER, ANN.replace('900.50', '900.5')))).toMatchObject([{ errorClass: 'key_conflict' }]);
  },
);

needing('pdftotext')('rows with one key are the list "rows" of one packet, and must agree outside it', async () => {
  const { at, run, chancery } = await setUp();
  at.write('fees.md', 'Dear {Parent}\n\n| Pupil | Fee |\n| --- | --- |\n| {#rows}{Pupil} | {Fee}{/rows} |\n');
  const packet = {
    key: '{Family}',
    subjects: ['{#rows}{Pupil}{/rows}'],
    documents: [{ id: 'fees', letter: 'fees.md' }],
  };
  const sheet = csv(
    'Family,Parent,Pupil,Fee',
    'F1,Lee,Ann,10',
    'F2,Wu,Bo,20',
    'F1,Lee,Cy,30',
    'F2,Woo,Di,40',
    'F3,Ng,Ed,50',
    'F3,Ng,Flo,',
  );
  expect(outcomes(await run(sheet, packet, { out: at('out') }))).toEqual([
    ['2,4', 'ok'],
    ['3,5', expect.stringContaining('Rows 3 and 5 have the same key, and differ in column "Parent"')],
    ['6,7', 'Row 7, column "Fee" is empty, and the letter "fees" needs it.'],
  ]);
  expect(textIn(at('out/F1/packet.pdf'), '-layout')).toBe('Dear Lee Pupil Fee Ann 10 Cy 30');
  expect(await all(chancery.jobs.list({ subject: 'Cy' }))).toHaveLength(1);
});

test('a bad row is named with its column, the others go on, and a second run does only what is new', async () => {
  const post = await mailServer();
  const { at, run, jobs } = await setUp({ smtp: post.smtp });
  const bad = [
    ',No Id,a@home.example,,,7,,',
    '3,,a@home.example,,,7,,',
    '4,Di,not an address,,,7,,',
    '5,Ed,a@home.example,also wrong,,7,,',
    '6,Flo,a@home.example,,,7,#REF!,',
    '7,Lee, Gus,a@home.example,,,7,,nuts',
    '1.23457E+11,Hal,a@home.example,,,7,,',
    '9,Ivy \u{10FFFD},a@home.example,,,7,,',
  ];
  const report = at('report.csv');
  expect(outcomes(await run(csv(HEADER, ANN, '', ...bad), MAILED, { report }))).toEqual([
    ['2', 'ok'],
    ['4', 'Row 4, column "Student ID" is empty, and "key" needs it.'],
    ['5', 'Row 5, column "Student name" is empty, and "subject" needs it.'],
    ['6', 'Row 6, column "Parent email": expected one email address.'],
    ['7', 'Row 7, column "Second email": expected one email address.'],
    ['8', 'Row 8, column "Bursary" holds an error. Mend its formula, or a cell that it reads.'],
    ['9', 'Row 9 has more cells than the header. Put a cell that holds "," in quotes.'],
    ['10', expect.stringContaining('Row 10, column "Student ID" holds a number that has lost its last digits')],
    ['11', expect.stringMatching(/^Row 11, column "Student name": .*U\+10FFFD/)],
  ]);
  const lines = readFileSync(report, 'utf8').split('\r\n');
  expect(lines[0]).toBe(`\ufeff${HEADER},,Chancery result,Chancery reason,Chancery job`);
  expect(lines[1]).toMatch(new RegExp(`^${ANN},,signed,,[\\da-f-]{36}$`));
  expect(lines[4]).toBe(
    '4,Di,not an address,,,7,,,,validation_failed,"Row 6, column ""Parent email"": expected one email address.",',
  );

  const mended = csv(HEADER, ANN, '4,Di,di@home.example,,,7,,', '9,Ivy,ivy@home.example,,,7,,');
  expect(outcomes(await run(mended, MAILED))).toEqual([
    ['2', 'replayed'],
    ['3', 'ok'],
    ['4', 'ok'],
  ]);
  expect(post.mails.map(({ recipients }) => recipients[0]).sort()).toEqual([
    'di@home.example',
    'ivy@home.example',
    'lee@home.example',
  ]);
  expect((await jobs()).filter(({ state }) => state === 'delivered')).toHaveLength(3);
});

test.each([
  [{ reference: '{Studnet name}' }, 'reference: No column is named "Studnet name". Did you mean "Student name"?'],
  [{ reference: '{#Bursary}x' }, '{#Bursary} is not closed'],
  [{ recipient: [] }, 'Unrecognized key: "recipient"'],
  [{ flatten: 'maybe' }, 'flatten: expected boolean'],
  [{ outputs: [{ name: '{Student ID}', merge: ['ofer'] }] }, 'no document has this id'],
  [{ template: 'none' }, 'There is no template none'],
  [{ retention: 'none' }, 'none'],
  [MAILED, 'no mail server is set'],
  [{ protect: { password: 'a{secret}b' } }, /protect.password: expected a column in its braces\. Write/],
  [{ documents: [{ id: 'a', file: 'absent.pdf' }] }, 'Document "a": The file does not exist'],
  [
    { documents: [{ id: 'a', letter: 'typo.md' }] },
    'Document "a": No column is named "Burssary". Did you mean "Bursary"?',
  ],
  [
    { documents: [{ id: 'a', file: 'form.pdf', fields: { pupl: '{Student name}' } }] },
    'no form field "pupl". Did you mean "pupil"?',
  ],
])('a mistake in the JSON accepts nothing (%#)', async (changes, message) => {
  const { at, run, jobs } = await setUp();
  at.write('typo.md', '{Burssary}');
  await expect(run(csv(HEADER, ANN, BO), changes)).rejects.toThrow(message);
  expect(await jobs()).toEqual([]);
});

test('only a column that is used may not have a twin', async () => {
  const { run } = await setUp();
  expect(outcomes(await run(csv(`${HEADER},allergies`, ANN)))).toEqual([['2', 'ok']]);
  await expect(run(csv(`${HEADER},student NAME`, ANN))).rejects.toThrow('columns 2 and 9 are both "Student name"');
});

needing('pdftotext')('a cell chooses a file and gives its password, and leads out of no folder', async () => {
  const { at, run } = await setUp();
  at.write('scans/7/a.pdf', contract('MARKER-A', 'pin 1'));
  at.write('secret.pdf', pagesNamed('MARKER', 1));
  symlinkSync(at('secret.pdf'), at('scans/link.pdf'));
  const documents = [{ id: 'scan', file: 'scans/{File}', password: { password: '{PIN}' }, pages: '{Pages}' }];
  const rows = ['7\\a.pdf,pin 1', '../secret.pdf,', 'link.pdf,', 'b.pdf,', '7/a.pdf,pin 2'].map(
    (cells, id) => `${id},${cells},1`,
  );
  const options = { out: at('out'), report: at('report.csv') };
  const results = await run(csv('ID,File,PIN,Pages', ...rows), { key: '../{ID}', subjects: [], documents }, options);
  expect(outcomes(results)).toEqual([
    ['2', 'ok'],
    ['3', expect.stringContaining('Row 3, column "File" leads out of the folder scans/')],
    ['4', expect.stringContaining('Row 4, column "File" leads out of the folder scans/')],
    ['5', 'Row 5, column "File": Document "scan": The file does not exist. Check its name.'],
    ['6', expect.stringContaining('Row 6, columns "File" and "PIN"')],
  ]);
  const [exported] = filesIn(at('out'));
  expect(exported).toMatch(/^_\._0-[\da-f]{8}\/packet.pdf$/);
  expect(textIn(at('out', exported))).toBe('MARKER-A');
  expect(readFileSync(at('report.csv'), 'utf8')).not.toMatch(/pin \d/);
  const absolute = await run(csv('ID,File', '9,/etc/hostname'), {
    key: '{ID}',
    subjects: [],
    documents: [{ id: 'a', file: '{File}' }],
  });
  expect(absolute[0].reason).toContain('leads out of the folder of the packet');
});

needing('pdftotext')(
  'a dry run finds what a run would, writes previews, and signs, stores and sends nothing',
  async () => {
    const post = await mailServer();
    const { at, run, jobs, signer, chancery } = await setUp({ smtp: post.smtp });
    await run(csv(HEADER, ANN, '1,Cy,cy@home.example,,,7,,'), MAILED);
    const state = async () => [
      await jobs(),
      await all(chancery.batches.list()),
      signer.calls.length,
      post.mails.length,
      filesIn(at('data/vault')),
    ];
    const before = await state();
    const sheet = csv(
      HEADER,
      ANN,
      BO,
      '1,Cyrus,cy@home.example,,,7,,',
      '2,Di,di@,,,7,,',
      '3,\u{10FFFD},e@home.example,,,7,,',
    );
    const checked = await run(sheet, MAILED, { dryRun: true, out: at('preview') });
    expect(checked).toMatchObject([
      { errorClass: null, replayed: true, recipients: [] },
      {
        errorClass: null,
        replayed: false,
        recipients: ['wu@home.example', 'gran@home.example'],
        previews: [at('preview/008-offer-1.preview.pdf')],
      },
      { errorClass: 'key_conflict' },
      { errorClass: 'validation_failed', previews: [] },
      { errorClass: 'validation_failed', previews: [] },
    ]);
    expect(await state()).toEqual(before);
    expect(textIn(checked[1].previews[0], '-raw').replaceAll(' ', '')).toMatch(/DearBo.*PREVIEW/);
    expect(readFileSync(checked[1].previews[0]).includes('ByteRange')).toBe(false);
    expect(outcomes(await run(sheet, MAILED))).toEqual(outcomes(checked));
  },
);

test("erasing a row's job leaves nothing of it, and its neighbour whole", async () => {
  const { at, run, chancery } = await setUp();
  const [ann, bo] = await run(csv(HEADER, ANN, BO), {}, { out: at('out') });
  expect(filesHolding(at('data'), 'Ann Lee', 'Peanuts', '007-offer')).toEqual([]);
  await chancery.retention.erase({ subject: '007' });
  expect(readdirSync(at('out'))).toEqual(['008-offer-1']);
  expect(JSON.stringify(await chancery.jobs.show(ann.jobId))).not.toMatch(/007-offer|"007"|Ann/);
  expect(await run(csv(HEADER, BO), {}, { out: at('again') })).toMatchObject([{ jobId: bo.jobId, errorClass: null }]);
  expect(existsSync(at('again/008-offer-1/packet.pdf'))).toBe(true);
});

const upload = (rows, changes = {}, more = {}) =>
  form({ packet: { ...OFFER, ...changes }, rows: Buffer.from(rows), offer: Buffer.from(LETTER), form: FORM, ...more });

test('over HTTP a roster is one batch of the same jobs, and each job has its own copies', async () => {
  const { at, run, chancery } = await setUp();
  const [ann] = await run(csv(HEADER, ANN));
  const admin = await (await serviceIn(at, { signer: undefined })).as('admin');
  const sheet = csv(HEADER, ANN, BO, '9,,,,,7,,', '10,Cy,,,,7,,');
  const { status, body } = await admin('POST /v1/rosters', upload(sheet), { 'idempotency-key': 'a' });
  expect([status, body]).toMatchObject([
    202,
    {
      batch: { total: 3 },
      packets: [
        { rows: [2], name: '007-offer-1', jobId: ann.jobId, replayed: true },
        { rows: [3], errorClass: null, replayed: false },
        { rows: [4], jobId: null, reason: 'Row 4, column "Student name" is empty, and the letter "offer" needs it.' },
        { rows: [5], errorClass: null },
      ],
    },
  ]);
  const [bo, cy] = [body.packets[1].jobId, body.packets[3].jobId];
  for (const id of [bo, cy]) expect(await admin.settled(id)).toMatchObject({ state: 'delivered' });
  const again = await admin('POST /v1/rosters', upload(sheet), { 'idempotency-key': 'a' });
  expect([again.status, again.body.batch.id]).toEqual([200, body.batch.id]);

  await chancery.retention.erase({ subject: '008' });
  const { documents } = (await admin(`GET /v1/batches/${body.batch.id}/documents`)).body;
  expect(documents.map(({ name }) => name)).toEqual(['007-offer-1', '', '10-offer-1']);
  expect(filesHolding(at('data'), 'Peanuts', 'Student name')).toEqual([]);
  // Two results, and the two documents of the one uploaded job that was not erased.
  const objects = () => filesIn(at('data/vault')).filter((name) => !name.startsWith('chancery-vault'));
  await expect.poll(() => chancery.reconcile().then(objects), { interval: 200 }).toHaveLength(4);
});

needing('pdftotext')('over HTTP rows choose among the parts, and a dry run and a preview store nothing', async () => {
  const at = scratch();
  const admin = await (await serviceIn(at)).as('admin');
  const documents = [OFFER.documents[0], { id: 'scan', file: 'scans/{Student ID}.pdf' }];
  const body = upload(csv(HEADER, ANN, BO), { documents }, { 'scans/007.pdf': pagesNamed('SCAN', 1) });
  expect((await admin('POST /v1/rosters?dryRun=true', body)).body).toMatchObject({
    batch: null,
    packets: [
      { errorClass: null },
      { reason: 'Row 3, column "Student ID": Document "scan": The form has no file part named "scans/008.pdf".' },
    ],
  });
  const preview = await admin('POST /v1/rosters/previews?row=2', body);
  expect(textIn(at.write('preview.pdf', preview.bytes), '-raw')).toMatch(/Dear Ann Lee.*SCAN-1/);
  expect((await admin('POST /v1/rosters/previews?row=3', body)).status).toBe(422);
  expect((await admin('POST /v1/rosters', upload(csv(HEADER, ANN), { reference: '{None}' }))).status).toBe(400);
  expect(
    (await admin('POST /v1/rosters', upload(csv(HEADER, ANN), { protect: { env: 'PIN_{Student ID}' } }))).status,
  ).toBe(422);
  expect((await admin('GET /v1/jobs')).body.jobs).toEqual([]);
});

test("a cell reaches no other pupil's folder, by command or over HTTP, nor one of two parts of one name", async () => {
  const { at, run } = await setUp();
  at.write('pupils/2/a.pdf', FORM);
  const packet = { key: '{ID}', subjects: [], documents: [{ id: 'a', file: 'pupils/{ID}/{File}' }] };
  const sheet = csv('ID,File', '1,../2/a.pdf', '2,a.pdf');
  const leadsOut = { reason: expect.stringContaining('leads out of the folder') };
  expect(await run(sheet, packet)).toMatchObject([leadsOut, { errorClass: null }]);

  const admin = await (await serviceIn(scratch())).as('admin');
  const body = upload(sheet, packet, { 'pupils/2/a.pdf': FORM });
  body.append('pupils/2/a.pdf', new Blob([pagesNamed('OTHER', 1)]), 'a.pdf');
  expect((await admin('POST /v1/rosters', body)).body.packets).toMatchObject([
    leadsOut,
    { reason: expect.stringContaining('several files named "pupils/2/a.pdf"') },
  ]);
});

test('a report that is run as the roster gives the same packets', async () => {
  const { at, run } = await setUp();
  await run(csv(HEADER, ANN.replace('900.50', '-900.50')), {}, { report: at('report.csv') });
  expect(outcomes(await run(readFileSync(at('report.csv'))))).toEqual([['2', 'replayed']]);
});

test('many rows of one key are refused together, and named briefly', async () => {
  const { run } = await setUp();
  const [{ file, reason, rows }] = await run(csv(HEADER, ...Array(1001).fill(ANN)));
  expect([file, reason, rows.length]).toEqual([
    'rows 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 and 991 more',
    'More than 1000 rows have this key. Check "key".',
    1001,
  ]);
});

test('a small request cannot grow without bound in memory or in the vault', async () => {
  const admin = await (await serviceIn(scratch(), { settings: { maxUploadSize: '1MiB' } })).as('admin');
  const post = async (count, name, changes, parts) => {
    const sheet = csv('Student ID,Student name,Bursary', ...Array.from({ length: count }, (_, id) => `${id},${name},`));
    return (await admin('POST /v1/rosters', upload(sheet, changes, parts))).body.detail;
  };
  const fields = (count) => Object.fromEntries(Array.from({ length: count }, (_, at) => [`f${at}`, '{Student name}']));
  expect(await post(1, 'Ann', { fields: fields(3000) })).toContain('more than 64,000 characters');
  expect(
    await post(14, 'a'.repeat(10_000), { fields: fields(1000), documents: [{ id: 'form', file: 'a.pdf' }] }),
  ).toContain('128 million characters');
  expect(await post(30, 'Ann', {}, { offer: Buffer.from('Dear all. '.repeat(4000)) })).toContain('1,048,576 bytes');
  expect((await admin('GET /v1/jobs')).body.jobs).toEqual([]);
});

test('a dry run passes a signed PDF that the run would leave as it is, and no other', async () => {
  const { at, run } = await setUp();
  await run(csv(HEADER, ANN), { documents: [OFFER.documents[0]] }, { out: at('first') });
  const documents = [{ id: 'a', file: 'first/007-offer-1/packet.pdf' }];
  const both = async (changes) => {
    const packet = { key: '{Student ID}', documents, ...changes };
    const results = [await run(csv(HEADER, BO), packet, { dryRun: true }), await run(csv(HEADER, BO), packet)];
    return results.map(([{ reason, warnings = [] }]) => reason ?? warnings);
  };
  const refused = expect.stringContaining('has a signature of its own');
  expect(await both({ protect: { password: 'long enough 1' } })).toEqual([refused, refused]);
  expect(await both({})).toEqual([[], []]);
});

test('over HTTP a dry run can use one part twice, and a changed row is a conflict', async () => {
  const admin = await (await serviceIn(scratch())).as('admin');
  const documents = ['one', 'two'].map((id) => ({ id, letter: 'a.md' }));
  const post = async (query, row) => {
    const body = upload(csv(HEADER, row), { documents }, { 'a.md': Buffer.from(LETTER) });
    return (await admin(`POST /v1/rosters${query}`, body)).body.packets;
  };
  expect(await post('?dryRun=true', ANN)).toMatchObject([{ errorClass: null }]);
  await admin.settled((await post('', ANN))[0].jobId);
  for (const query of ['?dryRun=true', ''])
    expect(await post(query, ANN.replace('Lee', 'Li'))).toMatchObject([{ errorClass: 'key_conflict' }]);
});

needing(OPENPYXL)('a warning names a used column whose cells are merged across rows', async () => {
  const { at, run } = await setUp();
  const rows = [
    ['Offers'],
    [],
    ['Student ID', 'Student name', 'Bursary', 'Notes'],
    [1, 'Ann', 900, 'Twins'],
    [2, 'Bo'],
  ];
  const notices = [];
  const sheet = workbook(at('a.xlsx'), { A: rows }, { merged: ['A1:D2', 'C4:C5', 'D4:D5'] });
  await run(sheet, {}, { dryRun: true, onNotice: (notice) => notices.push(notice) });
  expect(notices).toEqual([expect.stringContaining('Column "Bursary" has cells that are merged across rows')]);
});

test('a rejection that names a form field does not end the run if two unused columns have that name', async () => {
  const { at, run } = await setUp();
  at.write('short.pdf', formPdf([[field('code', { MaxLen: 2 })]]));
  const documents = [{ id: 'a', file: 'short.pdf', fields: { code: 'too long' } }];
  expect(await run(csv('Student ID,Code,code', '1,a,b'), { documents })).toMatchObject([
    { reason: expect.stringContaining('It takes 2 characters') },
  ]);
});

test('a dry run refuses a visible signature where the run does', async () => {
  const { run } = await setUp();
  const sheet = csv(`${HEADER},Page,Reason`, `${ANN},9,Offer`, `${BO},1,\u{10FFFD}`, '9,Cy,,,,7,,,1,Offer');
  const signature = { appearance: { page: '{Page}' }, reason: '{Reason}' };
  const checked = await run(sheet, { signature }, { dryRun: true });
  expect(checked.map(({ errorClass }) => errorClass)).toEqual(['validation_failed', 'validation_failed', null]);
  expect(outcomes(await run(sheet, { signature }))).toEqual(outcomes(checked));
});

needing('pdftotext')('no packet that lists its rows goes out without one of them', async () => {
  const { at, run } = await setUp();
  at.write('fees.md', '{#rows}{Pupil} {#Bursary}gets {Bursary} {/Bursary}{/rows}');
  const key = (version) => ['{Family}', version];
  const packet = {
    key: key('{Version}'),
    supersedes: key('{Replaces}'),
    subjects: [],
    documents: [{ id: 'a', letter: 'fees.md' }],
  };
  const lines = [
    'Family,Version,Replaces,Pupil,Bursary',
    'F1,1,,Ann,£0.00',
    ',1,,Bo,£5.00',
    'F2,1,,Cy,N',
    'Total,,,,£5.00',
  ];
  expect(outcomes(await run(csv(...lines), packet))).toEqual([
    ['2', 'Row 3 has no key, and may belong here. Mend it, or delete it.'],
    ['3', 'Row 3, column "Family" is empty, and "key" needs it.'],
    ['4', 'ok'],
  ]);

  const mended = csv(...lines).replace('\n,1', '\nF1,1');
  expect(outcomes(await run(mended, packet, { out: at('out') }))).toEqual([
    ['2,3', 'ok'],
    ['4', 'replayed'],
  ]);
  expect(textIn(at('out/F1-1/packet.pdf'))).toBe('Ann Bo gets £5.00');

  const halfCorrected = await run(csv(lines[0], 'F1,2,1,Anne,', 'F1,1,,Bo,£5.00'), packet);
  expect(halfCorrected.map(({ reason }) => reason)).toEqual(
    Array(2).fill(expect.stringContaining('row 2 would replace that of row 3')),
  );
});
