import { readFileSync, rmSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { commandIn } from '../support/command.ts';
import { filesHolding, filesIn, scratch, sha256 } from '../support/folders.ts';
import { enrolment, pagesNamed, single, statementOf, TEMPLATE, textIn } from '../support/packets.ts';
import { contract, edited, makePdf } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';
import { sharedPki, signPdf } from '../support/sign.ts';
import { objections, qpdfCheck, VALIDATORS } from '../support/verdicts.ts';

const started = sharedPki();
const FILES = ['enrolment.pdf', 'form-1-of-2.pdf', 'form-2-of-2.pdf'];

function setUp(settings = {}) {
  const at = scratch();
  const json = (name, value) => at.write(name, JSON.stringify(value));
  const chancery = commandIn(at, { env: { CHANCERY_CONFIG: json('config.json', settings) } });
  return { at, json, chancery };
}

function signingWith(pki) {
  const { keyFile, chainFile: certificateFile } = pki.issue();
  return {
    signers: { school: { type: 'pem', keyFile, certificateFile } },
    timestampUrl: pki.timestampUrl,
    trustFile: pki.root.file,
  };
}

needing(...VALIDATORS, 'qpdf')(
  'a packet is merged, split, branded and signed under one piece of evidence',
  async () => {
    const { at, json, chancery } = setUp();
    await chancery('templates', 'add', json('template.json', TEMPLATE));
    json(
      'zoe.json',
      enrolment(at, { template: 'northfield@3', fields: { student: 'Zoë Łukasik' }, reference: 'REF-1' }),
    );
    const run = await chancery('packet', 'zoe.json', '--out', 'out', '--evidence', 'evidence', '--json');
    expect(run).toMatchObject({
      status: 0,
      lines: [{ file: 'zoe.json', state: 'delivered', errorClass: null, replayed: false }],
    });
    expect(filesIn(at('out'))).toEqual(FILES);
    expect(statSync(at('out', FILES[0])).mode & 0o777).toBe(0o600);
    expect(textIn(at('out/form-2-of-2.pdf'))).toBe('MARKER-forms-3 Zoë Łukasik 2/2 p1');
    expect(textIn(at('out/enrolment.pdf')).match(/MARKER\S+/g)).toEqual([
      'MARKER-agreement-1',
      'MARKER-agreement-2',
      'MARKER-fees-1',
    ]);

    const ca = at.write('ca.pem', (await chancery('keys', 'certificate')).stdout);
    for (const file of FILES) {
      expect(await objections(at('out', file), { ca })).toEqual([]);
      expect(await qpdfCheck(at('out', file))).toMatchObject({ status: 0 });
    }
    const { subject, predicate } = statementOf(JSON.parse(readFileSync(at('evidence/zoe.evidence.json'))));
    expect(subject).toEqual(FILES.map((name) => ({ name, digest: { sha256: sha256(readFileSync(at('out', name))) } })));
    const [{ digest }] = (await chancery('templates', 'list', '--json')).lines;
    expect(predicate.template).toEqual({ name: 'northfield', version: '3', digest: { sha256: digest } });
    expect(filesHolding(at('data'), 'MARKER-', 'Łukasik', 'student-17', 'enrolment', 'REF-1', '%PDF')).toEqual([]);

    const key = at.write('key.pem', (await chancery('keys', 'export')).stdout);
    const verify = () => chancery('verify', 'evidence', '--key', key, '--file', 'out', '--input', 'zoe.json');
    expect(await verify()).toMatchObject({ status: 0 });
    expect(await chancery('verify', 'out', '--trust', ca)).toMatchObject({
      status: 0,
      stderr: '3 of 3 files verified.\n',
    });
    expect((await chancery('verify', 'evidence', 'out', '--key', key, '--trust', ca)).stderr).toContain('4 of 4');
    at.write(`out/${FILES[1]}`, readFileSync(at('out', FILES[2])));
    expect(await verify()).toMatchObject({ status: 1 });
    const shown = await chancery('jobs', 'show', '["student-17","enrolment-204","v1"]', '--json');
    expect(shown.lines[0].events.map(({ to }) => to).join(' ')).toBe(
      'accepted admitted decrypted rendered validated signed committed purged delivered',
    );
  },
);

test('a replay gives the same bytes without an attempt, and other content under the key is an error', async () => {
  const { at, json, chancery } = setUp();
  json('a.json', enrolment(at));
  const [first] = (await chancery('packet', 'a.json', '--out', 'one', '--json')).lines;
  const [again] = (await chancery('packet', 'a.json', '--out', 'two', '--json')).lines;
  expect(again).toEqual({ ...first, replayed: true });
  for (const file of FILES) expect(readFileSync(at('two', file)).equals(readFileSync(at('one', file)))).toBe(true);
  expect((await chancery('jobs', 'show', 'a.json', '--json')).lines[0].documentSignerCalls).toHaveLength(3);

  json('b.json', enrolment(at, { fields: { other: 'value' } }));
  const conflict = await chancery('packet', 'b.json', '--out', 'three', '--json');
  expect(conflict).toMatchObject({
    status: 1,
    lines: [{ errorClass: 'key_conflict', reason: expect.stringContaining(first.jobId) }],
  });
  expect(filesIn(at('three'))).toEqual([]);
  rmSync(at('fees.pdf'));
  expect((await chancery('packet', 'a.json', '--json')).lines).toMatchObject([{ errorClass: 'unreadable' }]);
  expect((await chancery('jobs', 'list', '--json')).lines).toMatchObject([{ state: 'delivered' }]);
});

test('several packets each get a folder, named after their files or, where those agree, their folders', async () => {
  const { at, json, chancery } = setUp();
  at.write('a.pdf', makePdf());
  const files = ['x/packet.json', 'y/packet.json', 'x/z.json'];
  for (const file of files) json(file, single('../a.pdf', { key: file }));
  expect(await chancery('packet', ...files, '--out', 'out', '--evidence', 'proof')).toMatchObject({ status: 0 });
  expect(filesIn(at('out'))).toEqual(['x/packet.pdf', 'y/packet.pdf', 'z/packet.pdf']);
  expect(filesIn(at('proof'))).toEqual(['x.evidence.json', 'y.evidence.json', 'z.evidence.json']);
});

test.each([
  [{ schemaVersion: 2, novelty: true }, 'schemaVersion: this version of Chancery knows only schema version 1,'],
  [
    {
      documents: [
        { id: 'a', file: 'a.pdf' },
        { id: 7, file: 'b.pdf' },
      ],
    },
    'documents[1].id: expected string',
  ],
  [{ outputs: [{ name: '../up', merge: ['only'] }] }, 'outputs[0].name'],
  [{ outputs: [{ name: 'a', merge: ['other'] }] }, 'outputs[0].merge[0]: no document has this id'],
  [{ feilds: {} }, 'feilds'],
])('the mistake in %j is reported with its path, and nothing is accepted', async (changes, message) => {
  const { json, chancery } = setUp();
  const run = await chancery('packet', json('p.json', single('a.pdf', changes)));
  expect(run).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  expect((await chancery('jobs', 'list')).stdout).toBe('');
});

for (const level of ['B-B', 'B-T', 'B-LT', 'B-LTA']) {
  needing(...VALIDATORS)(`pdfsig and pyHanko accept ${level}, also visible, certifying and encrypted`, async () => {
    const pki = await started();
    const { at, json, chancery } = setUp(signingWith(pki));
    at.write('a.pdf', contract());
    at.write('recipient.txt', 'pässword\n');
    const documents = [{ id: 'a', file: 'a.pdf', password: { password: 'secret' } }];
    json('plain.json', single('', { documents, signature: { level } }));
    const signature = { level, certify: true, appearance: true, reason: 'Enrolment' };
    json('locked.json', single('', { key: 'other', documents, signature, protect: { file: 'recipient.txt' } }));
    expect(await chancery('packet', 'plain.json', 'locked.json', '--out', 'out')).toMatchObject({ status: 0 });

    const ca = pki.root.file;
    expect(await objections(at('out/plain/packet.pdf'), { ca, level })).toEqual([]);
    expect(await objections(at('out/locked/packet.pdf'), { ca, level, password: 'pässword' })).toEqual([]);
    expect(filesHolding(at('out/locked'), 'MARKER')).toEqual([]);
    const { lines } = await chancery(
      'verify',
      'out/locked/packet.pdf',
      '--trust',
      ca,
      '--password-file',
      'recipient.txt',
      '--json',
    );
    expect(lines[0]).toMatchObject({ verified: true });
    expect(lines[0].signatures[0]).toMatchObject({ level, certifies: 2, trusted: true });
  });
}

needing(...VALIDATORS)('verify fails a PDF that is unsigned, changed, or signed by a stranger', async () => {
  const pki = await started();
  const { at, chancery } = setUp();
  const signed = await signPdf(pki, makePdf());
  const verdict = async (pdf, ca = pki.root.file) =>
    (await chancery('verify', at.write('a.pdf', pdf), '--trust', ca)).status;
  expect(await verdict(signed)).toBe(0);
  expect(await verdict(makePdf())).toBe(1);
  expect(await verdict(edited(signed, 'MARKER', 'MARKED'))).toBe(1);
  expect(await verdict(signed, at.write('ours.pem', (await chancery('keys', 'certificate')).stdout))).toBe(1);
});

test('after the signing keys are rotated, old and new evidence and PDFs both verify', async () => {
  const { at, json, chancery } = setUp();
  at.write('a.pdf', pagesNamed('A', 1));
  const make = async (key) => {
    await chancery(
      'packet',
      json(`${key}.json`, single('a.pdf', { key })),
      '--out',
      `out/${key}`,
      '--evidence',
      'proof',
    );
    return statementOf(JSON.parse(readFileSync(at(`proof/${key}.evidence.json`)))).predicate;
  };
  const before = await make('old');
  expect(await chancery('keys', 'rotate', 'signing')).toMatchObject({ status: 0 });
  const after = await make('new');
  expect(after.keyId).not.toBe(before.keyId);
  expect(after.embedded.certificateSha256).not.toBe(before.embedded.certificateSha256);
  const [key, ca] = [
    at.write('k.pem', (await chancery('keys', 'export')).stdout),
    at.write('c.pem', (await chancery('keys', 'certificate')).stdout),
  ];
  expect(await chancery('verify', 'proof', '--key', key, '--file', 'out')).toMatchObject({ status: 0 });
  expect(await chancery('verify', 'out', '--trust', ca)).toMatchObject({
    status: 0,
    stderr: '2 of 2 files verified.\n',
  });
});

test('a signing key that is missing refuses the start, names its setting, and leaves no job', async () => {
  const { at, json, chancery } = setUp({ signers: { school: { type: 'pkcs12', file: 'absent.p12' } } });
  const run = await chancery('packet', json('p.json', single(at.write('a.pdf', makePdf()))));
  expect(run).toMatchObject({ status: 2, stderr: expect.stringContaining('signers.school.file') });
  expect((await chancery('jobs', 'list')).stdout).toBe('');
});

test('a template version never changes, and an overdue review warns', async () => {
  const { at, json, chancery } = setUp({ fontFolders: [] });
  const add = (changes) =>
    chancery('templates', 'add', json('t.json', { ...TEMPLATE, reviewBy: '2020-01-01', ...changes }));
  expect([(await add()).status, (await add()).status]).toEqual([0, 0]);
  expect(await add({ footer: 'other' })).toMatchObject({ status: 1, stderr: expect.stringContaining('new version') });
  expect(await add({ version: 4, footer: '学' })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('U+5B66'),
  });
  expect(await add({ version: 4, reviewBy: '1/2/2027' })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('reviewBy'),
  });
  expect((await chancery('templates', 'list', '--json')).lines).toMatchObject([
    { version: '3', owner: 'Registry', overdue: true },
  ]);
  expect(await chancery('templates', 'preview', 'northfield@3')).toMatchObject({ status: 0 });
  expect(readFileSync(at('preview.pdf'), 'latin1')).toMatch(/^%PDF/);
  json('p.json', single(at.write('a.pdf', makePdf()), { template: 'northfield', fields: { student: 'A' } }));
  expect(await chancery('packet', 'p.json')).toMatchObject({ status: 0, stderr: expect.stringContaining('overdue') });
});

