import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { recordOperation } from '../../../src/adapters/database/events.ts';
import { TreeReader } from '../../../src/adapters/database/log.ts';
import { parseCheckpoint } from '../../../src/core/evidence/checkpoint.ts';
import { consistencySpans, inclusionSpans, isConsistent, leafHash, rootOf } from '../../../src/core/evidence/merkle.ts';
import { auditOperations } from '../../../src/features/audit/operations.ts';
import { verify, verifyLog } from '../../../src/index.ts';
import { execute, servers } from '../../support/backend.ts';
import { commandIn } from '../../support/command.ts';
import { scratch } from '../../support/folders.ts';
import { hookServer } from '../../support/hooks.ts';
import { contextIn, exported, openIn } from '../../support/library.ts';
import { textIn } from '../../support/packets.ts';
import { contract } from '../../support/pdf.ts';
import { needing } from '../../support/programs.ts';
import { setUp } from '../delivery/support.ts';

const UNGUARD = ['eventsNeverChange', 'eventsOnlyExpire']
  .map((name) => `drop trigger "${name}"${servers ? ' on events' : ''};`)
  .join('');

/** Five jobs of eight events each, so more than one tile. */
async function logged() {
  const at = scratch();
  const chancery = await openIn(at);
  const seal = (...names) =>
    chancery.seal(names.map((name) => ({ file: at.write(`${name}.pdf`, contract(name)), password: 'secret' })));
  const results = await seal('a', 'b', 'c', 'd', 'e');
  return { at, chancery, seal, results, key: await chancery.keys.export() };
}

test('the database refuses to change or delete an event', async () => {
  const { at, chancery } = await logged();
  for (const statement of [`update events set body = '{}'`, 'delete from events where position = 3'])
    expect(() => execute(at, statement)).toThrow('Events cannot be changed');
  expect(await chancery.audit.verify()).toMatchObject({ verified: true, events: 40, expired: 0 });
});

test.each([
  [
    'a changed event',
    `update events set body = replace(body, '"attempt":0', '"attempt":9') where position = 3`,
    'Event 3 was changed',
  ],
  ['a dropped event', 'delete from events where position = 17', 'Event 17 was dropped'],
  ['the last event dropped', 'delete from events where position = 39', 'Event 39 was dropped'],
  [
    'two events exchanged',
    'update events set position = 41 - position where position in (20, 21)',
    'Event 21 was changed or moved',
  ],
  ['an event given to another job', `update events set "jobId" = 'x' where position = 4`, 'moved to another job'],
  ['the end cut off', 'delete from events where position > 31; delete from tiles where place = 1', 'has 32 events'],
  ['a changed tree', `update tiles set hashes = '${'A'.repeat(43)}=' where level = 1`, 'tree was changed'],
  ['a changed job', `update jobs set "resultSha256" = "inputSha256"`, 'differs from its events'],
  ['a later anchor', `update jobs set "finishedAt" = "finishedAt" + 1`, 'differs from its events'],
  ['a job marked as expired', 'update jobs set deleted = 7', 'The jobs on record'],
  ['a policy', `insert into policies values ('default', 1, 'default', 1, 0, 0, 0, 0)`, 'policies on record'],
  ['a hold', `insert into holds values ('h', 'default', 1, '', '', 0, null, null)`, 'holds on record'],
  ['a layer', `insert into layers values ('default', 1, 'paper', 'inputs', null, 0, null)`, 'layers on record'],
  ['another policy', `update jobs set policy = 'default@1'`, 'differs from its events'],
  ['changed evidence', `update "signerCalls" set statement = statement || ' '`, 'differs from its events'],
  ['a changed checkpoint', `update logs set checkpoint = 'x'`, 'checkpoint was changed'],
])("verify finds %s, made behind the product's back", async (_, statements, reason) => {
  const { at, chancery } = await logged();
  execute(at, UNGUARD + statements);
  expect(await chancery.audit.verify()).toMatchObject({ verified: false, reason: expect.stringContaining(reason) });
});

