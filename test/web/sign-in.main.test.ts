import { expect } from 'vitest';
import { sink } from '../http/fixtures.ts';
import { HOUR, skippingClock } from '../support/clock.ts';
import { scratch } from '../support/folders.ts';
import { identityProvider } from '../support/oidc.ts';
import { callerOf } from '../support/service.ts';
import { browserTests, card, office, pageAs, pageOf, press, rowsOf, shown, violationsOn, visit } from './support.ts';

const inBrowser = browserTests();

inBrowser('a person signs in at the provider, and stays so until they sign out or the session expires', async () => {
  const accounts = { ada: { name: 'Ada Byron', groups: ['it'] }, guest: { groups: [] } };
  const [provider, clock] = [await identityProvider(scratch(), accounts), skippingClock({ wakes: false })];
  const oidc = { ...provider.settings, groups: [{ group: 'it', role: 'admin' }] };
  const service = await office({ settings: { oidc }, parts: { clock } });
  provider.admit(service.url);
  await service.seal('contract-7');
  const page = await pageOf({ ...service, elsewhere: provider.issuer });
  async function signInAs(login) {
    await page.context().clearCookies();
    await press(page, 'Continue with your work account');
    await page.locator('[name=login]').fill(login);
    await press(page, 'Log in');
  }
  await visit(page, 'jobs');
  await signInAs('guest');
  await shown(page.getByRole('alert')).toContain('no group');
  expect(await violationsOn(page)).toEqual([]);
  await signInAs('ada');
  await shown(rowsOf(page)).toContain('contract-7');
  expect(page.url()).toBe(`${service.url}/#/jobs`);

  // A link with a false answer changes nothing, and a form on another origin has no session to ride on.
  await page.goto(`${service.url}/?code=1&state=2#/administration`);
  await shown(rowsOf(card(page, 'People'))).toContain('Ada Byron');
  const other = await page.context().newPage();
  await other.goto(`${provider.issuer}/interaction/any`);
  await other.evaluate((action) => Object.assign(document.forms[0], { action }), `${service.url}/v1/retention/run`);
  const [forged] = await Promise.all([other.waitForResponse(/retention/), press(other, 'Log in')]);
  expect(forged.status()).toBe(401);
  await other.close();

  const session = callerOf(service.url, await page.evaluate(() => sessionStorage.getItem('chancery.token')));
  expect((await session('GET /v1/me')).status).toBe(200);
  await press(page, 'Sign out');
  await expect.poll(async () => (await session('GET /v1/me')).status).toBe(401);

  await signInAs('ada');
  await shown(page.locator('h1')).toBe('Administration');
  await press(card(page, 'People'), 'End sessions');
  await press(page, 'End the sessions');
  await shown(page.getByRole('alert')).toBe('Your session has ended. Sign in again.');

  await signInAs('ada');
  await shown(page.locator('h1')).toBe('Administration');
  clock.skip(8 * HOUR);
  await visit(page, 'batches');
  await shown(page.getByRole('alert')).toBe('Your session has ended. Sign in again.');
});

inBrowser('a reload while the API hangs or is down shows a message, and then recovers', async () => {
  const page = await pageAs(await office(), 'submitter', 'jobs');
  const faults = [
    // The page's own time limit ends this one.
    [() => {}, 'does not answer'],
    [(route) => route.abort('connectionrefused'), 'does not answer'],
    [(route) => route.fulfill({ status: 502, body: 'Bad gateway' }), 'status 502'],
  ];
  for (const [fault, message] of faults) {
    await page.route('**/v1/**', fault);
    await page.reload();
    await shown(page.getByRole('status')).toMatch(/Waiting for the service|keeps trying/);
    await page.getByRole('alert').filter({ hasText: message }).waitFor();
    expect([await page.getByLabel('API token').count(), await violationsOn(page)]).toEqual([0, []]);
    await page.unroute('**/v1/**');
    await page.getByText('No jobs yet').waitFor();
    expect(await page.getByRole('alert').count()).toBe(0);
  }
});

inBrowser('an admin makes and revokes a token, and adds and removes an endpoint', async () => {
  const service = await office({ settings: { webhooks: { allowPrivate: ['127.0.0.1'] } } });
  const page = await pageAs(service, 'admin', 'administration');
  const [tokens, endpoints] = [card(page, 'Tokens'), card(page, 'Webhook endpoints')];
  const focused = page.locator(':focus');
  await tokens.getByLabel('Label').fill('Payroll <b>');
  await tokens.getByLabel('Role').selectOption('auditor');
  await tokens.getByRole('button', { name: 'Make a token' }).dblclick();
  const made = callerOf(service.url, await page.getByLabel('The new token').inputValue());
  expect(await focused.inputValue()).toBe(made.token);
  expect((await made('GET /v1/tokens')).body.tokens.filter(({ label }) => label)).toMatchObject([
    { label: 'Payroll <b>', role: 'auditor', expiresAt: expect.any(String) },
  ]);

  await page.getByLabel('Endpoint URL').fill('ftp://127.0.0.1/');
  await press(page, 'Add the endpoint');
  await shown(endpoints.getByRole('alert')).toContain('http');
  const url = await sink();
  await page.getByLabel('Endpoint URL').fill(url);
  await page.getByLabel('Bounces').check();
  await press(page, 'Add the endpoint');
  expect(await page.getByLabel('The secret that signs').inputValue()).toMatch(/^whsec_/);
  await shown(rowsOf(endpoints)).toContain('Outcomes, Bounces');
  expect(await violationsOn(page)).toEqual([]);

  await press(tokens, 'Done');
  expect(await page.getByLabel('The new token').count()).toBe(0);
  const row = rowsOf(tokens).filter({ hasText: 'Payroll <b>' });
  await press(row, 'Revoke');
  expect(await violationsOn(page)).toEqual([]);
  await press(row, 'Revoke the token');
  await shown(row).toContain('Revoked');
  expect([(await made('GET /v1/me')).status, await focused.getAttribute('aria-label')]).toEqual([401, 'Tokens']);

  await press(endpoints, 'Remove');
  await press(endpoints, 'Remove the endpoint');
  await shown(rowsOf(endpoints)).toBe('');
  expect((await page.caller('GET /v1/webhooks')).body.webhooks).toEqual([]);
});
