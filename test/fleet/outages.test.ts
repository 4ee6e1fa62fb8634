import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { ADAPTERS } from '../../src/adapters/open.ts';
import { check } from '../faults/checker.ts';
import { sceneIn } from '../faults/scene.ts';
import { finished, packetForm } from '../http/fixtures.ts';
import { backEndOf } from '../support/backend.ts';
import { filesHolding, scratch } from '../support/folders.ts';
import { latch, openIn, watchedSigner } from '../support/library.ts';
import { contract } from '../support/pdf.ts';
import { startPki } from '../support/pki.ts';
import { needing } from '../support/programs.ts';
import { form, serviceIn } from '../support/service.ts';
import { startVault } from '../support/vault.ts';
import { cableTo, rowsOf } from './support.ts';

const SEAL = 'POST /v1/seals';
/** With no retry to spend, a job that spent one would be parked. */
const STRICT = { workerWorkspace: 'disk', unknownRetries: 0, lease: '2s', retryDelay: '50ms', maxRetryDelay: '200ms' };
const sealOf = (marker, seal = {}) => form({ seal, password: 'secret', file: contract(marker) });
const directoriesIn = (at) => readdirSync(at('data', 'work'));
const outagesIn = (at) =>
  rowsOf(backEndOf(at).databaseUrl, `select id from attempts where "errorClass" = 'unavailable'`).length;

/** A service that reaches the server of `setting` by a cable. */
async function cabled(setting, options = {}) {
  const at = scratch();
  const cable = await cableTo(backEndOf(at)[setting]);
  const service = await serviceIn(at, { ...options, settings: { ...STRICT, [setting]: cable.url } });
  onTestFinished(cable.mend);
  return { at, cable, ...service, app: await service.as('submitter') };
}

async function expectUnavailable(...answers) {
  for (const { status, headers, body } of await Promise.all(answers)) {
    expect([status, headers.get('retry-after')]).toEqual([503, '5']);
    expect(headers.get('content-type')).toContain('application/problem+json');
    expect(headers.get('content-disposition')).toBeNull();
    expect(body.detail).toMatch(/unavailable|sealed/);
  }
}

async function expectDelivered(app, id) {
  expect((await app.settled(id, ['delivered', 'rejected', 'parked'])).state).toBe('delivered');
}

/** A job that holds plaintext, and waits for its first signer call to answer. */
async function midJob() {
  const [signing, answer] = [latch(), latch()];
  const signer = watchedSigner((call) => {
    signing.open();
    return call === 1 ? answer : undefined;
  });
  const service = await cabled('databaseUrl', { signer });
  const { id } = (await service.app(SEAL, sealOf('MARKER-1'))).body;
  await signing;
  expect(filesHolding(service.at('data'), 'MARKER')).toHaveLength(1);
  return { ...service, id, signer, answer };
}

test('while the database is down, plaintext is purged and the API answers 503; then the same bytes are signed', async () => {
  const { at, cable, app, anyone, id, signer, answer } = await midJob();
  cable.cut();
  answer.open();
  await expect.poll(() => directoriesIn(at)).toEqual([]);
  await expectUnavailable(app(SEAL, sealOf('MARKER-2')), app(`GET /v1/jobs/${id}`), anyone('GET /readyz'));
  expect((await anyone('GET /healthz')).status).toBe(200);

  cable.mend();
  await expectDelivered(app, id);
  await finished(app, sealOf('MARKER-2'), SEAL);
  await check(await sceneIn(at, { signerCalls: signer.calls, publicKey: signer.publicKey, states: { delivered: 2 } }));
});

test('plaintext is purged when its lease runs out, though the database neither answers nor refuses', async () => {
  const { at, cable, app, id } = await midJob();
  cable.silence();
  // Well short of the minute after which a query is given up.
  await expect.poll(() => directoriesIn(at), { timeout: 30_000 }).toEqual([]);
  cable.mend();
  await expectDelivered(app, id);
});

test('a worker whose first heartbeat meets an outage still works', async () => {
  const at = scratch();
  const app = await (await serviceIn(at, { worker: false })).as('submitter');
  const cable = await cableTo(backEndOf(at).databaseUrl);
  let commits = 0;
  // The first enlists it.
  cable.onSend = (chunk, loseReply) => chunk.includes('commit\0') && ++commits === 2 && loseReply();
  await serviceIn(at, { api: false, settings: { databaseUrl: cable.url } });
  const { id } = (await app(SEAL, sealOf('MARKER-1'))).body;
  await expectDelivered(app, id);
});

