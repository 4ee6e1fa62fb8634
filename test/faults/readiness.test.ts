import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { expect } from 'vitest';
import { packetForm } from '../http/fixtures.ts';
import { commandIn } from '../support/command.ts';
import { scratch } from '../support/folders.ts';
import { hookServer } from '../support/hooks.ts';
import { contract } from '../support/pdf.ts';
import { callerOf, served } from '../support/service.ts';
import { volumeOn, withVolume } from '../support/volumes.ts';

/** An installation with a backup, whose folder `name` is a small volume. */
async function installedOn(name, env = {}) {
  const at = scratch();
  const volume = await volumeOn(at, name);
  const settings = { CHANCERY_JOURNAL_FOLDER: at('journal'), CHANCERY_CHECK_INTERVAL: '100ms', ...env };
  const chancery = commandIn(at, { wrapper: volume.wrapper, env: settings });
  const token = (await chancery('tokens', 'create', '--role', 'admin')).stdout.trim();
  await chancery('backup', 'first.backup');
  return { at, chancery, token, ...volume };
}

/** Stops the process `pid` while it is in no write, and ends every job's time. It runs where the volume is mounted. */
const PAUSE_AND_EXPIRE = `
  const { DatabaseSync } = require('@photostructure/sqlite');
  const [file, pid] = process.argv.slice(1);
  const database = new DatabaseSync(file, { timeout: 60_000 });
  database.exec('begin immediate');
  process.kill(Number(pid), 'SIGSTOP');
  database.exec('update jobs set deadline = ' + Date.now() + '; commit');
`.replace('@photostructure/sqlite', createRequire(import.meta.url).resolve('@photostructure/sqlite'));

for (const name of ['data', 'journal']) {
  withVolume(`with the ${name} volume full, the service is not ready, and pages without a write`, async () => {
    const pager = await hookServer();
    const pages = () => pager.calls.map(({ body }) => JSON.parse(body));
    const raised = () => pages().flatMap(({ data }) => data.raised);
    // Its timestamp authority is down, so a job that needs one waits for its deadline.
    const authority = await hookServer(() => [503]);
    const env = { CHANCERY_ALERT_URL: pager.url, CHANCERY_TIMESTAMP_URL: authority.url, CHANCERY_RETRY_DELAY: '1m' };
    const { at, chancery, token, wrapper, fill, free } = await installedOn(name, env);
    const { run, url } = await served(chancery);
    const api = callerOf(url, token);
    const waiting = await api('POST /v1/packets', packetForm({ signature: { level: 'B-T' }, deadline: '1h' }));
    expect(waiting.status).toBe(202);

    await expect.poll(async () => (await api(`GET /v1/jobs/${waiting.body.id}`)).body.errorClass).toBe('unavailable');
    const [program, ...rest] = [...wrapper, process.execPath, '-e', PAUSE_AND_EXPIRE];
    execFileSync(program, [...rest, at('data/chancery.db'), String(run.child.pid)]);
    fill();
    run.child.kill('SIGCONT');
    expect((await api('POST /v1/packets', packetForm({ key: 'more' }))).status).toBe(503);
    expect(await api('GET /readyz')).toMatchObject({ status: 503, body: { detail: expect.stringContaining('full') } });
    expect((await api('GET /v1/health')).body.delivery).toBe('red');
    await expect.poll(raised).toContainEqual(expect.objectContaining({ name: 'deadline_missed' }));
    expect(raised()).toContainEqual(expect.objectContaining({ name: 'not_ready' }));

    free();
    await expect.poll(async () => (await api('GET /readyz')).status).toBe(200);
    await expect.poll(() => pages().at(-1).data.alerts).toMatchObject([{ name: 'deadline_missed' }]);
    expect(raised().filter((alert) => alert.name === 'deadline_missed')).toHaveLength(1);
  });

  withVolume(`with the ${name} volume full, commands that read still work, though a repair is due`, async () => {
    const { at, chancery, fill } = await installedOn(name);
    await chancery('seal', at.write('a.pdf', contract('a', '')));
    const soon = at.write('soon.json', JSON.stringify({ deadline: '2s' }));
    await chancery('seal', at.write('b.pdf', contract('b', '')), '--config', soon, '--exec', 'kill -KILL $PPID');
    fill();
    const [list, alerts, receipt, log] = [
      await chancery('jobs', 'list', '--json'),
      await chancery('alerts'),
      await chancery('jobs', 'receipt', 'a.pdf'),
      await chancery('audit', 'verify'),
    ];
    expect(list.lines).toHaveLength(2);
    expect(alerts).toMatchObject({ status: 1, stdout: expect.stringMatching(/not_ready.*\n.*full/) });
    expect([receipt.status, log.status]).toEqual([0, 0]);
  });
}
