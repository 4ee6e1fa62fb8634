import { spawn } from 'node:child_process';
import { randomBytes, sign } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { PNG } from 'pngjs';
import { expect, onTestFinished, test } from 'vitest';
import { JobError, verifyPdf } from '../../src/index.ts';
import { backEndOf, variablesOf, vaultObjects } from '../support/backend.ts';
import { filesIn, scratch, sha256 } from '../support/folders.ts';
import { openIn, watchedSigner } from '../support/library.ts';
import { enrolment, pagesNamed, single, statementOf, TEMPLATE, textIn } from '../support/packets.ts';
import { contract, makePdf, page, stream } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';
import { protectedCopy, sharedPki, signPdf } from '../support/sign.ts';
import { startVault } from '../support/vault.ts';
import { objections, VALIDATORS } from '../support/verdicts.ts';

const started = sharedPki();
const splitInto = (...pages) => ({
  outputs: [{ name: 'form', split: 'forms', parts: pages.map((range, at) => ({ number: at + 1, pages: range })) }],
});
const claiming = (claim) => (at) => ({
  ...single(at('fees.pdf')),
  expect: undefined,
  outputs: undefined,
  documents: [{ id: 'a', file: at('fees.pdf'), ...claim }],
});

test.each([
  ['another order', { expect: { documents: ['fees', 'agreement', 'forms'] } }, {}, 'another order'],
  ['another count', { expect: { documents: ['agreement', 'fees'] } }, {}, '3 documents, not 2'],
  ['another digest', claiming({ sha256: 'a'.repeat(64) }), {}, 'has the sha256'],
  ['another media type', claiming({ mediaType: 'image/png' }), {}, 'application/pdf, not image/png'],
  ['overlapping parts', splitInto('1-2', '2-3'), {}, 'page 2 is in part 1 and in part 2'],
  ['incomplete parts', splitInto('1', '3'), {}, 'page 2 is in no part'],
  ['a page that is not there', splitInto('1-4'), {}, 'page 4 of a document with 3'],
  [
    'a missing part',
    { outputs: [{ name: 'f', split: 'forms', total: 2, parts: [{ number: 1, pages: '1-' }] }] },
    {},
    'total is 2',
  ],
  ['too many pages', {}, { maxPacketPages: 5 }, 'more than 5 pages'],
  ['too many bytes', {}, { maxPacketSize: 100 }, 'more than 100 bytes'],
  ['an unknown template', { template: 'absent@1' }, {}, 'no template absent@1'],
  ['a missing field', { template: 'northfield@3' }, {}, 'student'],
  ['a missing glyph', { template: 'northfield@3', fields: { student: '学' } }, { fontFolders: [] }, 'U+5B66'],
  [
    'no expectation',
    { expect: undefined },
    { tenants: { default: { require: { expect: true } } } },
    'requires "expect"',
  ],
  [
    'too low a level',
    { signature: { level: 'B-B' } },
    { tenants: { default: { require: { level: 'B-T' } } } },
    'requires the level B-T',
  ],
  [
    'another signer',
    { signature: { signer: 'x' } },
    { tenants: { default: { require: { signer: 'builtin' } } } },
    'requires the signer',
  ],
  ['nothing to supersede', { supersedes: 'absent' }, {}, 'supersedes'],
])('a packet with %s is rejected whole, and keeps its manifest and reason', async (_, changes, settings, reason) => {
  const at = scratch();
  const chancery = await openIn(at, settings);
  await chancery.templates.add(TEMPLATE);
  const packet = enrolment(at, typeof changes === 'function' ? changes(at) : changes);
  const [result] = await chancery.packet(packet, { out: at('out') });
  expect(result).toMatchObject({
    state: 'rejected',
    errorClass: 'validation_failed',
    reason: expect.stringContaining(reason),
  });
  const manifest = packet.documents.map(({ id, file }) => ({ id, sha256: sha256(readFileSync(file)) }));
  expect(await chancery.jobs.show(result.jobId)).toMatchObject({
    manifest,
    reason: result.reason,
    signerCalls: [],
    documentSignerCalls: [],
  });
  expect([filesIn(at('out')), await vaultObjects(at)]).toEqual([[], []]);
});

test('a rejected packet is resubmitted under its key, and a corrected one names what it supersedes', async () => {
  const at = scratch();
  const chancery = await openIn(at);
  const packet = single(at.write('a.pdf', contract()));
  const [locked] = await chancery.packet(packet);
  expect(locked).toMatchObject({ errorClass: 'wrong_password', reason: expect.stringContaining('Document "only"') });
  const [first] = await chancery.packet(packet, { passwords: ['secret'] });
  expect(await chancery.jobs.show(first.jobId)).toMatchObject({ state: 'delivered', previousJobId: locked.jobId });
  const [second] = await chancery.packet({ ...packet, key: 'k2', supersedes: 'k' }, { passwords: ['secret'] });
  expect(statementOf(await chancery.jobs.evidence(second.jobId)).predicate.supersedes).toBe(first.jobId);
});

