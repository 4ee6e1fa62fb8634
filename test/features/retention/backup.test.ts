import { cpSync, readFileSync, rmSync, truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import { restore } from '../../../src/index.ts';
import { backEndOf, vaultObjects } from '../../support/backend.ts';
import { commandIn } from '../../support/command.ts';
import { filesHolding, filesIn, scratch, sha256 } from '../../support/folders.ts';
import { openIn, watchedSigner } from '../../support/library.ts';
import { pagesNamed, single } from '../../support/packets.ts';
import { callerOf, form, serviceIn } from '../../support/service.ts';
import { setUp } from '../delivery/support.ts';

/** A new place that has only the master key of the installation in `at`. */
function bareCopyOf(at) {
  const copy = scratch();
  copy.write('data/master.key', readFileSync(at('data', 'master.key')));
  const into = (file, journal) => restore(file, { data: copy('data'), settings: backEndOf(copy), journal });
  return Object.assign(copy, { into });
}

/** `kept` and `erased` are in the backup. After it, `erased` is erased and `later` is sealed. */
async function backedUp() {
  const [at, signer] = [scratch(), watchedSigner()];
  const chancery = await openIn(at, { journalFolder: at('journal') }, { signer });
  const packet = (key) => single(at.write(`${key}.pdf`, pagesNamed(`MARKER-${key}`, 1)), { key });
  const [kept, erased] = await chancery.packet([packet('kept'), packet('erased')]);
  const made = await chancery.backups.create(at('backup'));
  await chancery.retention.erase(erased.jobId);
  const [later] = await chancery.seal(at.write('later.pdf', pagesNamed('later', 1)));
  return { at, chancery, signer, packet, made, kept, erased, later, since: await chancery.audit.checkpoint() };
}

test('a restore replays the signatures and deletions since the backup', async () => {
  const { at, signer, packet, made, kept, later, since } = await backedUp();
  expect([made.objects, filesHolding(at('journal'), kept.jobId, later.jobId)]).toEqual([2, []]);
  expect(readFileSync(at('backup'), 'latin1')).not.toMatch(new RegExp(`MARKER|%PDF|${kept.jobId}`));

  const copy = bareCopyOf(at);
  expect(await copy.into(at('backup'), at('journal'))).toMatchObject({
    records: true,
    objects: 1,
    incomplete: [],
    signing: true,
  });
  const restored = await openIn(copy, {}, { signer });
  expect(await restored.audit.verify({ since })).toMatchObject({ verified: true });
  expect(await restored.seal(at('later.pdf'))).toMatchObject([{ jobId: later.jobId, replayed: true }]);
  expect(await restored.packet([packet('kept'), packet('erased')], { out: copy('out') })).toMatchObject([
    { replayed: true, errorClass: null },
    { replayed: true, reason: expect.stringContaining('deleted') },
  ]);
  expect(filesIn(copy('out')).map((name) => sha256(readFileSync(copy('out', name))))).toEqual([kept.resultSha256]);
  expect([signer.calls.length, (await vaultObjects(copy)).length]).toEqual([3, 1]);
});

test.each([
  ['without the journal', (folder) => filesIn(folder).map((name) => rmSync(`${folder}/${name}`))],
  ['with a gap in the journal', (folder) => rmSync(`${folder}/${filesIn(folder).at(-2)}`)],
])('%s, signing stays off until an operator overrides', async (_, spoil) => {
  const { at, signer } = await backedUp();
  const copy = bareCopyOf(at);
  cpSync(at('journal'), copy('journal'), { recursive: true });
  spoil(copy('journal'));
  expect(await copy.into(at('backup'), copy('journal'))).toMatchObject({ signing: false });
  const restored = await openIn(copy, {}, { signer });
  expect(await restored.seal(at('later.pdf'))).toMatchObject([
    { state: 'accepted', reason: expect.stringContaining('Signing is off') },
  ]);
  expect(signer.calls).toHaveLength(3);
  expect([await restored.override('signing', 'Checked'), await restored.override('signing', 'Again')]).toEqual([
    true,
    false,
  ]);
  expect(await restored.seal(at('later.pdf'))).toMatchObject([{ state: 'delivered' }]);
});

test('a restore that forgot something does not make its journal pass for whole', async () => {
  const { at, chancery } = await backedUp();
  await chancery.close();
  rmSync(at('journal', filesIn(at('journal')).at(-2)));
  for (const copy of [bareCopyOf(at), bareCopyOf(at)]) {
    const settings = { ...backEndOf(copy), journalFolder: at('journal') };
    expect(await restore(at('backup'), { data: copy('data'), settings })).toMatchObject({ signing: false });
  }
});

test('a backup can be restored again, from the journal of the installation that it was restored to', async () => {
  const { at, signer, later } = await backedUp();
  const [first, second] = [bareCopyOf(at), bareCopyOf(at)];
  await expect(first.into(at('backup'), at('jornal'))).rejects.toThrow('there is no folder');
  const settings = { ...backEndOf(first), journalFolder: first('journal') };
  await restore(at('backup'), { data: first('data'), settings, journal: at('journal') });
  const [last] = await (await openIn(first, settings, { signer })).seal(at.write('last.pdf', pagesNamed('last', 1)));
  expect(await second.into(at('backup'), first('journal'))).toMatchObject({ signing: true });
  expect(await (await openIn(second, {}, { signer })).seal([at('later.pdf'), at('last.pdf')])).toMatchObject(
    [later, last].map(({ jobId }) => ({ jobId, replayed: true })),
  );
});

test('after both keys are rotated, a restore needs the new master key and the old one, and earlier checkpoints hold', async () => {
  const { at, chancery, packet, since } = await backedUp();
  const stale = bareCopyOf(at);
  await chancery.keys.rotateSigning();
  await chancery.keys.rotateMaster();
  const [copy, newOnly] = [bareCopyOf(at), scratch()];
  newOnly.write('data/master.key', readFileSync(at('data', 'master.key'), 'utf8').split('\n')[0]);
  for (const each of [stale, bareCopyOf(newOnly)])
    await expect(each.into(at('backup'), at('journal'))).rejects.toThrow('the new key and then the old one');
  await copy.into(at('backup'), at('journal'));
  const restored = await openIn(copy);
  expect(await restored.audit.verify({ since })).toMatchObject({ verified: true });
  expect(await restored.packet(packet('kept'), { out: copy('out') })).toMatchObject([{ replayed: true, reason: null }]);
});

test('uploads that waited are signed after a restore, and requests since are still known', async () => {
  const at = scratch();
  const settings = { journalFolder: at('journal') };
  const api = await (await serviceIn(at, { settings, worker: false })).as('admin');
  const batch = (caller, key) =>
    caller('POST /v1/batches', form({ a: pagesNamed('a', 1) }), { 'idempotency-key': key });
  await batch(api, 'before');
  await (await openIn(at, settings)).backups.create(at('backup'));
  const { id } = (await batch(api, 'after')).body;

  const copy = bareCopyOf(at);
  await copy.into(at('backup'), at('journal'));
  const restored = callerOf((await serviceIn(copy)).url, api.token);
  await expect.poll(async () => (await batch(restored, 'after')).body).toMatchObject({ id, total: 1, delivered: 1 });
});

test('a backup that is damaged, or under another key, restores nothing', async () => {
  const { at } = await backedUp();
  const [copy, stranger] = [bareCopyOf(at), scratch()];
  await (await openIn(stranger)).close();
  await expect(bareCopyOf(stranger).into(at('backup'))).rejects.toThrow('master key');
  cpSync(at('backup'), at('cut'));
  truncateSync(at('cut'), readFileSync(at('cut')).length - 20);
  await expect(copy.into(at('cut'))).rejects.toThrow('damaged or cut short');
  await expect(copy.into(at('later.pdf'))).rejects.toThrow('is not a backup');
  expect(await copy.into(at('backup'), at('journal'))).toMatchObject({ records: true, signing: true });
});

test('the journal goes with the last backup, which completes the deletions that waited for it', async () => {
  const { at, chancery, made, erased } = await backedUp();
  await expect(chancery.backups.create(at('backup'))).rejects.toThrow('replaces nothing');
  const state = async () => (await chancery.retention.manifest(erased.jobId)).classes.artifacts.state;
  await chancery.retention.run();
  expect(await state()).toBe('deleting');
  await chancery.backups.remove(made.id);
  await chancery.retention.run();
  expect([await state(), filesIn(at('journal')), await chancery.backups.list()]).toEqual(['deleted', [], []]);
});

test('the commands work while the service does, and a restore sets none of its records back', async () => {
  const { at, send, api } = await setUp();
  const chancery = commandIn(at);
  const ids = [await send([])];
  await api.settled(ids[0]);
  const backup = chancery('backup', 'monday.backup');
  while (backup.child.exitCode === null && ids.length < 30) {
    ids.push(await send([], { key: `${ids.length}` }));
    await api.settled(ids.at(-1));
  }
  expect((await backup).status).toBe(0);
  await api(`POST /v1/jobs/${ids[0]}/erase`);
  expect((await chancery('restore', 'monday.backup', '--json')).lines).toMatchObject([
    { records: false, objects: 0, signing: true },
  ]);
  expect((await api(`GET /v1/jobs/${ids[0]}/artifacts/packet.pdf`)).status).toBe(410);
  expect((await api('GET /v1/jobs?state=delivered')).body.jobs).toHaveLength(ids.length);
});
