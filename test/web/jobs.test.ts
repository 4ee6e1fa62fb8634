import { expect } from 'vitest';
import { sink } from '../http/fixtures.ts';
import { browserTests, card, office, pageAs, press, rowsOf, saved, shown, visit } from './support.ts';

const inBrowser = browserTests();

inBrowser('jobs are found by key, id, digest and state, and show their time left', async () => {
  const service = await office();
  const [first, second] = [await service.seal(['Zoë', '2027']), await service.seal('lease', { password: undefined })];
  await service.park('stuck', 'No reason', { deadline: '3h' });
  const page = await pageAs(service, 'auditor', 'jobs');
  const names = shown(page.locator('a.name'));
  await names.toBe('stuck\nlease\nZoë / 2027');
  await shown(rowsOf(page).first()).toMatch(/Parked.*2 h 5\d min left/s);

  const searches = [
    ['Zoë / 2027', 'Zoë / 2027'],
    [second.id.slice(-8), 'lease'],
    [first.inputSha256, 'Zoë / 2027'],
    ['nobody', ''],
  ];
  for (const [text, found] of searches) {
    await page.getByRole('searchbox').fill(text);
    await shown(page.locator('a.name, .empty strong')).toBe(found || 'No job matches');
  }
  expect(page.url()).not.toContain('nobody');
  await page.getByRole('searchbox').clear();
  for (const [name, found] of Object.entries({ Open: 'stuck', Rejected: 'lease', Delivered: 'Zoë / 2027' })) {
    await page.getByRole('link', { name, exact: true }).click();
    await shown(page.locator('a.name')).toBe(found);
  }
  await service.seal('newcomer');
  await shown(page.locator('a.name')).toBe('newcomer\nZoë / 2027');
});

inBrowser("a job's page has its timeline, attempts, signature, deliveries and retention", async () => {
  const address = await sink();
  const service = await office({ settings: { webhooks: { allowPrivate: ['127.0.0.1'] } } });
  const { id } = await service.park('contract-7', 'The token was pulled out.', {
    embed: true,
    recipients: [{ channel: 'webhook', address }],
  });
  const page = await pageAs(service, 'admin', `jobs/${id}`);
  await shown(card(page, 'Signature')).toContain('None');
  await press(page, 'Redrive');
  const job = await service.app.settled(id);

  await shown(card(page, 'Timeline')).toMatch(
    /Accepted.*attempt 1.*Parked.*redrive.*attempt 2.*Committed.*Purged.*Delivered/s,
  );
  await shown(card(page, 'Attempts')).toMatch(/The token was pulled out.*Purged.*Succeeded.*Purged/s);
  await shown(card(page, 'Signature')).toMatch(new RegExp(`Present.*${job.keyId}.*${job.resultSha256}`, 's'));
  await shown(card(page, 'Deliveries')).toMatch(new RegExp(`${address}.*Accepted`, 's'));
  await shown(card(page, 'Retention')).toMatch(/default@0.*Inputs\s+workspace\s+Deleted.*Artifacts\s+vault\s+Kept/s);
  expect(JSON.parse(await saved(page, 'Evidence'))).toEqual((await service.app(`GET /v1/jobs/${id}/evidence`)).body);
  expect(await saved(page, 'result.pdf')).toEqual((await service.app(`GET /v1/jobs/${id}/artifacts/result.pdf`)).bytes);

  await visit(page, 'jobs/unknown');
  await shown(page.getByRole('alert')).toContain('No job has that id');
});

inBrowser('an operator redrives one parked job, and rejects another with a reason', async () => {
  const service = await office();
  const [kept, dropped] = [await service.park('kept'), await service.park('dropped')];
  const page = await pageAs(service, 'operator', 'queue');
  await shown(rowsOf(page)).toMatch(/kept.*The token was pulled out.*dropped/s);

  await press(rowsOf(page).first(), 'Reject');
  await press(page, 'Keep it');
  await press(rowsOf(page).first(), 'Redrive');
  expect((await service.app.settled(kept.id)).state).toBe('delivered');
  await shown(page.locator('a.name')).toBe('dropped');

  await press(page, 'Reject');
  await page.getByLabel('Reason').fill('Sent by mistake');
  await press(page, 'Reject the job');
  await shown(page.locator('main')).toContain('Nothing waits for an operator');
  expect(await service.app.settled(dropped.id)).toMatchObject({
    errorClass: 'operator_rejected',
    reason: 'Sent by mistake',
  });
});
