import { expect } from 'vitest';
import { PDF, started } from '../http/fixtures.ts';
import { browserTests, pageAs, press, shown, violationsOn } from './support.ts';

const test = browserTests();

const pdf = { name: 'a.pdf', mimeType: 'application/pdf', buffer: PDF };
const csv = { name: 'a.csv', mimeType: 'text/csv', buffer: Buffer.from('ID\n7') };

test('the dashboard links to /docs, whose examples of forms work as they stand', async () => {
  const page = await pageAs(await started(), 'admin');
  expect(await violationsOn(page)).toEqual([]);
  await page.goto(await page.getByRole('link', { name: 'API', exact: true }).evaluate(({ href }) => href));
  await press(page, 'Authorize');
  await page.locator('.modal-ux input').fill(page.caller.token);
  await page.locator('.modal-ux button.authorize').click();
  await page.locator('.modal-ux .btn-done').click();

  const schema = page.locator('#model-Packet');
  await schema.getByRole('button').first().click();
  await shown(schema).toMatch(/schemaVersion.*documents.*recipients/s);

  for (const [route, files, status] of [
    ['packets', [pdf], 202],
    ['batches', [pdf], 202],
    ['rosters', [csv, pdf], 202],
    ['templates', [], 201],
  ]) {
    const block = page.locator('.opblock-post', { has: page.locator(`[data-path="/v1/${route}"]`) });
    await block.locator('.opblock-summary-control').click();
    await press(block, 'Try it out');
    for (const [at, file] of files.entries()) await block.locator('input[type=file]').nth(at).setInputFiles(file);
    const [answer] = await Promise.all([page.waitForResponse(new RegExp(`/v1/${route}`)), press(block, 'Execute')]);
    expect(answer.status(), `${route}: ${await answer.text()}`).toBe(status);
    if (route === 'packets') expect(await violationsOn(page)).toEqual([]);
    await block.locator('.opblock-summary-control').click();
  }
});
