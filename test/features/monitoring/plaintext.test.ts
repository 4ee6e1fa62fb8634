import { chmodSync, mkdirSync } from 'node:fs';
import { expect } from 'vitest';
import { commandIn } from '../../support/command.ts';
import { filesHolding, scratch } from '../../support/folders.ts';
import { hookServer, verified } from '../../support/hooks.ts';
import { contextIn, manualClock } from '../../support/library.ts';
import { pagesNamed } from '../../support/packets.ts';
import { needing } from '../../support/programs.ts';
import { callerOf, served } from '../../support/service.ts';
import { scrape } from './support.ts';

// Permissions bind root only once it has dropped the capability to override them.
const wrapper =
  process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override,-dac_read_search', '--inh-caps=-all'] : [];
const unprivileged = needing(...wrapper.slice(0, 1));
const LOCK = 'chmod 500 "$(dirname "$CHANCERY_FILE")"';

unprivileged(
  '191 jobs finish and one leaves plaintext: only that light is red, and the alert names the job',
  async () => {
    const [at, pager] = [scratch(), await hookServer()];
    const chancery = commandIn(at, { wrapper });
    for (let number = 0; number < 191; number++) at.write(`in/${number}.pdf`, pagesNamed(`MARKER-${number}`, 1));
    const size = pagesNamed('MARKER-last', 1).length;
    at.write('private-name.pdf', pagesNamed('MARKER-last', 1));
    expect((await chancery('seal', 'in')).status).toBe(0);
    const [{ jobId }] = (await chancery('seal', 'private-name.pdf', '--exec', LOCK, '--json')).lines;
    const [left, ...others] = filesHolding(at('data'), 'MARKER-');
    expect(others).toEqual([]);

    const env = { CHANCERY_ALERT_URL: pager.url, CHANCERY_CHECK_INTERVAL: '200ms', CHANCERY_PLAINTEXT_WINDOW: '1ms' };
    const { url } = await served(commandIn(at, { wrapper, env }));
    const api = callerOf(url, (await chancery('tokens', 'create', '--role', 'operator')).stdout.trim());
    const stuck = { jobId, state: 'committed', stalledTransition: 'committed → purged', signaturePresent: true };
    const alerts = ['plaintext_overdue', 'cleanup_incident'].map((name) => ({ name, ...stuck }));
    const health = { delivery: 'green', plaintext: 'red', firing: 2, alerts };
    expect((await api('GET /v1/health')).body).toMatchObject(health);

    await expect.poll(() => pager.calls.length).toBe(1);
    const secret = (await chancery('webhooks', 'secret')).stdout.trim();
    const text = expect.stringMatching(`plaintext_overdue: Job ${jobId} .*committed → purged. A signature exists`);
    expect(verified(pager.calls[0], secret)).toMatchObject({ type: 'alerts.firing', text, data: health });
    expect(pager.calls[0].body).not.toMatch(/private-name|chancery-test|MARKER/);
    const { status, stdout } = await commandIn(at, { wrapper, env })('alerts');
    expect(stdout).toMatch(
      new RegExp(`^Delivery: green. Plaintext: red. 2 alerts[^]*${jobId}[^]*2 firing in .*, sent`),
    );
    expect(status).toBe(1);

    const used = 'chancery_temporary_used_bytes{tenant="default",place="disk"}';
    await expect.poll(async () => (await scrape(api))[used]).toBeGreaterThan(size / 2);
    const metrics = await scrape(api);
    expect(metrics).toMatchObject({
      'chancery_jobs_finished_total{tenant="default",outcome="delivered"}': 191,
      'chancery_cleanup_failures_total{tenant="default",cause="purge_failed"}': 1,
      'chancery_batch_completion_seconds_count{tenant="default"}': 2,
      'chancery_healthy{tenant="default",light="delivery"}': 1,
      'chancery_healthy{tenant="default",light="plaintext"}': 0,
      [`chancery_alert{tenant="default",name="plaintext_overdue",job_id="${jobId}",stalled_transition="committed → purged",signature_present="true"}`]: 1,
    });
    expect(metrics['chancery_temporary_reserved_bytes{tenant="default",place="disk"}']).toBeGreaterThan(metrics[used]);
    expect(metrics['chancery_oldest_plaintext_directory_age_seconds{tenant="default"}']).toBeGreaterThan(0);
    expect(metrics['delivery_job_age_seconds{tenant="default",state="committed"}']).toBeGreaterThan(0);

    chmodSync(at('data', left, '..'), 0o700);
    expect((await chancery('quarantine', 'release')).status).toBe(0);
    await expect.poll(() => verified(pager.calls.at(-1), secret).type).toBe('alerts.resolved');
    expect(await chancery('alerts', '--json')).toMatchObject({ status: 0, lines: [{ plaintext: 'green', firing: 0 }] });
  },
);

unprivileged('a directory that is on no record, and will not go, is an incident too', async () => {
  const at = scratch();
  const stray = (await contextIn(at, { clock: manualClock() })).root.newDirectory();
  mkdirSync(`${stray}/inside`, { recursive: true, mode: 0o700 });
  chmodSync(stray, 0o500);
  const alerts = await commandIn(at, { wrapper })('alerts', '--json');
  chmodSync(stray, 0o700);
  expect(alerts).toMatchObject({
    status: 1,
    lines: [{ delivery: 'green', plaintext: 'red', alerts: [{ name: 'cleanup_incident', jobId: null }] }],
  });
});
