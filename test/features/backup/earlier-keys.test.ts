import { chmodSync, chownSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { keyOperations } from '../../../src/app/keys.ts';
import { backupOperations } from '../../../src/features/backup/operations.ts';
import { retentionOperations } from '../../../src/features/retention/operations.ts';
import { DAY, skippingClock } from '../../support/clock.ts';
import { contextIn } from '../../support/library.ts';
import { backedUp, bareCopyOf, expectRestorable, keysIn, place, using } from './support.ts';

test('the key file keeps each earlier master key until the last backup that needs it has expired', async () => {
  const [at, clock] = [place(), skippingClock()];
  const context = await contextIn(at, { clock, settings: at.settings });
  const [backups, keys, retention] = [backupOperations, keyOperations, retentionOperations].map((of) => of(context));
  const restores = async (name) => (await bareCopyOf(at).restore(at(name), at('journal'))).signing;
  const history = keysIn(at);
  for (const [name, keep] of [
    ['first', '10d'],
    ['second', '20d'],
  ]) {
    await backups.create(at(name), { keep });
    await keys.rotateMaster();
    history.unshift(keysIn(at)[0]);
    clock.skip(DAY);
  }
  await backups.create(at('third'), { keep: '30d' });
  await retention.run();
  expect([keysIn(at), new Set(history).size]).toEqual([history, 3]);
  expect([await restores('first'), await restores('second')]).toEqual([true, true]);

  for (const [kept, oldest] of [
    [2, 'second'],
    [1, 'third'],
  ]) {
    clock.skip(10 * DAY);
    await retention.run();
    expect([keysIn(at), await restores(oldest)]).toEqual([history.slice(0, kept), true]);
  }
});

test('a restored installation keeps the earlier key too, and a rotation there makes a new one', async () => {
  const scene = await backedUp();
  await using(scene.at, ({ keys }) => keys.rotateMaster());
  const copy = bareCopyOf(scene.at);
  await copy.restore(scene.at('backup'), scene.at('journal'));
  await using(copy, ({ retention, keys }) => retention.run().then(keys.rotateMaster));
  expect(keysIn(copy).slice(1)).toEqual(keysIn(scene.at));
  scene.at.write('data/master.key', keysIn(copy).join('\n'));
  await expectRestorable(scene, copy('journal'));
});

test("a rotation keeps the key file's owner, and its group's right to read it", async () => {
  const at = place();
  const path = at('data', 'master.key');
  await using(at, async ({ keys }) => {
    if (process.getuid() === 0) chownSync(path, 65534, 65534);
    chmodSync(path, 0o640);
    const { uid, gid, mode } = statSync(path);
    await keys.rotateMaster();
    expect(statSync(path)).toMatchObject({ uid, gid, mode });
  });
});
