import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { diskNeedOf } from '../../src/adapters/database/queue.ts';
import { jobOperations } from '../../src/app/jobs.ts';
import { rotateMaster } from '../../src/app/rotation.ts';
import { attemptUploaded } from '../../src/engine/attempt-job.ts';
import { localCaller, record } from '../../src/engine/caller.ts';
import { getJob } from '../../src/engine/queries/jobs.ts';
import { Upload } from '../../src/engine/upload.ts';
import { auditOperations } from '../../src/features/audit/operations.ts';
import { createLinks } from '../../src/features/delivery/documents.ts';
import { deliveryOperations } from '../../src/features/delivery/operations.ts';
import { Outbox } from '../../src/features/delivery/outbox.ts';
import { listDeliveries } from '../../src/features/delivery/queries.ts';
import { retentionOperations } from '../../src/features/retention/operations.ts';
import { submitUpload } from '../../src/intake/uploads/submit.ts';
import { latch } from '../support/library.ts';
import { mailServer } from '../support/mail.ts';
import { contract } from '../support/pdf.ts';
import { twoProcesses } from './interleaving.ts';

// Each test forces two writes to overlap at the worst moment. An upload's first write declares it, and its second submits it.
// An attempt's writes claim, record the signer's call, commit and close; one that signs a PDF has one more after the claim.

const { signal } = new AbortController();
const PDF = contract('race', '');

const submitting =
  (key, request = {}, terms = {}) =>
  async (context) => {
    const upload = new Upload(context, 'default');
    const submission = { kind: context.kinds.seal, request: { key: [key], ...request }, upload, passwords: [] };
    const inputs = [await upload.take([PDF])];
    return submitUpload(context, localCaller(context), { ...submission, inputs }, terms);
  };
const attempting = (job) => (context) => attemptUploaded(context, job, signal);
const sending = (delivery) => (context) => new Outbox(context, signal).start(delivery);

async function signed(context, key, request = {}) {
  return (await attempting((await submitting(key, request)(context)).job)(context)).job;
}

/** A signed job whose mails wait. */
async function withMails(count, smtp = {}) {
  const post = await mailServer();
  const fleet = await twoProcesses({ smtp: { ...post.smtp, ...smtp }, publicUrl: 'https://school.example' });
  async function mailed(key) {
    const recipients = Array.from({ length: count }, (_, at) => ({
      channel: 'email',
      address: `${at}@home.example`,
      attach: true,
    }));
    const job = await signed(fleet.first, key, { embed: true, recipients });
    return { job, deliveries: await fleet.first.store.read((db) => listDeliveries(db, [job.id])) };
  }
  return { ...fleet, post, mailed, ...(await mailed('a')) };
}

test("another job's writes do not wait, and the log gives positions in the order of the commits", async () => {
  const { first, interleave, ask } = await twoProcesses();
  const { job } = await submitting('a')(first);
  const { early, late, waited } = await interleave(attempting(job), (context) => signed(context, 'b'), 3);
  expect([early.job.state, late.state, waited]).toEqual(['delivered', 'delivered', false]);
  expect(
    ask('select count(*) from (select position + 1 = rank() over (order by sequence) ok from events) e where ok'),
  ).toBe('16');
  expect(await auditOperations(first).verify()).toMatchObject({ verified: true });
});

test('a cursor of events misses none, though one commit waits inside the log', async () => {
  const { first, second, ask } = await twoProcesses();
  const note = (context) => record(context, localCaller(context), { action: 'reconciled' });
  await note(first);
  const [appended, released] = [latch(), latch()];
  const early = first.store.transactAside(async (db) => {
    await sql`select "appendEvents"('default', sha256('x'), '[{"schemaVersion":1,"jobId":"early","body":"{}"}]')`.execute(
      db,
    );
    appended.open();
    await released;
  }, []);
  await appended;
  const late = note(second);
  await expect.poll(() => ask(`select count(*) from pg_locks where not granted and classid = 2`)).not.toBe('0');
  released.open();
  await Promise.all([early, late]);
  expect(ask(`select string_agg(position || "jobId", ' ' order by sequence) from events`)).toBe('0 1early 2');
});

test('one business key gets one job', async () => {
  const { interleave } = await twoProcesses();
  const { early, late } = await interleave(submitting('a'), submitting('a'), 2);
  expect([early.outcome, late.outcome, late.job.id]).toEqual(['accepted', 'replayed', early.job.id]);
});

test('one Idempotency-Key makes one job', async () => {
  const { interleave, ask } = await twoProcesses();
  const terms = { idempotencyKey: 'once' };
  const { late } = await interleave(submitting('a', {}, terms), submitting('b', {}, terms), 2);
  expect([late.message, ask('select count(*) from jobs')]).toEqual([expect.stringContaining('another request'), '1']);
});

test('one of two claims gets the job, and it is signed once', async () => {
  const { first, interleave, ask } = await twoProcesses();
  const { job } = await submitting('a')(first);
  const { early, late } = await interleave(attempting(job), attempting(job));
  expect([early.ran, late.ran, ask('select count(*) from "signerCalls"')]).toEqual([true, false, '1']);
});

test('a rejection that meets a commit is refused', async () => {
  const { first, interleave } = await twoProcesses();
  const { job } = await submitting('a')(first);
  const { early, late } = await interleave(attempting(job), (context) => jobOperations(context).reject(job.id), 3);
  expect([early.job.state, late.message]).toEqual(['delivered', expect.stringContaining('is signed')]);
});

test('a repeated upload gives no password to a job that is being committed', async () => {
  const { first, interleave, ask } = await twoProcesses();
  const { job } = await submitting('a')(first);
  await interleave(attempting(job), submitting('a', { password: { password: 'late' } }), 3);
  expect(ask('select secrets is null from jobs')).toBe('t');
});

