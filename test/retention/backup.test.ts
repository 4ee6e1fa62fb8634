import { cpSync, readFileSync, rmSync, truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import { restore } from '../../src/index.ts';
import { setUp } from '../delivery/support.ts';
import { backEndOf, vaultObjects } from '../support/backend.ts';
import { commandIn } from '../support/command.ts';
import { filesHolding, filesIn, scratch, sha256 } from '../support/folders.ts';
import { openIn, watchedSigner } from '../support/library.ts';
import { pagesNamed, single } from '../support/packets.ts';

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
  ['without the journal', (folder) => rmSync(folder, { recursive: true })],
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
