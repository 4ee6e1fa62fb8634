import { randomBytes } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { TABLES } from '../../src/adapters/database/tables.ts';
import { migrate } from '../../src/index.ts';
import { finished, PDF, packetForm } from '../http/fixtures.ts';
import { backEndOf, servers, vaultFiles, vaultObjects } from '../support/backend.ts';
import { commandIn } from '../support/command.ts';
import { scratch } from '../support/folders.ts';
import { all, latch, openIn } from '../support/library.ts';
import { TEMPLATE } from '../support/packets.ts';
import { contract } from '../support/pdf.ts';
import { newDatabase } from '../support/servers.js';
import { callerOf, form, serviceIn } from '../support/service.ts';
import { cableTo, rowsOf } from './support.ts';

const EMBEDDED = { databaseUrl: undefined, s3Url: undefined };

/** An embedded installation with a delivered packet, a rejected seal, and a seal that waits for a worker. */
async function used() {
  const at = scratch();
  const first = await serviceIn(at, { settings: EMBEDDED });
  const admin = await first.as('admin');
  await (await openIn(at, EMBEDDED)).templates.add(TEMPLATE);
  const packet = await finished(admin, packetForm({ template: 'northfield@3', fields: { student: 'Zoë' } }));
  const path = `/v1/jobs/${packet.id}/artifacts/packet.pdf`;
  const { bytes } = await admin(`GET ${path}`);
  const [link] = (await admin(`POST /v1/jobs/${packet.id}/links`, {})).body.links;
  const batch = await admin('POST /v1/batches', form({ bad: randomBytes(200_000) }), { 'idempotency-key': 'b' });
  await expect.poll(async () => (await admin(`GET /v1/batches/${batch.body.id}`)).body.open).toBe(0);
  await first.close();
  const second = await serviceIn(at, { settings: EMBEDDED, worker: false });
  const waiting = await callerOf(second.url, admin.token)(
    'POST /v1/seals',
    form({ password: 'secret', file: contract() }),
  );
  await second.close();
  const events = await all((await openIn(at, EMBEDDED)).audit.export());

  const { databaseUrl: to, s3Url: s3 } = backEndOf(at);
  async function expectArrived() {
    rmSync(at('data', 'vault'), { recursive: true });
    const api = callerOf((await serviceIn(at)).url, admin.token);
    expect((await api(`GET ${path}`)).bytes).toEqual(bytes);
    expect((await api(`GET ${new URL(link.url).pathname}`)).bytes).toEqual(bytes);
    const again = await api(
      'POST /v1/packets',
      packetForm({ template: 'northfield@3', fields: { student: 'Zoë' } }, PDF),
    );
    expect(again).toMatchObject({ status: 200, body: { id: packet.id } });
    expect((await api.settled(waiting.body.id)).state).toBe('delivered');
    const after = await all((await openIn(at)).audit.export());
    expect(after.slice(0, events.length)).toEqual(events);
    expect(after.length).toBeGreaterThan(events.length);
  }
  return { at, to, s3, expectArrived, move: (changes = {}) => migrate({ data: at('data'), to, s3, ...changes }) };
}

test('the list of tables to move is the whole schema', async () => {
  const at = scratch();
  await openIn(at);
  const tables = rowsOf(backEndOf(at).databaseUrl, `select tablename from pg_tables where schemaname = 'public'`);
  expect(tables.map(({ tablename }) => tablename).sort()).toEqual(
    [...TABLES, 'facts', 'journalQueue', 'migrations', 'sessions'].sort(),
  );
});

