import { existsSync, readFileSync } from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect } from 'vitest';
import { restore } from '../../../src/index.ts';
import { backEndOf, execute, vaultObjects } from '../../support/backend.ts';
import { filesIn, scratch, sha256 } from '../../support/folders.ts';
import { all, openIn } from '../../support/library.ts';
import { pagesNamed, single } from '../../support/packets.ts';

export const entriesIn = (folder) => filesIn(folder).filter((name) => /^\d{15}\./.test(name));

export const keysIn = (at) => readFileSync(at('data', 'master.key'), 'utf8').trim().split('\n');

/** Gives what `use` gives, with the installation in `at` open only meanwhile. */
export async function using(at, use, settings = at.settings) {
  const chancery = await openIn(at, settings);
  try {
    return await use(chancery);
  } finally {
    await chancery.close();
    endHeartbeats(at);
  }
}

/** The test's process lives on, so it would count as running for a lease, and keep a rotation or a move waiting. */
function endHeartbeats(at) {
  const statement = 'update "workers" set "aliveUntil" = 0';
  if (!existsSync(at('data', 'chancery.db')) || existsSync(at('data', 'moved'))) return execute(at, statement);
  const database = new DatabaseSync(at('data', 'chancery.db'), { timeout: 10_000 });
  database.exec(statement);
  database.close();
}

/** A folder for an installation, with its journal in `at('journal')`. */
export function place() {
  const at = scratch();
  const env = { CHANCERY_JOURNAL_FOLDER: at('journal') };
  return Object.assign(at, { settings: { journalFolder: at('journal') }, env });
}

/** A new place that has only the master key of the installation in `from`. */
export function bareCopyOf(from) {
  const at = place();
  at.write('data/master.key', readFileSync(from('data', 'master.key')));
  const settings = { ...backEndOf(at), ...at.settings };
  return Object.assign(at, { restore: (file, journal) => restore(file, { data: at('data'), settings, journal }) });
}

export const packetIn = (at, key) => single(at.write(`${key}.pdf`, pagesNamed(key, 1)), { key });

/** `kept` and `erased` are in `at('backup')`. After it, `erased` is erased and `later` is sealed. */
export function backedUp(at = place()) {
  return using(at, async (chancery) => {
    const [kept, erased] = await chancery.packet([packetIn(at, 'kept'), packetIn(at, 'erased')]);
    const made = await chancery.backups.create(at('backup'));
    await chancery.retention.erase(erased.jobId);
    const [later] = await chancery.seal(at.write('later.pdf', pagesNamed('later', 1)));
    return { at, made, kept, erased, later, since: await chancery.audit.checkpoint() };
  });
}

/** The installation in `home` has the log, the signatures and the one document that `backedUp` left. */
export async function expectWhole(home, { at, kept, later, since }) {
  await using(home, async (chancery) => {
    expect(await chancery.audit.verify({ since })).toMatchObject({ verified: true });
    expect(await chancery.seal(at('later.pdf'))).toMatchObject([{ jobId: later.jobId, replayed: true }]);
    const packets = ['kept', 'erased'].map((key) => single(at(`${key}.pdf`), { key }));
    expect(await chancery.packet(packets, { out: home('out') })).toMatchObject([
      { replayed: true, errorClass: null },
      { replayed: true, reason: expect.stringContaining('deleted') },
    ]);
  });
  expect(filesIn(home('out')).map((name) => sha256(readFileSync(home('out', name))))).toEqual([kept.resultSha256]);
  expect(await vaultObjects(home)).toHaveLength(1);
}

export async function expectRestorable(scene, journal = scene.at('journal')) {
  const copy = bareCopyOf(scene.at);
  expect(await copy.restore(scene.at('backup'), journal)).toMatchObject({
    records: true,
    incomplete: [],
    signing: true,
  });
  await expectWhole(copy, scene);
}

export const eventsOf = async ({ audit }, action) =>
  (await all(audit.export())).filter((event) => event.action === action);
