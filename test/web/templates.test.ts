import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { browserTests, card, drop, office, pageAs, press, rowsOf, saved, shown, violationsOn } from './support.ts';

const inBrowser = browserTests();
const [json, logo] = ['template.json', 'logo.png'].map((name) => readFileSync(`examples/enrolment/${name}`));
const textOf = (input) => String(execFileSync('pdftotext', ['-', '-'], { input }));
const imagesOf = (input) => String(execFileSync('pdfimages', ['-list', '-'], { input })).match(/ image /g) ?? [];

inBrowser('a dropped template is added with the files that it names, and with no other, and only once', async () => {
  const page = await pageAs(await office(), 'admin', 'templates');
  await drop(page, { 'template.json': json });
  await shown(page.getByRole('alert')).toBe('template.json names logo.png. Drop them together.');
  await drop(page, { 'template.json': json, 'logo.png': logo, 'crest.png': logo, 'serif.ttf': 'a font' });
  await shown(page.getByRole('alert')).toContain('template.json does not name crest.png or serif.ttf');
  expect((await page.caller('GET /v1/templates')).body.templates).toEqual([]);

  await drop(page, { 'template.json': json, 'logo.png': logo });
  await shown(rowsOf(page)).toMatch(/northfield@3.*Admissions office.*2035-08-01/s);
  await shown(page.locator('.notice.good')).toBe('Added northfield@3.');
  expect(imagesOf(await saved(page, 'Preview'))).not.toEqual([]);
  await drop(page, { 'template.json': json, 'logo.png': logo });
  await shown(page.locator('.notice.good')).toBe('northfield@3 was already there, and nothing has changed.');
  expect(await violationsOn(page)).toEqual([]);
});

inBrowser('a template may have version 1.1, and a placeholder in any script', async () => {
  const page = await pageAs(await office(), 'admin', 'templates');
  const template = { name: 'kyoto', version: 1.1, owner: 'Office', reviewBy: '2035-01-01', header: 'For {氏名}' };
  await drop(page, { 'kyoto.json': JSON.stringify(template) });
  await shown(rowsOf(page)).toContain('kyoto@1.1');
  expect(textOf(await saved(page, 'Preview'))).toContain('For [');
});

inBrowser('an admin makes a template in a form, and its preview follows the typing', async () => {
  const page = await pageAs(await office(), 'admin', 'templates');
  const field = (label) => page.getByLabel(label, { exact: true });
  async function previewAfter(edit) {
    const [answer] = await Promise.all([page.waitForRequest('**/templates/previews'), edit()]);
    await answer.response();
    const link = card(page, 'Preview').getByRole('link');
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      link.evaluate(({ href }) => Object.assign(document.createElement('a'), { href, download: 'a.pdf' }).click()),
    ]);
    return readFileSync(await download.path());
  }
  expect(textOf(await previewAfter(() => field('Header, right').fill('For {pupil}')))).toContain('For [pupil]');
  expect(imagesOf(await previewAfter(() => field('Logo').setInputFiles('examples/enrolment/logo.png')))).not.toEqual(
    [],
  );
  await field('Footer, left').fill('Page {page');
  await shown(card(page, 'Preview').getByRole('alert')).toContain('A placeholder is written {name}');
  expect(textOf(await previewAfter(() => field('Footer, left').fill('Page {page}')))).toContain('Page 1');

  const facts = { Name: 'hillside', Owner: 'The registry', 'Review by': '2035-01-31' };
  for (const [label, value] of Object.entries(facts)) await field(label).fill(value);
  await field('Owner').press('Enter');
  expect((await page.caller('GET /v1/templates')).body.templates).toEqual([]);
  await press(page, 'Add this version');
  await shown(rowsOf(page)).toMatch(/hillside@1.*The registry.*2035-01-31/s);
  const stored = await saved(page, 'Preview');
  expect([textOf(stored), imagesOf(stored).length > 0]).toEqual([expect.stringContaining('For [pupil]'), true]);
  await card(page, 'Preview').getByRole('link').waitFor();
  expect(await violationsOn(page)).toEqual([]);
  await field('Watermark').fill('Copy');
  await press(page, 'Add this version');
  await shown(page.getByRole('alert')).toContain('Give this one a new version');
});
