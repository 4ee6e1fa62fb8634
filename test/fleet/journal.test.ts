import { deflateRawSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { setFact } from '../../src/adapters/database/facts.ts';
import { appendEvents } from '../../src/adapters/database/log.ts';
import { ADAPTERS } from '../../src/adapters/open.ts';
import { jobOperations } from '../../src/app/jobs.ts';
import { encrypt } from '../../src/core/encryption.ts';
import { JobError } from '../../src/core/errors.ts';
import { localCaller, recordAs } from '../../src/engine/caller.ts';
import { auditOperations } from '../../src/features/audit/operations.ts';
import { unlessLogged } from '../../src/features/backup/entries.ts';
import { backupOperations } from '../../src/features/backup/operations.ts';
import { liveBackups } from '../../src/features/backup/queries.ts';
import { retentionOperations } from '../../src/features/retention/operations.ts';
import { seal } from '../../src/intake/seal.ts';
import { bareCopyOf, entriesIn, place } from '../features/backup/support.ts';
import { backEndOf, vaultObjects } from '../support/backend.ts';
import { all, contextIn, latch, openIn } from '../support/library.ts';
import { contract } from '../support/pdf.ts';
import { psql } from '../support/servers.js';

/** An installation with a backup. `journal.before` runs ahead of each write to its journal. */
async function backedUp() {
  const [at, journal] = [place(), { before: () => {} }];
  async function openBlobs(config, name) {
    const blobs = await ADAPTERS.openBlobs(config, name);
    const put = async (...given) => Promise.resolve(journal.before()).then(() => blobs.put(...given));
    return name === 'journal' ? { ...blobs, put } : blobs;
  }
  const context = await contextIn(at, { settings: { ...at.settings, lease: '1h' }, openBlobs });
  await backupOperations(context).create(at('backup'));
  const ask = (query) => psql(backEndOf(at).databaseUrl, query);
  const note = (subject, options = {}) =>
    context.store.write(
      async (tx) => recordAs(context, tx, localCaller(context), { action: 'reconciled', subject }),
      options,
    );
  async function restored(file = 'backup') {
    const copy = bareCopyOf(at);
    expect(await copy.restore(at(file), at('journal'))).toMatchObject({ records: true, signing: true });
    return openIn(copy, copy.settings);
  }
  const subjectsIn = async ({ audit }) =>
    (await all(audit.export())).flatMap(({ action, subject }) => (action === 'reconciled' ? subject : []));
  return { at, context, journal, ask, note, restored, subjectsIn };
}

const down = () => Promise.reject(new JobError('unavailable', 'The journal is down.'));

test('a signature is committed while the journal hangs, but nothing releases it', async () => {
  const { at, context, journal, ask, restored } = await backedUp();
  const resumed = latch();
  journal.before = () => ask('select count(*) from signatures') === '1' && resumed;
  const ended = [];
  const sealing = seal(context, [at.write('a.pdf', contract('a', ''))], {}).finally(() => ended.push('seal'));
  await expect.poll(() => ask('select state from jobs')).toBe('committed');
  const id = ask('select id from jobs');
  const evidence = jobOperations(context)
    .evidence(id)
    .finally(() => ended.push('evidence'));
  const checkpoint = auditOperations(context)
    .checkpoint()
    .finally(() => ended.push('checkpoint'));
  // No lock is held meanwhile that another job's write would need.
  await context.store.write(async () => {}, { locks: ['another'], journal: 'later' });
  await expect
    .poll(() =>
      ask(
        `select count(*) from pg_locks where locktype = 'advisory' and classid = 1 and database = (select oid from pg_database where datname = current_database())`,
      ),
    )
    .toBe('1');
  expect([ended, ask('select state from jobs')]).toEqual([[], 'committed']);

  resumed.open();
  await sealing;
  const copy = await restored();
  expect(await copy.jobs.evidence(id)).toEqual(await evidence);
  expect(await copy.audit.verify({ since: await checkpoint })).toMatchObject({ verified: true });
});

test('while the journal is down, a write is not acknowledged and no later one begins', async () => {
  const { journal, ask, note, restored, subjectsIn } = await backedUp();
  journal.before = down;
  for (const subject of ['a', 'b']) await expect(note(subject)).rejects.toThrow('The journal is down');
  expect(ask('select count(*) from "journalQueue"')).toBe('1');
  journal.before = () => {};
  await note('c');
  expect(await subjectsIn(await restored())).toEqual(['a', 'c']);
});

test('while a process of format version 1 runs, the journal is written before each commit', async () => {
  const { context, journal, ask, note } = await backedUp();
  await context.store.write((tx) => context.worker.announce(tx));
  ask('update workers set "queuesJournal" = null');
  journal.before = down;
  await expect(note('a', { locks: [], journal: 'later' })).rejects.toThrow('The journal is down');
  expect(ask(`select count(*) from events where body like '%reconciled%'`)).toBe('0');
});

test('entries that a process of format version 1 overtook in the queue are replayed in their order', async () => {
  const { at, context, journal, ask, note, restored, subjectsIn } = await backedUp();
  journal.before = down;
  await note('queued').catch(() => {});
  // What that release does in a transaction.
  await context.store.transactAside(
    async (db) => {
      const tx = { db, events: [], moved: [], counted: [] };
      recordAs(context, tx, localCaller(context), { action: 'reconciled', subject: 'old' });
      const [time, id] = ask(`select value from facts where name = 'journalHead'`).split('.');
      const name = `${String(Number(time) + 1).padStart(15, '0')}.0123456789abcdef.${id}`;
      const entry = deflateRawSync(JSON.stringify({ events: tx.events, rows: {} }));
      at.write(`journal/${name}`, encrypt(context.keyring.derived('journal'), entry, name));
      await appendEvents(db, 'postgres', tx.events);
      await setFact(db, 'journalHead', name);
    },
    ['journal'],
  );
  journal.before = () => {};
  await note('later');
  expect(entriesIn(at('journal')).filter((name) => name.split('.')[1].startsWith('late'))).toHaveLength(1);
  expect(await subjectsIn(await restored())).toEqual(['queued', 'old', 'later']);
});

test('an entry that was in the queue when a backup was made is not replayed on that backup', async () => {
  const { at, context, journal, note, restored, subjectsIn } = await backedUp();
  async function snapshot(use) {
    journal.before = down;
    await note('queued').catch(() => {});
    return context.store.snapshot(use).finally(() => {
      journal.before = () => {};
    });
  }
  await backupOperations({ ...context, store: { ...context.store, snapshot } }).create(at('second'));
  for (const file of ['second', 'backup']) expect(await subjectsIn(await restored(file))).toEqual(['queued']);
});

test('nor is it replayed on a backup of format version 1, which does not name it', async () => {
  const { context, journal, ask, note } = await backedUp();
  journal.before = down;
  await note('queued').catch(() => {});
  const [logged, head] = [JSON.parse(ask('select body from "journalQueue"')), ask('select after from "journalQueue"')];
  const fresh = { ...logged, events: [{ ...logged.events[0], body: '{}' }] };
  expect(await context.store.read((db) => all(unlessLogged(db, head, [logged, fresh])))).toEqual([fresh]);
  journal.before = () => {};
});

test('a first backup whose journal takes nothing is refused, and work goes on', async () => {
  const at = place();
  async function openBlobs(config, name) {
    const blobs = await ADAPTERS.openBlobs(config, name);
    return name === 'journal' ? { ...blobs, put: down } : blobs;
  }
  const context = await contextIn(at, { settings: at.settings, openBlobs });
  await expect(backupOperations(context).create(at('backup'))).rejects.toThrow('The journal is down');
  expect(await seal(context, [at.write('a.pdf', contract('a', ''))], {})).toMatchObject([{ state: 'delivered' }]);
});

test("a file is no older than its entries, whichever process's clock is behind", async () => {
  const { at, context, journal, ask, note } = await backedUp();
  journal.before = down;
  await note('queued').catch(() => {});
  const ahead = Date.now() + 60_000;
  ask(`update "journalQueue" set id = '${ahead}.0'`);
  journal.before = () => {};
  await context.store.flushJournal();
  expect(Number.parseInt(entriesIn(at('journal')).sort().at(-1), 10)).toBe(ahead);
});

test('many snapshots at once leave room to read beside them', async () => {
  const { store } = (await backedUp()).context;
  const [together, begun] = [latch(), []];
  async function readBeside() {
    if (begun.push(true) === 4) together.open();
    await together;
    return store.read(liveBackups);
  }
  expect((await Promise.all([1, 2, 3, 4, 5].map(() => store.snapshot(readBeside)))).flat()).toHaveLength(5);
});

test('no document is removed until the journal knows that its deletion has begun', async () => {
  const { at, context, journal } = await backedUp();
  const [{ jobId }] = await seal(context, [at.write('a.pdf', contract('a', ''))], { embed: true });
  const [objects, retention] = [await vaultObjects(at), retentionOperations(context)];
  journal.before = down;
  await expect(retention.erase(jobId)).rejects.toThrow('The journal is down');
  await expect(retention.run()).rejects.toThrow('The journal is down');
  expect(await vaultObjects(at)).toEqual(objects);
  journal.before = () => {};
  await retention.run();
  expect(await vaultObjects(at)).toEqual([]);
});
