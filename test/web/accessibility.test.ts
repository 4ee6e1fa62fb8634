import { expect } from 'vitest';
import { MINUTE, skippingClock } from '../support/clock.ts';
import { TEMPLATE } from '../support/packets.ts';
import { contract } from '../support/pdf.ts';
import { form } from '../support/service.ts';
import { browserTests, card, drop, office, pageAs, press, shown, violationsOn, visit } from './support.ts';

const inBrowser = browserTests();

/** A service that has something to show in every view. */
async function furnished() {
  const clock = skippingClock({ wakes: false });
  const service = await office({ parts: { clock }, settings: { checkInterval: '200ms', lease: '1h' } });
  const admin = await service.as('admin');
  await admin('POST /v1/templates', { ...TEMPLATE, reviewBy: '2020-01-01' });
  await admin('POST /v1/retention/layers', { name: 'archive' });
  const [signed, erased] = [await service.seal('signed', { embed: true }), await service.seal('erased')];
  await admin(`POST /v1/jobs/${erased.id}/erase`);
  await admin(`POST /v1/jobs/${signed.id}/holds`, { reason: 'A dispute' });
  const parked = await service.park('parked', 'No reason', { deadline: '20m' });
  const batch = (await admin('POST /v1/batches', form({ file: Buffer.from('No PDF') }))).body;
  await expect.poll(async () => (await admin(`GET /v1/batches/${batch.id}`)).body.open).toBe(0);
  clock.skip(16 * MINUTE);
  return { service, signed, parked, batch, evidence: (await admin(`GET /v1/jobs/${signed.id}/evidence`)).bytes };
}

inBrowser('every view passes axe in light and dark, and fits a narrow screen', async () => {
  const { service, signed, parked, batch, evidence } = await furnished();
  const page = await pageAs(service, 'admin');
  const backgrounds = new Set();
  async function check(name) {
    for (const [colorScheme, width] of [
      ['dark', 360],
      ['light', 1360],
    ]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 900 });
      expect.soft(await violationsOn(page), `${name} in ${colorScheme}`).toEqual([]);
      const isCut = () =>
        [...document.querySelectorAll('html, .card')].some((box) => box.scrollWidth > box.clientWidth);
      await expect.poll(() => page.evaluate(isCut), { message: `${name} at ${width}` }).toBe(false);
      backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    }
  }
  async function open(place, text) {
    await visit(page, place);
    await shown(page.locator('main')).toContain(text);
    await expect.poll(() => page.locator('.loading').count()).toBe(0);
  }

  await open('', 'Deadline near');
  for (const [plot, line] of Object.entries({
    Throughput: 'Delivered',
    'Age by state': /Parked 16 min/,
    'Bytes in flight': 'Reserved',
  })) {
    await shown(card(page, plot)).toMatch(line);
    expect(await card(page, plot).locator('canvas').isVisible()).toBe(true);
  }
  await check('overview');
  const places = {
    jobs: 'Newest first',
    [`jobs/${signed.id}`]: 'legal hold',
    [`jobs/${parked.id}`]: 'No reason',
    batches: 'submitted together',
    [`batches/${batch.id}`]: 'file.pdf',
    templates: 'Overdue',
    retention: 'archive',
    queue: 'Decision',
  };
  for (const [place, text] of Object.entries(places)) {
    await open(place, text);
    await check(place);
  }
  await press(page, 'Reject');
  await check('the dialog');
  await page.keyboard.press('Escape');
  for (const [place, before, after] of [
    ['seal', 'Drop PDFs', 'Seal 3 PDFs'],
    ['verify', 'Drop evidence', 'No match'],
  ]) {
    await open(place, before);
    await drop(page, { 'good.json': evidence, 'bad.json': '{}', 'a.pdf': contract() });
    await open(place, after);
    await check(place);
  }
  await press(page, 'Sign out');
  await check('sign-in');
  expect(backgrounds.size).toBe(2);
});

inBrowser("the theme can be switched from the system's, and stays so", async () => {
  const page = await pageAs(await office(), 'auditor', 'verify', { colorScheme: 'dark' });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await background();
  await press(page, 'Switch between light and dark');
  await page.reload();
  expect(await background()).not.toBe(dark);
  await press(page, 'Switch between light and dark');
  expect(await background()).toBe(dark);
});