needing(...VALIDATORS)('seal --embed signs the result, replays it, and refuses other signing options', async () => {
  const pki = await started();
  const { at, chancery } = setUp(signingWith(pki));
  at.write('in/locked.pdf', contract());
  at.write('in/misdirected.pdf', edited(makePdf(), /startxref\n\d+/, 'startxref\n7'));
  at.write('in/signed.pdf', await signPdf(pki, makePdf()));
  const seal = (...flags) => chancery('seal', 'in', '--password-file', at.write('pw', 'secret'), '--json', ...flags);
  expect(await seal('--embed', '--out', 'one', '--evidence', 'proof')).toMatchObject({ status: 0 });
  for (const [name, count] of Object.entries({ locked: 1, misdirected: 1, signed: 2 })) {
    expect(await objections(at(`one/${name}.pdf`), { ca: pki.root.file, count })).toEqual([]);
  }
  expect(filesHolding(at('data'), 'MARKER')).toEqual([]);
  const key = at.write('k.pem', (await chancery('keys', 'export')).stdout);
  expect(
    await chancery('verify', 'proof', '--key', key, '--file', 'one', '--input', 'in', '--password-file', 'pw'),
  ).toMatchObject({ status: 0 });

  for (const [out, ...flags] of [['two'], ['three', '--exec', 'true', '--rerun-exec']]) {
    expect(await seal('--embed', '--out', out, ...flags)).toMatchObject({ status: 0 });
    expect(readFileSync(at(out, 'locked.pdf')).equals(readFileSync(at('one/locked.pdf')))).toBe(true);
  }
  for (const flags of [[], ['--embed', '--level', 'B-T']]) {
    expect((await seal(...flags)).lines.map(({ errorClass }) => errorClass)).toEqual(Array(3).fill('key_conflict'));
  }
});
