import { expect } from 'vitest';
import { finished, packetForm } from '../http/fixtures.ts';
import { MINUTE, skippingClock } from '../support/clock.ts';
import { commandIn } from '../support/command.ts';
import { scratch } from '../support/folders.ts';
import { latch } from '../support/library.ts';
import { callerOf, served } from '../support/service.ts';
import { browserTests, card, office, pageAs, pageOf, rowsOf, shown, signIn, violationsOn } from './support.ts';

const inBrowser = browserTests();

const lightsOn = (page) => shown(page.getByRole('status', { name: /health$/ }).locator('strong'));

inBrowser(
  'each light turns red by itself, an alert names the job, and neither stays lit without the service',
  async () => {
    const [clock, reached, released] = [skippingClock({ wakes: false }), latch(), latch()];
    function beforeSigning() {
      reached.open();
      return released;
    }
    const service = await office({ parts: { clock }, settings: { lease: '1h' }, beforeSigning });
    const page = await pageAs(service, 'operator');
    await lightsOn(page).toBe('On time\nClean');

    const sealing = service.seal('slow');
    await reached;
    clock.skip(16 * MINUTE);
    await lightsOn(page).toBe('On time\nLeft behind');
    const alert = await rowsOf(card(page, 'Alerts')).innerText();
    released.open();
    expect(alert).toMatch(new RegExp(`Plaintext overdue.*${(await sealing).id.slice(-8)}.*→.*None`, 's'));

    const { id } = await service.park('stuck', 'No reason', { deadline: '10m' });
    clock.skip(8 * MINUTE);
    await lightsOn(page).toBe('At risk\nClean');
    for (const hasText of ['Deadline near', 'Job parked'])
      await rowsOf(card(page, 'Alerts')).filter({ hasText }).locator(`a[href="#/jobs/${id}"]`).waitFor();

    await service.close();
    await lightsOn(page).toBe('Unknown\nUnknown');
    await shown(page.getByRole('alert').first()).toContain('does not answer');
  },
);

inBrowser('all alerts are listed with keys and their runbook, under a warning that no worker runs', async () => {
  const clock = skippingClock({ wakes: false });
  const service = await office({ parts: { clock }, worker: false });
  for (const [key, deadline] of ['1m', '1m', '1m', '1m', '1m', '1m', '10m'].entries())
    await service.app('POST /v1/packets', packetForm({ key: `k${key}`, deadline }));
  clock.skip(8 * MINUTE);
  const page = await pageAs(service, 'operator');
  const alerts = card(page, 'Alerts');
  await shown(rowsOf(alerts).locator('.badge')).toBe(`No worker\n${'Deadline missed\n'.repeat(6)}Deadline near`);
  // The first row stands for all seven jobs, and counts as one alert.
  await shown(alerts).toMatch(/Alerts\s+8 firing/);
  await shown(rowsOf(alerts).last()).toContain('k6');
  await shown(page.getByRole('alert')).toContain('No worker is running');
  await shown(page.locator('.heading .badge')).toBe('No worker');
  expect(await violationsOn(page)).toEqual([]);

  const [runbook] = await Promise.all([page.waitForEvent('popup'), rowsOf(alerts).last().getByText('Runbook').click()]);
  await shown(runbook.locator('h2:target')).toBe('deadline_near');
  expect(await violationsOn(runbook)).toEqual([]);
});

inBrowser('the throughput plot has the jobs of a service that was killed', async () => {
  const at = scratch();
  const serve = (checkInterval) => served(commandIn(at, { env: { CHANCERY_CHECK_INTERVAL: checkInterval } }));
  const token = (await commandIn(at)('tokens', 'create', '--role', 'admin')).stdout.trim();
  const first = await serve('1h');
  const submit = (_, key) => finished(callerOf(first.url, token), packetForm({ key }));
  await Promise.all(Array.from({ length: 20 }, submit));
  first.run.child.kill('SIGKILL');
  await first.run;

  const page = await pageOf(await serve('1s'));
  let plotted = [];
  page.on('response', async (response) => {
    if (response.url().includes('/samples')) plotted = (await response.json().catch(() => ({}))).samples ?? plotted;
  });
  await signIn(page, token);
  await card(page, 'Throughput').locator('canvas').waitFor();
  await expect.poll(() => plotted.reduce((sum, { delivered }) => sum + delivered, 0)).toBe(20);
  expect(await violationsOn(page)).toEqual([]);
});
