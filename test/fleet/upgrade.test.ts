// Needs a built checkout of the last release, which `npm run upgrade` makes and names in RELEASE.
import { createPublicKey } from 'node:crypto';
import { expect, test } from 'vitest';
import { check } from '../faults/checker.ts';
import { servers } from '../support/backend.ts';
import { scratch } from '../support/folders.ts';
import { contract } from '../support/pdf.ts';
import { newDatabase } from '../support/servers.js';
import { form } from '../support/service.ts';
import { fleetIn, killed, rowsOf } from './support.ts';

const { RELEASE } = process.env;
const WAVE = 40;

test.runIf(RELEASE)(
  'processes of the last release and of this one share the work through kills, and their journal restores it all',
  async () => {
    const at = scratch();
    const { host, rows } = fleetIn(at, { workerConcurrency: 4, maxRetryDelay: '1s' });
    const [before, after] = [host('before', {}, `${RELEASE}/dist/cli/main.js`), host('after')];
    const stopped = ({ child, ended }) => child.kill('SIGTERM') && ended;
    const isIdle = () => expect.poll(() => rows(`select id, state from jobs where state <> 'delivered'`)).toEqual([]);
    const attemptsBy = (isNew) =>
      rows(
        `select 1 from attempts join workers on workers.id = "workerId" where "queuesJournal" is ${isNew ? 'not' : ''} null`,
      ).length;

    let sent = 0;
    /** Every API gets each request at once, so that they race for its key. */
    async function sendWave(...apis) {
      for (let left = WAVE; left > 0; left--) {
        const [key, file] = [`key-${++sent}`, contract(`MARKER-${sent}`)];
        const packet = { schemaVersion: 1, key, documents: [{ id: 'file' }] };
        const [path, request] =
          sent % 4 ? ['seals', { seal: { key: [key], embed: sent % 4 === 1 } }] : ['packets', { packet }];
        const send = (api) => api(`POST /v1/${path}`, form({ ...request, password: 'secret', file }));
        // The migration fails one transaction of each older process, whose caller is told to try again.
        const insist = (api) =>
          send(api).then((answer) => (answer.body.detail?.includes('0A000') ? send(api) : answer));
        const answers = await Promise.all(apis.map(insist));
        expect(answers.filter(({ status }) => status >= 300).map(({ body }) => body)).toEqual([]);
        expect(new Set(answers.map(({ body }) => body.id)).size).toBe(1);
      }
    }

    const oldApi = await before.api();
    const oldWorker = await before.worker();
    expect(await before('backup', at('old.backup'))).toMatchObject({ status: 0 });
    let [, newApi, newWorker] = await Promise.all([sendWave(oldApi), after.api(), after.worker()]);
    await isIdle();
    const earlier = attemptsBy(false);

    await Promise.all([sendWave(oldApi, newApi), after('backup', at('new.backup'))]);
    await killed(newWorker);
    await after('reconcile');
    await sendWave(newApi);
    await isIdle();
    expect(attemptsBy(false) - earlier).toBeGreaterThanOrEqual(WAVE);

    newWorker = await after.worker();
    await sendWave(oldApi, newApi);
    await Promise.all([killed(oldWorker), stopped(oldApi), sendWave(newApi)]);
    await before('reconcile');
    await isIdle();
    expect(attemptsBy(true)).toBeGreaterThanOrEqual(WAVE);
    await expect
      .poll(() => rows(`select 1 from workers where "queuesJournal" is null and "aliveUntil" > ${Date.now()}`))
      .toEqual([]);
    await sendWave(newApi);
    await isIdle();
    await Promise.all([stopped(newWorker), stopped(newApi)]);

    const publicKey = createPublicKey((await after('keys', 'export')).stdout);
    const scene = { publicKey, states: { delivered: sent } };
    await check({ ...scene, query: rows, work: after.directories() });
    expect(await after('audit', 'verify')).toMatchObject({ status: 0 });
    for (const backup of ['old.backup', 'new.backup']) {
      const databaseUrl = newDatabase(servers.postgres);
      expect(await host(`from ${backup}`, { databaseUrl })('restore', at(backup))).toMatchObject({ status: 0 });
      const query = (sql) => rowsOf(databaseUrl, sql);
      const signatures = 'select "jobId", signature from signatures order by 1';
      expect(query(signatures)).toEqual(rows(signatures));
      await check({ ...scene, query });
    }
  },
  300_000,
);