test('a run that loses the reply to its acceptance gives each file one job', async () => {
  const at = scratch();
  const cable = await cableTo(backEndOf(at).databaseUrl);
  const chancery = await openIn(at, { databaseUrl: cable.url, maxFileSize: '100KiB' });
  const files = [at.write('good.pdf', contract('MARKER-1', '')), at.write('large.pdf', randomBytes(200_000))];
  let isAccepting = false;
  cable.onSend = (chunk, loseReply) => {
    isAccepting ||= chunk.includes('insert into "jobs"');
    if (!isAccepting || !chunk.includes('commit\0')) return;
    cable.onSend = undefined;
    loseReply();
  };
  const results = await chancery.seal(files);
  expect(cable.onSend).toBeUndefined();
  expect(results.map(({ state }) => state)).toEqual(['delivered', 'rejected']);
  expect(rowsOf(backEndOf(at).databaseUrl, 'select id from jobs order by state')).toEqual(
    results.map(({ jobId }) => ({ id: jobId })),
  );
});

test('while the object store is down, plaintext is purged and uploads and downloads get 503', async () => {
  const { at, cable, app, anyone } = await cabled('s3Url');
  const done = await finished(app);
  const download = () => app(`GET /v1/jobs/${done.id}/artifacts/packet.pdf`);
  let puts = 0;
  // The first is the upload, and the second the decrypted result.
  cable.onSend = (chunk) => chunk.toString('latin1').startsWith('PUT /') && ++puts === 2 && cable.cut();
  const { id } = (await app(SEAL, sealOf('MARKER-1', { embed: true }))).body;
  await expect.poll(() => outagesIn(at), { interval: 100 }).toBeGreaterThan(1);
  expect(filesHolding(at('data'), 'MARKER')).toEqual([]);
  const large = form({ file: randomBytes(20 * 2 ** 20) });
  await expectUnavailable(app(SEAL, sealOf('MARKER-2')), app(SEAL, large), download(), anyone('GET /readyz'));
  expect(rowsOf(backEndOf(at).databaseUrl, `select 1 from events where body like '%downloaded%'`)).toEqual([]);

  cable.mend();
  await expectDelivered(app, id);
  expect((await download()).status).toBe(200);
});

needing('openssl', 'vault')(
  'while the signer is down, what needs it gets 503 or waits, and the rest goes on',
  async () => {
    const [at, pki, vault] = [scratch(), await startPki(), await startVault()];
    onTestFinished(() => Promise.all([pki.close(), vault.stop()]));
    const issued = pki.issue();
    const school = { type: 'vault', key: await vault.importKey(issued.key), certificateFile: issued.chainFile };
    const settings = { ...STRICT, vaultServer: vault.server, signers: { school } };
    const { as, anyone } = await serviceIn(at, { settings, worker: false });
    const app = await as('submitter');
    const [signing, sealed] = [latch(), latch()];
    const openBlobs = async (config) => {
      const blobs = await ADAPTERS.openBlobs(config);
      async function keep(...args) {
        signing.open();
        await sealed;
        return blobs.files.keep(...args);
      }
      return { ...blobs, files: { ...blobs.files, keep } };
    };
    await serviceIn(at, { settings, api: false, parts: { openBlobs } });
    const { id } = (await app(SEAL, sealOf('MARKER-1', { embed: true }))).body;
    await signing;

    await vault.whileSealed(async () => {
      sealed.open();
      await expect.poll(() => outagesIn(at), { interval: 100 }).toBeGreaterThan(1);
      await expect.poll(() => directoriesIn(at)).toEqual([]);
      await expect.poll(async () => (await anyone('GET /readyz')).status).toBe(503);
      await expectUnavailable(app('POST /v1/packets', packetForm()));
      expect((await finished(app, sealOf('MARKER-2'), SEAL)).state).toBe('delivered');
    });
    await expectDelivered(app, id);
    await expect.poll(async () => (await anyone('GET /readyz')).status).toBe(200);
    expect((await finished(app)).state).toBe('delivered');
  },
);
