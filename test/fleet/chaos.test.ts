import { createPublicKey, verify } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { preAuthenticationEncoding } from '../../src/core/evidence/envelope.ts';
import { check } from '../faults/checker.ts';
import { IS_FULL } from '../support/campaign.ts';
import { filesIn, scratch, sha256 } from '../support/folders.ts';
import { statementOf } from '../support/packets.ts';
import { contract } from '../support/pdf.ts';
import { newDatabase, newPrefix, startPostgres, startS3 } from '../support/servers.js';
import { form } from '../support/service.ts';
import { fleetIn, killed, rowsOf } from './support.ts';

const WAVE = IS_FULL ? 200 : 60;
/** So many of each wave keep a signed PDF, which the workers write to the object store. */
const EMBEDDED = 10;
const SLOWLY = { interval: 250, timeout: 120_000 };

/** Stops a worker at a moment when its host holds plaintext. */
async function freezeAtWork({ host, run }) {
  function isCaught() {
    if (host.directories().length === 0) return false;
    run.child.kill('SIGSTOP');
    let isHolding = false;
    try {
      // It looks twice, since the signal takes a moment.
      isHolding = [1, 2].every(() => host.plaintext().length > 0);
    } finally {
      if (!isHolding) run.child.kill('SIGCONT');
    }
    return isHolding;
  }
  await expect.poll(isCaught, { ...SLOWLY, interval: 2 }).toBe(true);
}

test(`three workers finish at least ${5 * WAVE} jobs through kills, a freeze and restarts of both servers, and a restore has them all`, async () => {
  const [postgres, s3] = await Promise.all([startPostgres(), startS3()]);
  onTestFinished(() => Promise.all([postgres.stop(), s3.stop()]));
  const at = scratch();
  const { host, rows } = fleetIn(at, {
    databaseUrl: newDatabase(postgres.url),
    s3Url: newPrefix(s3.account),
    workerConcurrency: 8,
    maxRetryDelay: '1s',
    unknownRetries: 0,
  });
  const hosts = ['a', 'b', 'c'].map((name) => host(name));
  const [api, a, b, c] = await Promise.all([
    host('api').api(),
    ...hosts.map(async (host) => ({ host, run: await host.worker() })),
  ]);
  const count = (from) => rows(`select count(*) from ${from}`)[0].count;

  expect(await hosts[0]('backup', at('backup'))).toMatchObject({ status: 0 });

  let sent = 0;
  async function sendWave() {
    for (const [size, batch] of [
      [EMBEDDED, { embed: true }],
      [WAVE - EMBEDDED, {}],
    ]) {
      const files = Array.from({ length: size }, () => [`file-${++sent}`, contract(`MARKER-${sent}`)]);
      const body = form([['batch', batch], ['password', 'secret'], ...files]);
      await expect.poll(async () => (await api('POST /v1/batches', body)).status, SLOWLY).toBeLessThan(300);
    }
  }
  /** Sends waves until each of these is frozen with plaintext. */
  async function freeze(...workers) {
    const caught = Promise.all(workers.map(freezeAtWork)).then(() => true);
    do await sendWave();
    while (!(await Promise.race([caught, sleep(2000)])));
  }
  async function replace(worker) {
    await killed(worker.run);
    worker.run = await worker.host.worker();
  }
  async function restart(server, witness) {
    await freeze(witness);
    await server.crash();
    witness.run.child.kill('SIGCONT');
    await expect.poll(async () => (await api('GET /readyz')).status).toBe(503);
    await expect.poll(() => witness.run.output.stderr).toContain('"errorClass":"unavailable"');
    await server.start();
  }

  await freeze(a);
  await replace(a);

  await freeze(b);
  const frozen = `attempts join workers on workers.id = "workerId" where pid = ${b.run.child.pid} and "purgedAt" is null`;
  await expect.poll(() => count(`${frozen} and "endedAt" is null`), SLOWLY).toBe(0);
  expect(count(frozen)).toBeGreaterThan(0);
  b.run.child.kill('SIGCONT');

  await restart(postgres, c);
  await restart(s3, a);

  await freeze(b, c);
  await Promise.all([replace(b), replace(c)]);

  const open = `select state, "errorClass", count(*) from jobs where state <> 'delivered' group by 1, 2`;
  await expect.poll(() => rows(open), SLOWLY).toEqual([]);
  expect([a, b, c].map(({ run }) => run.child.exitCode)).toEqual([null, null, null]);
  expect(count(`attempts where "errorClass" = 'lease_lost'`)).toBeGreaterThan(0);
  expect(rows('select "jobId" from "signerCalls" group by 1 having count(distinct "idempotencyKey") > 1')).toEqual([]);

  const key = createPublicKey((await hosts[0]('keys', 'export')).stdout);
  const work = hosts.flatMap((host) => host.directories());
  await check({ query: rows, work, publicKey: key, states: { delivered: sent } });
  const kept = rows('select id from jobs where "artifactKey" is not null');
  expect(kept).toHaveLength((sent / WAVE) * EMBEDDED);
  for (const { id } of kept) {
    const envelope = (await api(`GET /v1/jobs/${id}/evidence`)).body;
    const [payload, signature] = [envelope.payload, envelope.signatures[0].sig].map((text) =>
      Buffer.from(text, 'base64'),
    );
    expect(verify(null, preAuthenticationEncoding(payload), key, signature)).toBe(true);
    const { bytes } = await api(`GET /v1/jobs/${id}/artifacts/result.pdf`);
    expect(sha256(bytes)).toBe(statementOf(envelope).subject[0].digest.sha256);
  }

  await expect.poll(() => ['a', 'b', 'c'].flatMap((name) => filesIn(at(name, 'spool')))).toEqual([]);
  expect([...hosts, host('api')].flatMap((host) => host.plaintext())).toEqual([]);

  await Promise.all([a, b, c].map(({ run }) => run.child.kill('SIGTERM') && run.ended));
  const databaseUrl = newDatabase(postgres.url);
  expect(await host('heir', { databaseUrl })('restore', at('backup'))).toMatchObject({ status: 0 });
  const restored = (query) => rowsOf(databaseUrl, query);
  const signatures = 'select "jobId", signature from signatures order by 1';
  expect(restored(signatures)).toEqual(rows(signatures));
  await check({ query: restored, publicKey: key, states: { delivered: sent } });
}, 300_000);
