import { expect, test } from 'vitest';
import { commandIn } from '../support/command.ts';
import { scratch } from '../support/folders.ts';
import { TEMPLATE } from '../support/packets.ts';
import { contract } from '../support/pdf.ts';
import { callerOf, served } from '../support/service.ts';
import { browserTests, drop, office, pageAs, pageOf, press, rowsOf, shown, signIn, visit } from './support.ts';

const inBrowser = browserTests();

test('the page holds no data, and its policy allows nothing inline or from elsewhere', async () => {
  const { anyone, seal } = await office();
  const { id } = await seal('MARKER-key');
  const { status, headers, bytes } = await anyone('GET /');
  expect([status, headers.get('content-type')]).toEqual([200, 'text/html; charset=utf-8']);
  expect(headers.get('content-security-policy')).toMatch(/^default-src 'none';/);
  expect(headers.get('content-security-policy')).not.toMatch(/unsafe|\*|https?:|data:/);
  expect(String(bytes)).not.toMatch(new RegExp(`MARKER|${id}`));
});

test('the built command serves each file that the page names', async () => {
  const anyone = callerOf((await served(commandIn(scratch()))).url);
  const names = String((await anyone('GET /')).bytes).match(/(?<=(href|src)=")[^"]+/g);
  const answers = await Promise.all(names.map((name) => anyone(`GET /${name}`)));
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 200]);
});

inBrowser('data shows only between signing in and signing out, or the revocation of the token', async () => {
  const service = await office();
  await service.seal('contract-7');
  const page = await pageOf(service);
  await visit(page, 'jobs');
  await page.getByLabel('API token').waitFor();
  expect(page.requests.filter((url) => url.includes('/v1/'))).toEqual([]);

  const provider = await service.as('provider');
  for (const [token, refusal] of [
    ['chy_wrong', 'not valid'],
    [provider.token, 'can read nothing'],
    ['“chy”', 'not valid'],
  ]) {
    await signIn(page, token);
    await shown(page.getByRole('alert')).toContain(refusal);
  }
  const admin = await service.as('admin');
  await signIn(page, ` ${admin.token} `);
  await shown(rowsOf(page)).toContain('contract-7');
  await page.reload();
  await shown(rowsOf(page)).toContain('contract-7');
  expect(page.requests.join()).not.toContain('chy_');

  await press(page, 'Sign out');
  await shown(page.locator('body')).not.toContain('contract-7');
  expect(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage, document.cookie]))).not.toContain(
    'chy_',
  );

  await signIn(page, admin.token);
  await shown(rowsOf(page)).toContain('contract-7');
  await admin(`DELETE /v1/tokens/${admin.id}`);
  await visit(page, 'batches');
  await shown(page.getByRole('alert')).toContain('revoked');
  expect(await page.getByLabel('API token').isVisible()).toBe(true);
});

inBrowser('each role is offered only what it may do', async () => {
  const service = await office();
  const [parked, signed] = [await service.park('stuck'), await service.seal('done', { embed: true })];
  const offers = {
    submitter: ['Overview,Jobs,Batches,People and contracts,Templates,Send,Seal,Verify', false, true],
    operator: ['Overview,Jobs,Batches,People and contracts,Operator queue,Templates,Retention,Verify', true, false],
    auditor: ['Overview,Jobs,Batches,People and contracts,Operator queue,Templates,Retention,Verify', false, false],
    admin: [
      'Overview,Jobs,Batches,People and contracts,Operator queue,Templates,Retention,Send,Seal,Verify,Administration',
      true,
      true,
    ],
  };
  for (const [role, expected] of Object.entries(offers)) {
    const page = await pageAs(service, role, `jobs/${parked.id}`);
    const has = (name) => page.getByRole('button', { name, exact: true }).isVisible();
    await shown(page.locator('.timeline')).toContain('Parked');
    const sections = await page.getByRole('navigation', { name: 'Sections' }).getByRole('link').allInnerTexts();
    const remedies = [await has('Redrive'), await has('Reject')];
    await visit(page, `jobs/${signed.id}`);
    await shown(page.locator('.timeline')).toContain('Delivered');
    expect([sections.join(), remedies, await has('result.pdf')], role).toEqual([
      expected[0],
      [expected[1], expected[1]],
      expected[2],
    ]);
    expect(await has('Reject')).toBe(false);
  }
});

inBrowser('text that looks like HTML stays text', async () => {
  const text = '<img src=x onerror=alert(1)><b>"&amp;';
  const service = await office();
  const { id } = await service.park(text, text, { reference: text });
  const page = await pageAs(service, 'admin');
  await page.caller('POST /v1/templates', { ...TEMPLATE, owner: text });
  await page.caller(`POST /v1/jobs/${id}/holds`, { reason: text });
  async function isText() {
    await shown(page.locator('main')).toContain(text);
    expect(await page.locator('main img, main b:not(.legend b)').count()).toBe(0);
  }
  for (const place of ['', 'jobs', `jobs/${id}`, 'queue', 'templates', 'retention']) {
    await visit(page, place);
    await isText();
  }
  await visit(page, 'verify');
  await shown(page.locator('h1')).toBe('Verify');
  await drop(page, { [`${text}.json`]: text });
  await isText();
  await visit(page, 'seal');
  await shown(page.locator('h1')).toBe('Seal');
  await drop(page, { [`${text}.pdf`]: contract() });
  await isText();
  await press(page, 'Seal 1 PDF');
  await shown(page.locator('h1')).toContain('Batch');
  await isText();
});

inBrowser('a page that is past the rate limit says so, and waits as long as it is told', async () => {
  const service = await office({ settings: { rateLimit: 6 } });
  const page = await pageAs(service, 'submitter', 'jobs');
  await shown(page.locator('main')).toContain('No jobs yet');
  await page.clock.install();
  await expect.poll(async () => (await page.caller('GET /v1/me')).status).toBe(429);
  await visit(page, 'batches');
  await shown(page.getByRole('alert')).toContain('Rate limit');
  const asked = () => page.requests.filter((url) => url.includes('/v1/batches')).length;
  await page.clock.runFor(10_000);
  expect(asked()).toBe(1);
  await page.clock.runFor(60_000);
  await expect.poll(asked).toBe(2);
});
