import axe from 'axe-core';
import { chromium } from 'playwright-core';
import { afterAll, expect, onTestFinished } from 'vitest';
import { finished, started } from '../http/fixtures.ts';
import { backEndOf } from '../support/backend.ts';
import { watchedSigner } from '../support/library.ts';
import { contract } from '../support/pdf.ts';
import { CHROMIUM, needing } from '../support/programs.ts';
import { form, serviceIn } from '../support/service.ts';

const args = ['--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
let launched;

/** Call it at the top of a test file. It gives `test`, and the file's tests share one browser. */
export function browserTests() {
  afterAll(async () => {
    const browser = launched;
    launched = undefined;
    await (await browser)?.close();
  });
  return needing(CHROMIUM);
}

/** A page of the dashboard. The test fails if it throws, breaks its policy, or asks an origin other than `url` and `elsewhere` for anything. */
export async function pageOf({ url, elsewhere = url }, options = {}) {
  launched ??= chromium.launch({ executablePath: CHROMIUM, args });
  const context = await (await launched).newContext({ viewport: { width: 1360, height: 900 }, ...options });
  const page = await context.newPage();
  const [faults, requests] = [[], []];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'console',
    (message) => /Content.Security.Policy|Trusted/i.test(message.text()) && faults.push(message.text()),
  );
  // The browser's PDF viewer loads its own parts, which are built in.
  context.on('request', (request) => /^chrome(-extension)?:/.test(request.url()) || requests.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
    expect(requests.filter((request) => ![url, elsewhere].includes(new URL(request).origin))).toEqual([]);
  });
  await page.goto(url);
  return Object.assign(page, { requests });
}

export async function signIn(page, token) {
  await page.getByLabel('API token').fill(token);
  await press(page, 'Sign in');
}

/** A page that is signed in with a new token of `role`, and shows `place`. */
export async function pageAs(service, role, place = '', options = {}) {
  const page = await pageOf(service, options);
  const caller = await service.as(role);
  await visit(page, place);
  await signIn(page, caller.token);
  await page.getByRole('navigation', { name: 'Sections' }).waitFor();
  return Object.assign(page, { caller });
}

export const visit = (page, place) => page.evaluate((hash) => location.assign(hash), `#/${place}`);
export const press = (within, name) => within.getByRole('button', { name, exact: true }).click();
export const card = (page, name) => page.getByRole('region', { name, exact: true });
export const shown = (locator) => expect.poll(async () => (await locator.allInnerTexts()).join('\n'));
export const rowsOf = (within) => within.locator('tbody tr');

/** Drops `files`, given by name, as a file manager does. */
export async function drop(page, files) {
  const given = Object.entries(files).map(([name, content]) => [name, [...Buffer.from(content)]]);
  const dataTransfer = await page.evaluateHandle((all) => {
    const transfer = new DataTransfer();
    for (const [name, bytes] of all) transfer.items.add(new File([new Uint8Array(bytes)], name));
    return transfer;
  }, given);
  await page.locator('.drop').dispatchEvent('drop', { dataTransfer });
}

export async function saved(page, button, within = page) {
  const [download] = await Promise.all([page.waitForEvent('download'), press(within, button)]);
  return Buffer.concat(await (await download.createReadStream()).toArray());
}

export async function violationsOn(page) {
  if (await page.evaluate(() => !window.axe)) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false, resultTypes: ['violations'] }));
  return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}

/** A service. On PostgreSQL, a second one works beside it. */
export async function staffed(options) {
  const service = await started(options);
  if (backEndOf(service.at).databaseUrl) await serviceIn(service.at, options);
  return service;
}

/** A service that can `seal` a contract under a key, or `park` one by breaking its signer for a moment. */
export async function office({ settings = {}, beforeSigning = () => {}, ...options } = {}) {
  let fault;
  const signer = watchedSigner(() => {
    if (fault) throw new Error(fault);
    return beforeSigning();
  });
  const service = await staffed({ signer, settings: { unknownRetries: 0, ...settings }, ...options });
  const formFor = (key, more) =>
    form({ seal: { key, password: { password: 'secret' }, ...more }, file: contract(String(key)) });
  const seal = (key, more = {}) => finished(service.app, formFor(key, more), 'POST /v1/seals');
  async function park(key, message = 'The token was pulled out.', more = {}) {
    fault = message;
    const { body } = await service.app('POST /v1/seals', formFor(key, more));
    const job = await service.app.settled(body.id, ['parked']);
    fault = undefined;
    return job;
  }
  return { ...service, seal, park };
}