test('metadata is normalised, so another spelling of a packet is a replay', async () => {
  const at = scratch();
  const chancery = await openIn(at);
  const file = at.write('a.pdf', makePdf());
  await chancery.packet(single(file, { key: ['Zoë', 17], fields: { a: 'é', b: '1' } }));
  const respelled = single(at.write('copy.pdf', makePdf()), {
    key: [' Zoe\u0308 ', '17'],
    fields: { b: 1, a: 'e\u0301' },
  });
  expect(await chancery.packet(respelled)).toMatchObject([{ replayed: true, errorClass: null }]);
});

needing('pdftotext')(
  'an image becomes a page whatever its name, and a large one has its memory reserved first',
  async () => {
    const at = scratch();
    const chancery = await openIn(at);
    const photo = PNG.sync.write(new PNG({ width: 3000, height: 3000 }));
    const documents = [
      { id: 'a', file: at.write('a.png', makePdf()) },
      { id: 'b', file: at.write('b.pdf', photo) },
    ];
    const [result] = await chancery.packet(single('', { documents }));
    expect(result.outputs).toMatchObject([{ name: 'packet.pdf', pages: 2 }]);
    expect((await chancery.jobs.show(result.jobId)).attempts.map(({ errorClass }) => errorClass)).toEqual([
      'memory_raised',
      null,
    ]);
    const cramped = await openIn(scratch(), { memoryBudget: '24MiB' });
    expect(await cramped.packet(single('', { documents }))).toMatchObject([{ errorClass: 'limit_exceeded' }]);
  },
);

needing(...VALIDATORS)('a document larger than the memory budget is signed and encrypted as a stream', async () => {
  const at = scratch();
  const chancery = await openIn(at, { memoryBudget: '25MiB' });
  const objects = { ...page(), 9: stream({}, randomBytes(30 * 2 ** 20)) };
  objects[3].Resources.XObject = { Big: '9 0 R' };
  const packet = single(at.write('big.pdf', makePdf({ objects })), { protect: { password: 'pw' } });
  const [{ outputs }] = await chancery.packet(packet, { out: at('out') });
  expect(outputs[0].size).toBeGreaterThan(30 * 2 ** 20);
  expect(sha256(readFileSync(at('out/packet.pdf')))).toBe(outputs[0].sha256);
  expect(
    await objections(at('out/packet.pdf'), {
      ca: at.write('ca.pem', await chancery.keys.certificate()),
      password: 'pw',
    }),
  ).toEqual([]);
});

needing(...VALIDATORS)(
  "an input's own signature is kept where it can be, and otherwise lost only by leave",
  async () => {
    const [at, pki] = [scratch(), await started()];
    const chancery = await openIn(at, { trustFile: pki.root.file });
    const signed = at.write('signed.pdf', await signPdf(pki, makePdf()));
    await chancery.packet(single(signed), { out: at('out') });
    const ca = at.write('both.pem', pki.root.pem + (await chancery.keys.certificate()));
    expect(await verifyPdf(at('out/packet.pdf'), { trust: ca })).toMatchObject([
      { verified: true, signatures: [{}, {}] },
    ]);

    const merged = single('', { key: 'two', documents: ['a', 'b'].map((id) => ({ id, file: signed })) });
    expect(await chancery.packet(merged)).toMatchObject([
      { errorClass: 'validation_failed', reason: expect.stringContaining('"allow"') },
    ]);
    const [{ jobId }] = await chancery.packet({ ...merged, allow: ['signature'] });
    const [input] = statementOf(await chancery.jobs.evidence(jobId)).predicate.inputs;
    expect(input).toMatchObject({ losses: ['signature'], signatures: [{ intact: true, trusted: true, valid: true }] });

    const certified = at.write('certified.pdf', await signPdf(pki, makePdf(), { certify: 2 }));
    const [spoiling] = await chancery.packet(single(certified, { key: 'three', signature: { appearance: true } }));
    expect(spoiling.reason).toContain('would invalidate');
    expect(await vaultObjects(at)).toHaveLength(2);
  },
);

needing('openssl')("a supplier's signature is checked on the encrypted original, and recorded", async () => {
  const [at, pki] = [scratch(), await started()];
  const chancery = await openIn(at, { trustFile: pki.root.file });
  const file = at.write('a.pdf', await signPdf(pki, protectedCopy(makePdf(), 'secret'), { password: 'secret' }));
  const [{ jobId }] = await chancery.seal(file, { passwords: ['secret'] });
  expect(statementOf(await chancery.jobs.evidence(jobId)).predicate.inputs[0].signatures).toMatchObject([
    { intact: true, valid: true },
  ]);
});