test("two claims on one host do not both take the disk's last room", async () => {
  const { first, interleave, ask } = await twoProcesses({
    workerWorkspace: 'disk',
    diskBudget: diskNeedOf(PDF.length),
  });
  first.root.prepare();
  const [a, b] = [await submitting('a')(first), await submitting('b')(first)];
  expect((await interleave(attempting(a.job), attempting(b.job))).waited).toBe(true);
  expect(ask('select max("startedAt") >= min("purgedAt") from attempts')).toBe('t');
});

async function dueForDeletion() {
  const fleet = await twoProcesses();
  await retentionOperations(fleet.first).policies.add({
    name: 'default',
    inputs: 'forever',
    artifacts: '0d',
    events: 'forever',
  });
  return { ...fleet, job: await signed(fleet.first, 'a', { embed: true, subjects: ['Ada'] }) };
}
const sweeping = (context) => retentionOperations(context).run();

test('a deletion that meets a hold deletes nothing', async () => {
  const { job, interleave, ask } = await dueForDeletion();
  await interleave((context) => retentionOperations(context).holds.place(job.id, 'An appeal'), sweeping);
  expect(ask('select deleted from jobs')).toBe('0');
});

test('a hold that meets a deletion says what is gone', async () => {
  const { job, interleave } = await dueForDeletion();
  const { late } = await interleave(sweeping, (context) =>
    retentionOperations(context).holds.place(job.id, 'An appeal'),
  );
  expect(late.warning).toContain('Already deleted: the artifacts');
});

test('a job that is accepted as its subject is put on hold is held', async () => {
  const { interleave } = await dueForDeletion();
  const holding = (context) => retentionOperations(context).holds.placeOnSubject('Ada', 'An appeal');
  const { early, late } = await interleave(submitting('b', { subjects: ['Ada'] }), holding, 2);
  expect(late.map(({ jobId }) => jobId)).toContain(early.job.id);
});

test('a deletion waits for a link that is being made', async () => {
  const { job, interleave, ask } = await dueForDeletion();
  await interleave(
    (context) => createLinks(context, localCaller(context), job, 'https://school.example', {}),
    sweeping,
  );
  expect(ask('select deleted from jobs')).toBe('0');
});

test('two sweeps record each deletion, and its completion, once', async () => {
  const { interleave, ask } = await dueForDeletion();
  await interleave(sweeping, sweeping, 3);
  const actions = `select string_agg(body::json->>'action', ' ' order by sequence) from events where body like '%retentionClass%'`;
  expect(ask(actions)).toBe('deleted deleted deletion_completed');
});

test('the last of two messages that settle together finishes the job', async () => {
  const { first, job, deliveries, interleave } = await withMails(2);
  const { waited } = await interleave(sending(deliveries[0]), sending(deliveries[1]), 2);
  expect([waited, (await first.store.read((db) => getJob(db, job.id))).state]).toEqual([true, 'delivered']);
});

test('a message that is claimed as its job is withdrawn is not sent', async () => {
  const { job, deliveries, post, interleave } = await withMails(1);
  const { early } = await interleave(
    (context) => jobOperations(context).withdraw(job.id, 'Wrong'),
    sending(deliveries[0]),
  );
  expect([early.state, post.mails]).toEqual(['rejected', []]);
});

test('a withdrawal that meets the purge stops the messages that this queues', async () => {
  const { first, interleave, ask } = await withMails(1);
  const { job } = await submitting('b', { embed: true, recipients: [{ channel: 'email', address: 'b@home.example' }] })(
    first,
  );
  await interleave(attempting(job), (context) => jobOperations(context).withdraw(job.id, 'Wrong'), 5);
  expect(ask(`select state, error from deliveries where "jobId" = '${job.id}'`)).toBe('failed|withdrawn');
});

test('two resends of one message make one', async () => {
  const { first, deliveries, interleave, ask } = await withMails(1);
  await sending(deliveries[0])(first);
  const resending = (context) => deliveryOperations(context).resend(deliveries[0].id);
  await interleave(resending, resending);
  expect(ask(`select count(*) from deliveries where purpose = 'resend'`)).toBe('1');
});

test("two processes do not both take the mail server's next turn", async () => {
  const { deliveries, mailed, interleave, ask } = await withMails(1, { rateLimit: 60 });
  const other = await mailed('b');
  await interleave(sending(deliveries[0]), sending(other.deliveries[0]));
  expect(Number(ask('select max("finishedAt") - min("finishedAt") from deliveries'))).toBeGreaterThan(300);
});

test('a rotation does not bring back the key that a deletion is destroying', async () => {
  const { second, interleave, ask } = await dueForDeletion();
  ask('update workers set "aliveUntil" = 0');
  const { late } = await interleave(sweeping, () => rotateMaster(second, localCaller(second)));
  expect([late, ask('select "artifactKey" is null from jobs')]).toEqual([1, 't']);
});

test('a deadlock is run again, and fails neither write', async () => {
  const { first, second, ask } = await twoProcesses();
  ask(`insert into facts values ('a', ''), ('b', '')`);
  const touched = { a: latch(), b: latch() };
  const touch = (db, name) => sql`update facts set value = value || 'x' where name = ${name}`.execute(db);
  const crossing = ({ store }, own, other) =>
    store.write(
      async ({ db }) => {
        await touch(db, own).then(touched[own].open);
        await touched[other].then(() => touch(db, other));
      },
      { locks: [] },
    );
  await Promise.all([crossing(first, 'a', 'b'), crossing(second, 'b', 'a')]);
  expect(ask(`select string_agg(value, ' ') from facts where name in ('a', 'b')`)).toBe('xx xx');
});