test('a log that was written anew, with the keys, fails against a checkpoint that had left the machine', async () => {
  const at = scratch();
  const context = await contextIn(at);
  const audit = auditOperations(context);
  const log = (subject) =>
    context.store.write(async (tx) =>
      recordOperation(tx, 'default', { action: 'backed_up', subject }, context.worker.author()),
    );
  await log('true');
  const since = await audit.checkpoint();
  await log('later');
  expect(await audit.verify({ since })).toMatchObject({ verified: true });
  execute(at, `${UNGUARD} delete from events; delete from tiles; delete from logs`);
  await log('forged');
  expect(await audit.verify()).toMatchObject({ verified: true });
  expect((await audit.verify({ since })).reason).toContain('the log was rewritten');
});

test("the stored tree gives the definition's proofs, however its events were grouped", async () => {
  const { store, worker } = await contextIn(scratch());
  for (const count of [1, 30, 1, 32, 33, 926, 1, 1, 1100]) {
    await store.write(async (tx) => {
      for (let index = 0; index < count; index++)
        recordOperation(tx, 'default', { action: 'backed_up', subject: `${count}-${index}` }, worker.author());
    });
    await store.read(async (db) => {
      const rows = await db.selectFrom('events').select('body').orderBy('position').execute();
      const [leaves, tree] = [rows.map(({ body }) => leafHash(body)), new TreeReader(db, 'default')];
      const size = leaves.length;
      const spans = [0, size >> 1, size - 1].flatMap((at) => [
        ...inclusionSpans(at, size),
        ...consistencySpans(at, size),
      ]);
      expect(await tree.head()).toEqual({ size, root: rootOf(leaves) });
      expect(await tree.hashesOf(spans)).toEqual(spans.map((span) => rootOf(leaves.slice(...span))));
    });
  }
});

test('an export verifies offline, as an editor may have saved it, and not once it is altered', async () => {
  const { at, chancery, seal, key } = await logged();
  const since = await chancery.audit.checkpoint();
  const earlier = await exported(chancery.audit);
  await seal('f');
  const lines = (await exported(chancery.audit)).trimEnd().split('\n');
  const check = (given, more = {}) => verifyLog(at.write('log.jsonl', given.join('\n')), { key, ...more });

  expect(await check(lines, { since })).toMatchObject({ verified: true, events: 48 });
  expect(await check([`\ufeff${lines.join('\r\n')}`, '', ''], { since: at.write('old.jsonl', earlier) })).toMatchObject(
    { verified: true },
  );
  expect(await check(lines, { since: `${since.replaceAll('\n', ' \r\n')}\n\n` })).toMatchObject({ verified: true });
  const hidden = JSON.stringify({ expired: leafHash(lines[5]).toString('hex') });
  for (const [altered, reason] of [
    [lines.with(5, lines[5].replace('"attempt":', '"attempt":1')), 'one was changed'],
    [lines.with(5, lines[6]).with(6, lines[5]), 'reordered'],
    [lines.toSpliced(5, 1), 'covers 48 events, and there are 47'],
    [lines.with(5, hidden), 'Event 5 was dropped'],
    [lines.slice(0, -1), 'cut short'],
    [[...lines, lines[0]], 'follows the checkpoint'],
    [[await exported(chancery.audit, 'csv')], 'not as CSV'],
  ])
    expect((await check(altered)).reason).toContain(reason);
  expect((await check([earlier], { since: lines.at(-1) })).reason).toContain('The log has 40 events');
  expect((await check(lines, { key: await (await openIn(scratch())).keys.export() })).reason).toContain('this key');
});

