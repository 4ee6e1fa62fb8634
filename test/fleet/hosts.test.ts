import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { VERSION } from '../../src/adapters/system/version.ts';
import { scratch } from '../support/folders.ts';
import { latch } from '../support/library.ts';
import { contract } from '../support/pdf.ts';
import { startPki } from '../support/pki.ts';
import { needing } from '../support/programs.ts';
import { form } from '../support/service.ts';
import { fleetIn, killed } from './support.ts';

/** The host `lost` gets `signal` while it holds a job's plaintext, and `other` takes the job as far as it may. */
async function afterLoss(signal) {
  const [at, pki, asked] = [scratch(), await startPki(), latch()];
  onTestFinished(() => pki.close());
  const { host, rows } = fleetIn(at, { timestampUrl: pki.timestampUrl, trustFile: pki.root.file });
  const [lost, other] = [host('lost'), host('other')];
  const [api, run] = await Promise.all([other.api(), lost.worker()]);
  pki.intercept = () => {
    pki.intercept = undefined;
    asked.open();
    return true;
  };
  const seal = { embed: { level: 'B-T' } };
  const { id } = (await api('POST /v1/seals', form({ seal, password: 'secret', file: contract() }))).body;
  await asked;
  run.child.kill(signal);
  await other.worker();
  await api.settled(id, ['committed']);
  expect(lost.plaintext()).toHaveLength(1);
  const hostId = readFileSync(at('lost', 'host.id'), 'utf8').trim();
  return { api, id, lost, other, run, rows, hostId };
}

needing('openssl')("a lost host's job stays committed under an open incident, until the host returns", async () => {
  const { api, id, lost, other, run, hostId } = await afterLoss('SIGKILL');
  const [incidents, workers] = await Promise.all([other('quarantine', 'list'), other('workers', '--json')]);
  expect(incidents).toMatchObject({ status: 3, stdout: expect.stringContaining(`Job ${id}: host ${hostId} was lost`) });
  expect(incidents.stdout).toContain(lost.directories()[0]);
  expect(workers.lines.filter(({ incidents }) => incidents > 0)).toMatchObject([
    { pid: run.child.pid, host: hostId, state: 'lost', incidents: 1 },
  ]);
  expect((await other('quarantine', 'release')).status).toBe(3);
  expect((await api(`GET /v1/jobs/${id}/artifacts/result.pdf`)).status).toBe(409);
  const next = await api('POST /v1/seals', form({ password: 'secret', file: contract('next') }));
  expect((await api.settled(next.body.id)).state).toBe('delivered');
  expect((await api(`GET /v1/jobs/${id}`)).body.state).toBe('committed');

  await lost.worker();
  expect((await api.settled(id)).state).toBe('delivered');
  expect(lost.directories()).toEqual([]);
  expect((await other('quarantine', 'list')).status).toBe(0);
});

needing('openssl')("an operator attests that a silent host's storage is gone, and its job ends once", async () => {
  const { api, id, lost, other, run, rows, hostId } = await afterLoss('SIGSTOP');
  const [{ hostId: running }] = rows(`select "hostId" from workers where role = 'api'`);
  const refusals = await Promise.all([
    other('quarantine', 'attest', 'nowhere'),
    other('quarantine', 'attest', running),
  ]);
  expect(refusals.map(({ stderr }) => stderr)).toEqual([
    expect.stringContaining('No host has that id'),
    expect.stringContaining('is running'),
  ]);
  expect(await other('quarantine', 'attest', hostId)).toMatchObject({ status: 0, stdout: 'Closed 1 incident.\n' });
  expect((await api(`GET /v1/jobs/${id}`)).body.state).toBe('delivered');

  run.child.kill('SIGCONT');
  await expect.poll(lost.directories).toEqual([]);
  run.child.kill('SIGTERM');
  expect((await run.ended).status).toBe(0);
  const [audit, incidents] = await Promise.all([other('audit', 'export'), other('quarantine', 'list')]);
  const ends = audit.lines.filter(({ jobId }) => jobId === id).map(({ to, action }) => to ?? action);
  expect(ends.slice(ends.indexOf('committed'))).toEqual(['committed', 'storage_attested_gone', 'purged', 'delivered']);
  expect(incidents.status).toBe(0);
});

test('workers that start at once on an empty database are listed as alive, stopped or lost', async () => {
  const { host } = fleetIn(scratch(), { diskBudget: '64MiB' });
  const sizes = [300, 400, 500];
  const runs = await Promise.all(sizes.map((size) => host(`h${size}`, { memoryBudget: `${size}MiB` }).worker()));
  runs[1].child.kill('SIGTERM');
  await Promise.all([runs[1].ended, killed(runs[2])]);

  const operator = host('operator');
  const [{ lines }, { stdout }] = await Promise.all([operator('workers', '--json'), operator('workers')]);
  expect(lines.sort((a, b) => a.memoryBudget - b.memoryBudget)).toMatchObject(
    ['alive', 'stopped', 'lost'].map((state, index) => ({
      state,
      pid: runs[index].child.pid,
      version: VERSION,
      memoryBudget: sizes[index] * 2 ** 20,
      diskBudget: 64 * 2 ** 20,
      quarantined: false,
    })),
  );
  for (const { host, pid } of lines) expect(stdout).toContain(`(pid ${pid}), host ${host},`);
  expect(stdout).toMatch(/alive +worker .*, memory 300 MiB, disk 64 MiB, not quarantined, last heartbeat \d{4}-/);
});