test('an installation moves whole, a repeat copies nothing, and the source signs no more', async () => {
  const { at, to, s3, move, expectArrived } = await used();
  const stale = await openIn(at, EMBEDDED);
  const chancery = commandIn(at, { env: { CHANCERY_DATABASE_URL: '', CHANCERY_S3_URL: '' } });
  const { status, lines } = await chancery('migrate', '--to', to, '--s3', s3, '--json');
  expect({ status, lines }).toMatchObject({ status: 0, lines: [{ already: false, objects: 4 }] });
  expect((await vaultObjects(at)).sort()).toEqual(vaultFiles(at));

  await expect(stale.seal([at.write('late.pdf', contract('late', ''))])).rejects.toThrow('has moved');
  await expect(openIn(at, EMBEDDED)).rejects.toThrow('Set databaseUrl');
  await expect(move({ to: newDatabase(servers.postgres) })).rejects.toThrow('could sign a document again');
  await expectArrived();
  expect(await move()).toMatchObject({ already: true, rows: 0, objects: 0 });
  rmSync(at('data', 'chancery.db'));
  await expect(openIn(at, EMBEDDED)).rejects.toThrow('Set databaseUrl');
});

/** The start of a request that stores a document, whose id begins with a time. The check of the bucket writes earlier. */
const documentPutTo = (s3) => `PUT /${new URL(s3).hostname}${new URL(s3).pathname}/0`;

test('a move that is killed at any step is finished by the next', async () => {
  const { at, to, s3, move, expectArrived } = await used();
  const [database, store] = [await cableTo(to), await cableTo(s3)];
  const chancery = commandIn(at);
  for (const [cable, ...signs] of [
    [store, documentPutTo(s3)],
    [database, 'insert into "events"'],
    [database, 'movedFrom', 'insert into "facts"', 'commit\0'],
  ]) {
    const run = chancery('migrate', '--to', database.url, '--s3', store.url);
    cable.onSend = (chunk) => {
      if (chunk.includes(signs[0])) signs.shift();
      if (signs.length > 0) return;
      cable.onSend = undefined;
      run.child.kill('SIGKILL');
    };
    expect(await run).toMatchObject({ status: null });
    await expect(openIn(at, EMBEDDED)).rejects.toThrow('run it again');
  }
  await move({ to: database.url });
  await expectArrived();
});

test('two moves at once leave one copy, and the source closed', async () => {
  const { at, to, s3, move, expectArrived } = await used();
  const stale = await openIn(at, EMBEDDED);
  const store = await cableTo(s3);
  const begun = latch();
  const first = commandIn(at)('migrate', '--to', to, '--s3', store.url);
  store.onSend = (chunk) => {
    if (!chunk.includes(documentPutTo(s3))) return;
    store.onSend = undefined;
    first.child.kill('SIGSTOP');
    begun.open();
  };
  await begun;
  expect((await move()).rows).toBeGreaterThan(0);
  first.child.kill('SIGCONT');
  expect(await first).toMatchObject({ status: 0, stderr: '' });
  await expect(stale.tokens.create({ role: 'admin' })).rejects.toThrow('has moved');
  expect(await move()).toMatchObject({ already: true });
  await expectArrived();
});

test('a vault that stayed in its folder follows when the move is repeated with a bucket', async () => {
  const { move, expectArrived } = await used();
  expect(await move({ s3: undefined })).toMatchObject({ already: false, objects: 0 });
  expect(await move()).toMatchObject({ already: true, objects: 4 });
  await expectArrived();
});

test('a running service, a used database or a harmed object stops the move, and the source works on', async () => {
  const { at, move, expectArrived } = await used();
  const service = await serviceIn(at, { settings: EMBEDDED, worker: false });
  await expect(move()).rejects.toThrow('Stop it, then migrate');
  await service.close();

  const other = scratch();
  await openIn(other);
  await expect(move({ to: backEndOf(other).databaseUrl })).rejects.toThrow('holds another installation');

  const object = at('data', 'vault', vaultFiles(at)[0]);
  const whole = readFileSync(object);
  for (const harm of [() => writeFileSync(object, whole.subarray(0, 100)), () => rmSync(object)]) {
    harm();
    await expect(move()).rejects.toThrow('Restore it, then migrate');
    await (await openIn(at, EMBEDDED)).close();
  }
  writeFileSync(object, whole);
  await move();
  await expectArrived();
});
