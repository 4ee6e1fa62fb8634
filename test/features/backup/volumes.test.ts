import { existsSync, rmSync } from 'node:fs';
import { expect } from 'vitest';
import { commandIn } from '../../support/command.ts';
import { filesIn } from '../../support/folders.ts';
import { volumeOn, withVolume } from '../../support/volumes.ts';
import { bareCopyOf, eventsOf, packetIn, place, using } from './support.ts';

withVolume("backups can be removed while the journal's volume is full, and the last one frees it", async () => {
  const at = place();
  await using(at, async () => {});
  const volume = await volumeOn(at, 'journal');
  const chancery = commandIn(at, { env: at.env, wrapper: volume.wrapper });
  const ids = [];
  for (const name of ['first', 'second']) ids.push((await chancery('backup', name, '--json')).lines[0].id);
  volume.fill();

  // The older one needs every entry, so this frees nothing.
  expect(await chancery('backups', 'remove', ids[1])).toMatchObject({ status: 0 });
  expect((await chancery('backups', 'list', '--json')).lines).toMatchObject([{ id: ids[0], state: 'ok' }]);
  expect(await bareCopyOf(at).restore(at('first'), volume.inside)).toMatchObject({ signing: true });
  expect(await chancery('backups', 'remove', ids[0])).toMatchObject({ status: 0 });
  expect([filesIn(volume.inside), existsSync(at('first')), existsSync(at('second'))]).toEqual([
    ['filler'],
    false,
    false,
  ]);
  const removals = await using(at, (opened) => eventsOf(opened, 'backup_removed'));
  expect(removals.map(({ subject }) => subject).sort()).toEqual(ids);
});

withVolume('an expired backup whose volume is not mounted stays a layer until it can be deleted', async () => {
  const at = place();
  await using(at, async () => {});
  const volume = await volumeOn(at, 'backups');
  const mounted = commandIn(at, { env: at.env, wrapper: volume.wrapper });
  const [{ expiresAt }] = (await mounted('backup', 'backups/monday', '--keep', '1s', '--json')).lines;
  await expect.poll(Date.now).toBeGreaterThan(Date.parse(expiresAt));
  await using(at, async ({ retention, backups }) => {
    await retention.run();
    expect(await backups.list()).toMatchObject([{ state: 'missing' }]);
  });
  await mounted('retention', 'run');
  expect([filesIn(volume.inside), await using(at, ({ backups }) => backups.list())]).toEqual([[], []]);
});

withVolume('a restore writes nothing to the bare mount point of the vault, and fills an emptied volume', async () => {
  const at = place();
  const volume = await volumeOn(at, 'vault');
  const env = { ...at.env, CHANCERY_VAULT_FOLDER: at('vault'), CHANCERY_S3_URL: undefined };
  const mounted = commandIn(at, { env, wrapper: volume.wrapper });
  await mounted('packet', at.write('a.json', JSON.stringify(packetIn(at, 'a'))));
  await mounted('backup', 'monday');
  const refused = await commandIn(at, { env })('restore', 'monday');
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining('not mounted') });
  expect(filesIn(at('vault'))).toEqual([]);

  const files = filesIn(volume.inside);
  for (const name of files) rmSync(`${volume.inside}/${name}`);
  expect((await mounted('restore', 'monday', '--json')).lines).toMatchObject([{ objects: 1 }]);
  expect(filesIn(volume.inside)).toEqual(files);
});