function watchedDocumentSigner({ chain, key }, after = (_call) => {}) {
  const calls = [];
  async function signing(bytes, { idempotencyKey }) {
    const signature = sign('sha256', bytes, key);
    await after(calls.push({ bytes, idempotencyKey }));
    return signature;
  }
  return { chain, calls, sign: signing };
}
const downOnce = (call) => {
  if (call === 1) throw new JobError('unavailable', 'The signer is down.');
};

needing('openssl')('a retry signs the same bytes under the same key, or takes up the stored signature', async () => {
  const [at, pki] = [scratch(), await started()];
  const [documentSigner, signer] = [watchedDocumentSigner(pki.issue(), downOnce), watchedSigner(downOnce)];
  const chancery = await openIn(at, {}, { documentSigner, signer });
  expect(await chancery.packet(single(at.write('a.pdf', makePdf())))).toMatchObject([{ state: 'delivered' }]);
  for (const { calls } of [documentSigner, signer]) expect(calls).toEqual([calls[0], calls[0]]);
  expect(await vaultObjects(at)).toHaveLength(1);
});

const DYING_WORKER = `
  import { sign } from 'node:crypto';
  import { readFileSync, writeFileSync } from 'node:fs';
  import { open } from '${fileURLToPath(new URL('../../dist/index.js', import.meta.url))}';
  const [keyFile, chainFile] = process.argv.slice(2);
  const documentSigner = {
    chain: [readFileSync(chainFile, 'utf8')],
    async sign(bytes) {
      writeFileSync('asked', bytes);
      process.nextTick(() => process.kill(process.pid, 'SIGKILL'));
      return sign('sha256', bytes, readFileSync(keyFile));
    },
  };
  await (await open({ data: 'data', documentSigner })).packet('p.json', { out: 'out' });`;

for (const keyType of ['p256', 'rsa']) {
  needing(...VALIDATORS)(
    `a worker killed once the ${keyType} signer has answered ends with one signature`,
    async () => {
      const [at, pki] = [scratch(), await started()];
      const issued = pki.issue({ keyType });
      const packet = at.write('p.json', JSON.stringify(single(at.write('a.pdf', pagesNamed('A', 2)))));
      const worker = spawn(process.execPath, [at.write('worker.mjs', DYING_WORKER), issued.keyFile, issued.chainFile], {
        cwd: at(),
        env: { ...process.env, ...variablesOf(backEndOf(at)) },
      });
      expect(await once(worker, 'exit')).toEqual([null, 'SIGKILL']);
      expect(filesIn(at('out'))).toEqual([]);

      const documentSigner = watchedDocumentSigner(issued);
      const chancery = await openIn(at, {}, { documentSigner });
      const [{ jobId }] = await chancery.packet(packet, { out: at('out') });
      expect(documentSigner.calls.map(({ bytes }) => bytes)).toEqual([readFileSync(at('asked'))]);
      expect(await objections(at('out/packet.pdf'), { ca: pki.root.file, count: 1 })).toEqual([]);
      const { events, documentSignerCalls } = await chancery.jobs.show(jobId);
      expect(events.filter(({ to }) => to === 'committed')).toHaveLength(1);
      expect(documentSignerCalls.map(({ idempotencyKey }) => idempotencyKey)).toEqual(
        Array(2).fill(documentSigner.calls[0].idempotencyKey),
      );
    },
  );
}

needing(
  ...VALIDATORS,
  'vault',
  'pdftotext',
)('Vault signs a packet through Transit, and serves its passwords from KV', async () => {
  const [at, pki, vault] = [scratch(), await started(), await startVault()];
  onTestFinished(() => vault.stop());
  const issued = pki.issue();
  await vault.call('secret/data/school', { data: { supplier: 'secret', student: 'theirs' } });
  const chancery = await openIn(at, {
    vaultServer: vault.server,
    signers: { school: { type: 'vault', key: await vault.importKey(issued.key), certificateFile: issued.chainFile } },
    secrets: Object.fromEntries(['supplier', 'student'].map((field) => [field, { vault: 'secret/school', field }])),
  });
  const documents = [{ id: 'a', file: at.write('a.pdf', contract()), password: 'supplier' }];
  await chancery.packet(single('', { documents, protect: 'student' }), { out: at('out') });
  expect(await objections(at('out/packet.pdf'), { ca: pki.root.file, password: 'theirs' })).toEqual([]);
  expect(textIn(at('out/packet.pdf'), '-upw', 'theirs')).toBe('MARKER-TEXT');
});

test("a packet that goes into another's folder is warned of, and a replay into its own is not", async () => {
  const at = scratch();
  const chancery = await openIn(at);
  const notices = [];
  const make = (key) =>
    chancery.packet(single(at.write('a.pdf', makePdf()), { key }), {
      out: at('out'),
      onNotice: (text) => notices.push([key, text]),
    });
  for (const key of ['zoe', 'zoe', 'bob']) await make(key);
  expect(notices).toEqual([['bob', expect.stringContaining("not this packet's")]]);
});
