import { expect } from 'vitest';
import { mailServer } from '../support/mail.ts';
import { contract } from '../support/pdf.ts';
import { form } from '../support/service.ts';
import {
  browserTests,
  card,
  drop,
  office,
  pageAs,
  press,
  rowsOf,
  saved,
  shown,
  violationsOn,
  visit,
} from './support.ts';

const inBrowser = browserTests();

inBrowser('an operator clears a long queue, one job a double click, and sees each refusal', async () => {
  let isBroken = true;
  const service = await office({ beforeSigning: () => isBroken && Promise.reject(new Error('It was unplugged.')) });
  const [jobs, file] = [[], contract('parked')];
  for (let number = 0; number < 54; number++) {
    const seal = { key: `job-${number}`, password: { password: 'secret' } };
    jobs.push((await service.app('POST /v1/seals', form({ seal, file }))).body);
  }
  for (const { id } of jobs) await service.app.settled(id, ['parked']);
  isBroken = false;
  const page = await pageAs(service, 'operator', 'queue');
  const total = shown(page.locator('.selecting > h2'));
  await total.toBe('54 parked jobs');

  await rowsOf(page).first().getByRole('button', { name: 'Redrive' }).hover();
  for (const clickCount of [1, 2]) {
    await page.mouse.down({ clickCount });
    await page.mouse.up({ clickCount });
    await total.toBe('53 parked jobs');
  }
  expect(page.requests.filter((url) => url.endsWith('/redrive'))).toHaveLength(1);

  await page.route('**/redrive', (route) =>
    page.caller(`POST /v1/jobs/${jobs[1].id}/reject`).then(() => route.continue()),
  );
  await press(rowsOf(page).first(), 'Redrive');
  await total.toBe('52 parked jobs');
  await shown(page.getByRole('alert')).toMatch(/^job-1: .* is rejected, which is final/);
  expect(await page.evaluate(() => document.activeElement.className)).toBe('card');
  await page.unroute('**/redrive');

  await page.getByRole('link', { name: 'Next page' }).click();
  await shown(page.locator('a.name')).toBe('job-52\njob-53');
  await page.getByLabel('Select job-52').check();
  await shown(page.getByRole('alert')).toBe('');
  expect(await violationsOn(page)).toEqual([]);
  await page.getByLabel('Select job-53').check();
  await press(page, 'Redrive 2 selected');
  await total.toBe('50 parked jobs');
  await press(page, 'Select this page');
  await press(page, 'Reject 50 selected');
  await press(page, 'Reject the jobs');
  await page.getByText('Nothing waits for an operator').waitFor();
  expect((await page.caller('GET /v1/jobs?state=rejected&limit=1&count=true')).body.total).toBe(51);
});

inBrowser('a search finds a bounced job and is kept, a grant gives its PDF, and a submitter cancels', async () => {
  const service = await office({ settings: { smtp: (await mailServer()).smtp } });
  const recipients = [{ channel: 'email', address: 'gone@home.example', required: true }];
  const { id, deliveries } = await service.seal(['a', 'b', 'v1'], { embed: true, recipients });
  const admin = await service.as('admin');
  const bounce = { id: 'c1', messageId: deliveries[0].id, status: 'bounced' };
  expect((await admin('POST /v1/callbacks', bounce)).body.finalStatus).toBe('bounced');
  const stuck = await service.park('stuck', 'No reason', { deadline: '3h' });

  const page = await pageAs(service, 'operator', 'jobs?show=parked');
  await page.clock.setSystemTime(Date.now() + 5 * 86_400_000);
  await page.reload();
  await shown(rowsOf(page)).toMatch(/(3 h|2 h 5\d min) left/);
  await page.getByRole('searchbox').fill('a/b/v1');
  await shown(rowsOf(page)).toMatch(/^a \/ b \/ v1.*Delivered\s+Not reached/s);
  expect(await violationsOn(page)).toEqual([]);
  await page.locator('a.name').click();
  await shown(page.locator('.notice')).toContain('A required recipient was not reached');
  await shown(card(page, 'Signature').getByRole('button')).toBe('Evidence');
  await page.goBack();
  expect(await page.getByRole('searchbox').inputValue()).toBe('a/b/v1');

  const tokenId = (await page.caller('GET /v1/me')).body.id;
  const granting = await pageAs(service, 'admin', `jobs/${id}`);
  await press(granting, 'Grant access');
  await granting.getByLabel('Reader').selectOption(tokenId);
  await granting.getByLabel('Reason').fill('A complaint');
  expect(await violationsOn(granting)).toEqual([]);
  await press(granting, 'Grant');
  await granting.getByText('Granted to').waitFor();
  await visit(page, `jobs/${id}`);
  expect(String(await saved(page, 'result.pdf'))).toMatch(/^%PDF-/);
  expect(await violationsOn(page)).toEqual([]);

  const theirs = await pageAs(service, 'submitter', `jobs/${stuck.id}`);
  await press(theirs, 'Cancel');
  expect(await violationsOn(theirs)).toEqual([]);
  await press(theirs, 'Cancel the job');
  expect((await service.app.settled(stuck.id)).errorClass).toBe('cancelled');
});

inBrowser('Verify gives one verdict, puts failures first, and does not blame a PDF for an outage', async () => {
  const { app, seal, ...service } = await office();
  const { id } = await seal('contract-7', { embed: true });
  const [evidence, result] = await Promise.all(
    ['evidence', 'artifacts/result.pdf'].map(async (part) => (await app(`GET /v1/jobs/${id}/${part}`)).bytes),
  );
  const page = await pageAs(service, 'auditor', 'verify');
  const verdict = shown(page.locator('.verdict :is(h2, p)'));
  const findings = shown(page.locator('td .badge'));

  await page.route('**/verifications', (route) => route.abort());
  await drop(page, { 'a.json': evidence, 'a.pdf': result });
  await findings.toBe('Could not check\nCould not check');
  await page.unroute('**/verifications');
  await press(page, 'Check again');
  await verdict.toBe('Verified\n2 files: 2 passed.');

  await drop(page, { 'a.pdf': Buffer.concat([result, Buffer.from('\n')]) });
  await verdict.toBe('Not verified\n2 files: 1 failed, 1 without a PDF.');
  await findings.toBe('No match\nWithout its PDF');
  expect(await page.locator('main .good').count()).toBe(0);
  expect(await violationsOn(page)).toEqual([]);

  await press(page, 'Clear');
  await drop(page, { 'a.pdf': result });
  await verdict.toBe('Could not check\n1 file: 1 could not be checked.');
  const copies = Object.fromEntries(Array.from({ length: 5 }, (_, number) => [`${number}.pdf`, result]));
  await drop(page, { ...copies, 'a.json': evidence, 'z.pdf': contract('altered') });
  await verdict.toBe('Not verified\n8 files: 1 failed, 7 passed.');
  await shown(rowsOf(page).first()).toMatch(/^z\.pdf\s+No match/);
});