test('the CSV has a row an event, ends with the checkpoint, and holds no formula', async () => {
  const context = await contextIn(scratch());
  const auditAction = { action: 'backed_up', subject: '=1+1' } as const;
  await context.store.write(async (tx) => recordOperation(tx, 'default', auditAction, context.worker.author()));
  const audit = auditOperations(context);
  expect(parse(await exported(audit, 'csv'), { columns: true, bom: true })).toMatchObject([
    { position: '0', action: 'backed_up', subject: "'=1+1" },
    { checkpoint: await audit.checkpoint() },
  ]);
});

test('a receipt verifies with the public key alone, and not with an event changed or left out', async () => {
  const { at, chancery, results, key } = await logged();
  const [receipt, other] = await Promise.all(results.map(({ jobId }) => chancery.jobs.receipt(jobId)));
  const { events } = receipt;
  const check = async (changes) =>
    (await verify(at.write('receipt.json', JSON.stringify({ ...receipt, ...changes })), { key }))[0];
  expect(await check({})).toMatchObject({ verified: true, statement: { predicate: { jobId: receipt.jobId } } });
  for (const [changes, reason] of [
    [
      { events: events.with(0, { ...events[0], event: events[0].event.replace('"time":"2', '"time":"1') }) },
      'not in the log',
    ],
    [{ events: events.toSpliced(2, 1) }, 'transition is missing'],
    [{ events: other.events }, 'of another job'],
    [{ evidence: other.evidence }, 'not that which the events say'],
    [{ evidence: null }, 'not that which the events say'],
  ])
    expect((await check(changes)).reason).toContain(reason);
});

needing('pdftotext', 'qpdf')(
  'the commands export, verify, and draw a certificate of one page that carries its receipt',
  async () => {
    const { at, results, key } = await logged();
    const [{ jobId, resultSha256 }] = results;
    const chancery = commandIn(at);
    at.write('key.pem', key);
    at.write('log.jsonl', (await chancery('audit', 'export')).stdout);
    expect(await chancery('audit', 'verify', 'log.jsonl', '--key', 'key.pem')).toMatchObject({
      status: 0,
      stdout: 'Verified 40 events.\n',
    });

    await chancery('jobs', 'receipt', jobId, '--pdf', 'certificate.pdf');
    const qpdf = (flag) => execFileSync('qpdf', [flag, at('certificate.pdf')], { encoding: 'utf8' });
    expect([qpdf('--show-npages'), textIn(at('certificate.pdf'))]).toEqual([
      '1\n',
      expect.stringContaining(resultSha256),
    ]);
    at.write('receipt.json', qpdf('--show-attachment=receipt.json'));
    expect(JSON.parse(readFileSync(at('receipt.json'), 'utf8')).jobId).toBe(jobId);
    expect((await chancery('verify', 'receipt.json', '--key', 'key.pem')).status).toBe(0);

    execute(at, `${UNGUARD} update events set body = body || ' ' where position = 0`);
    expect(await chancery('audit', 'verify')).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('Event 0 was changed'),
    });
  },
);

test('a webhook carries a checkpoint that covers its job, and the service proves that the log grew from it', async () => {
  const [hook, { api, outcome, events }] = [await hookServer(), await setUp()];
  await api('POST /v1/webhooks', { url: hook.url });
  const { id } = await outcome([]);
  await expect.poll(() => hook.calls).toHaveLength(1);
  const [{ body: since }] = hook.calls;
  const earlier = parseCheckpoint(JSON.parse(since).data.checkpoint);
  expect(earlier.size).toBeGreaterThanOrEqual((await events(id)).filter(({ to }) => to).length);
  await outcome([], { key: 'another' });
  const { checkpoint, proof } = (await api(`GET /v1/audit/checkpoint?since=${earlier.size}`)).body;
  expect(
    isConsistent(
      earlier,
      parseCheckpoint(checkpoint),
      proof.map((hash) => Buffer.from(hash, 'base64')),
    ),
  ).toBe(true);
  expect((await api('POST /v1/audit/verify', { since })).body).toMatchObject({ verified: true });
});
