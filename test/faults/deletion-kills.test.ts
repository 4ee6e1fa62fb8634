import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { getJob } from '../../src/engine/queries/jobs.ts';
import { OWN_HOOKS } from '../features/delivery/support.ts';
import { backEndOf, servers, vaultObjects } from '../support/backend.ts';
import { IS_FULL } from '../support/campaign.ts';
import { filesHolding, filesIn, scratch } from '../support/folders.ts';
import { hookServer } from '../support/hooks.ts';
import { all, contextIn, openIn } from '../support/library.ts';
import { pagesNamed, single } from '../support/packets.ts';

const DELETER = fileURLToPath(new URL('deleter.js', import.meta.url));
// The long lease keeps this process's own periodic tasks from finishing what the killed one left.
const settings = { webhooks: OWN_HOOKS, lease: '1h', threads: 1 };

test.each([
  ['run', '0d'],
  ['erase', 'forever'],
])('retention %s, killed and repeated, leaves nothing and records each deletion once', async (operation, period) => {
  const [at, archive] = [scratch(), await hookServer()];
  const { retention, packet, audit, backups } = await openIn(at, settings);
  const { store } = await contextIn(at, { settings });
  await retention.policies.add({ name: 'default', inputs: period, artifacts: period, events: period });
  await retention.layers.add({ name: 'archive', url: archive.url, classes: ['artifacts'] });
  const interrupted = new Set();

  /** Gives whether the deletion has so many moments. */
  async function killAt(dieAt) {
    const backup = servers && (await backups.create(at('backup')));
    const file = at.write('a.pdf', pagesNamed(`${dieAt}`, 1));
    const [{ jobId }] = await packet(single(file, { key: `${dieAt}` }), { out: at('out') });
    const { artifactKey } = await store.read((db) => getJob(db, jobId));
    const layersWithIt = async () =>
      Object.entries({
        vault: (await vaultObjects(at)).length > 0,
        export: filesIn(at('out')).length > 0,
        archive: !archive.calls.some(({ body }) => body.includes(jobId)),
      }).flatMap(([layer, hasIt]) => (hasIt ? layer : []));

    const order = JSON.stringify({ operation, jobId, settings: { ...settings, ...backEndOf(at) }, dieAt });
    const [status, signal] = await once(
      spawn(process.execPath, [DELETER, order], { cwd: at(), stdio: 'inherit' }),
      'close',
    );
    const wasKilled = signal === 'SIGKILL';
    expect(status).toBe(wasKilled ? null : 0);
    const { objects, classes } = await retention.manifest(jobId);
    const left = await layersWithIt();
    expect(objects.filter(({ layer, state }) => state === 'deleted' && left.includes(layer))).toEqual([]);
    if (wasKilled) interrupted.add(classes.artifacts.state);

    let { remaining } = await (operation === 'erase' ? retention.erase(jobId) : retention.run());
    if (backup) {
      // Its journal has the job, so the deletion ends only when the backup has gone.
      expect(remaining.filter((object) => object.class === 'artifacts')).toMatchObject([{ layer: 'backup' }]);
      await backups.remove(backup.id);
      ({ remaining } = await retention.run());
    }
    expect([remaining, await layersWithIt(), filesHolding(at('data'), artifactKey)]).toEqual([[], [], []]);
    const events = (await all(audit.export())).filter(
      (event) => event.jobId === jobId && event.retentionClass === 'artifacts',
    );
    expect(events.map(({ layer, action }) => layer ?? action).sort()).toEqual([
      'archive',
      ...(backup ? ['backup'] : []),
      'database',
      'deletion_completed',
      'export',
      'vault',
    ]);
    return wasKilled;
  }

  const states = servers ? ['kept', 'deleting'] : ['kept', 'deleting', 'deleted'];
  let moment = 1;
  while (await killAt(moment)) moment += IS_FULL ? 1 : 3;
  // A sample may step over the last moments.
  while (!interrupted.has(states.at(-1)) && --moment > 0) await killAt(moment);
  expect(interrupted).toEqual(new Set(states));
  expect(await audit.verify()).toMatchObject({ verified: true });
});
