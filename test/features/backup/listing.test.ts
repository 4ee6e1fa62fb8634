import { randomBytes } from 'node:crypto';
import { cpSync, existsSync, readFileSync, renameSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { restore } from '../../../src/index.ts';
import { backEndOf, vaultFiles } from '../../support/backend.ts';
import { commandIn } from '../../support/command.ts';
import { sha256 } from '../../support/folders.ts';
import { openIn } from '../../support/library.ts';
import { form, serviceIn } from '../../support/service.ts';
import { backedUp, bareCopyOf, entriesIn, expectWhole, keysIn, packetIn, place, using } from './support.ts';

function flipByte(path, position = 100) {
  const bytes = readFileSync(path);
  bytes[position] ^= 1;
  writeFileSync(path, bytes);
}

test('the list says of each backup what would keep it from being restored', async () => {
  const { at } = await backedUp();
  const { backups, keys } = await openIn(at, at.settings);
  await keys.rotateMaster();
  const [file, entry, keyFile] = [at('backup'), at('journal', entriesIn(at('journal'))[2]), at('data/master.key')];
  for (const [path, harm, state, verify] of [
    [file, () => {}, 'ok', true],
    [file, () => renameSync(file, at('moved')), 'missing'],
    [file, () => writeFileSync(file, 'Another file'), 'missing'],
    [file, () => truncateSync(file, readFileSync(file).length - 1), 'damaged'],
    [file, () => flipByte(file, 1000), 'damaged', true],
    [keyFile, () => writeFileSync(keyFile, keysIn(at)[0]), 'no_key'],
    [entry, () => rmSync(entry), 'journal_broken'],
    [entry, () => truncateSync(entry, 50), 'journal_broken', true],
  ]) {
    const bytes = readFileSync(path);
    harm();
    expect(await backups.list({ verify })).toMatchObject([{ state }]);
    writeFileSync(path, bytes);
  }
  rmSync(entry);
  await backups.create(at('next'));
  expect(await commandIn(at, at)('backups', 'list', '--verify')).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/backup {2}journal_broken\n.*next {2}ok\n/),
    stderr: expect.stringContaining('has lost entries of its journal'),
  });
});

test('a backup of a vault with a changed object says that it lacks it, and an earlier backup mends the vault', async () => {
  const scene = await backedUp();
  const { at } = scene;
  const [id] = vaultFiles(at);
  flipByte(at('data', 'vault', id));
  await using(at, async ({ backups }) => {
    expect(await backups.create(at('next'))).toMatchObject({ objects: 0, missing: [id] });
    expect(await backups.list()).toMatchObject([{ state: 'ok' }, { state: 'lacks_documents' }]);
  });
  const settings = { ...backEndOf(at), ...at.settings };
  expect(await restore(at('next'), { data: at('data'), settings })).toMatchObject({ missing: [{ objectId: id }] });
  expect(vaultFiles(at)).toEqual([id]);
  expect(await commandIn(at, at)('restore', 'backup', '--json')).toMatchObject({ status: 0, lines: [{ objects: 1 }] });
  await expectWhole(at, scene);
});

test('a restore that lacks a document names it, and fails', async () => {
  const { at } = await backedUp();
  const [{ jobId }] = await using(at, (chancery) => chancery.packet(packetIn(at, 'new')));
  const copy = bareCopyOf(at);
  expect(await commandIn(copy, copy)('restore', at('backup'), '--journal', at('journal'), '--json')).toMatchObject({
    status: 1,
    lines: [{ signing: true, incomplete: [jobId], missing: [{ jobId, role: 'artifact' }] }],
    stderr: expect.stringContaining(`Job ${jobId} lacks its finished PDFs`),
  });
});

test('a journal whose end is lost, torn or unmarked does not pass for whole', async () => {
  const { at } = await backedUp();
  const entries = entriesIn(at('journal'));
  const spoiled = (spoil) => {
    const copy = bareCopyOf(at);
    cpSync(at('journal'), copy('given'), { recursive: true });
    spoil((name) => copy('given', name));
    return copy;
  };
  const halved = spoiled((path) => entries.slice(entries.length / 2).map((name) => rmSync(path(name))));
  expect(await commandIn(halved, halved)('restore', at('backup'), '--journal', 'given', '--json')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('Signing is off'),
  });
  for (const spoil of [
    (path) => truncateSync(path(entries.at(-1)), 50),
    (path) => [entries.at(-1), '0-end-a', '0-end-b'].map((name) => rmSync(path(name), { force: true })),
  ]) {
    const copy = spoiled(spoil);
    expect(await copy.restore(at('backup'), copy('given'))).toMatchObject({ signing: false });
  }
});

test('of two backups to one name, one is refused, and the other is left as it is', async () => {
  const at = place();
  const { backups } = await openIn(at, at.settings);
  const ends = await Promise.allSettled([backups.create(at('backup')), backups.create(at('backup'))]);
  expect(ends.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
  expect(await backups.list()).toMatchObject([{ id: ends.find(({ value }) => value).value.id, state: 'ok' }]);
});

test('a restore without the journal does not take its own backup for one that was killed', async () => {
  const { at } = await backedUp();
  const copy = bareCopyOf(at);
  await copy.restore(at('backup'));
  await using(copy, async (chancery) => {
    await chancery.retention.run();
    expect(await chancery.backups.list()).toMatchObject([{ state: 'journal_broken' }]);
  });
  expect(existsSync(at('backup'))).toBe(true);
});

test('a lifetime that could mean months or minutes is refused', async () => {
  const at = place();
  const { backups } = await openIn(at, at.settings);
  await expect(backups.create(at('backup'), { keep: '6M' })).rejects.toThrow('ambiguous');
});

test('uploads of many frames are backed up and put back as they are', async () => {
  const at = place();
  const api = await (await serviceIn(at, { settings: at.settings, worker: false })).as('admin');
  const uploads = { exact: randomBytes(2 * 65_536), odd: randomBytes(300_000) };
  await api('POST /v1/batches', form(uploads), { 'idempotency-key': 'a' });
  expect(await using(at, ({ backups }) => backups.create(at('backup')))).toMatchObject({ objects: 2, missing: [] });
  const copy = bareCopyOf(at);
  expect(await copy.restore(at('backup'), at('journal'))).toMatchObject({ objects: 2, missing: [] });
  const digestsIn = (home) => vaultFiles(home).map((id) => sha256(readFileSync(home('data', 'vault', id))));
  expect(digestsIn(copy)).toEqual(digestsIn(at));
});

test('a lifetime in "m" is minutes, as a setting and for one backup', async () => {
  const at = place();
  const { backups } = await openIn(at, { ...at.settings, backupLifetime: '90m' });
  for (const [keep, minutes] of [
    [undefined, 90],
    ['45m', 45],
  ]) {
    const before = Date.now();
    const { expiresAt } = await backups.create(at(`backup-${minutes}`), { keep });
    const madeAt = Date.parse(expiresAt) - minutes * 60_000;
    expect(madeAt).toBeGreaterThanOrEqual(before);
    expect(madeAt).toBeLessThanOrEqual(Date.now());
  }
  await expect(openIn(at, { backupLifetime: '6M' })).rejects.toThrow('ambiguous');
});
