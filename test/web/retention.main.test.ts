import { expect } from 'vitest';
import { openZip } from '../../src/core/zip.ts';
import { browserTests, card, office, pageAs, press, rowsOf, saved, shown, violationsOn, visit } from './support.ts';

const inBrowser = browserTests();

inBrowser(
  "an admin finds a person's jobs, bundles, holds, releases and erases them, and first sees what will go",
  async () => {
    const service = await office();
    const first = await service.seal(['S6', 'offer', 1], { subjects: ['S6'], embed: true });
    await service.seal(['S6', 'fees'], { subjects: ['S6'] });
    const other = await service.seal('other', { subjects: ['S7'], embed: true });
    const page = await pageAs(service, 'admin', 'subjects');
    const dialog = page.locator('dialog[open]');
    const download = async ({ id }) => (await page.caller(`GET /v1/jobs/${id}/artifacts/result.pdf`)).status;
    await page.getByLabel('Person or contract').fill(' s6');
    await press(page, 'Find');
    await expect.poll(() => rowsOf(card(page, 'Jobs')).count()).toBe(2);
    const { names } = await openZip(await saved(page, 'Bundle'), { what: '', members: 99, inflatedBytes: 1e7 });
    expect(names.filter((name) => /evidence\.json$/.test(name))).toHaveLength(2);

    await press(page, 'Hold');
    await dialog.getByLabel('Reason').fill('  ');
    expect(await dialog.getByLabel('Reason').evaluate((input) => input.checkValidity())).toBe(false);
    await dialog.getByLabel('Reason').fill('An appeal');
    await press(dialog, 'Hold the jobs');
    await shown(card(page, 'Legal holds')).toContain('An appeal');
    await press(page, 'Erase');
    await shown(dialog.getByRole('alert')).toContain('forbids deleting');
    expect(await dialog.getByRole('button', { name: 'Erase them' }).isDisabled()).toBe(true);
    await press(dialog, 'Cancel');
    await press(page, 'Release');
    await press(dialog, 'Release the hold');
    await shown(card(page, 'Legal holds')).toContain('No job is on hold');

    await press(page, 'Erase');
    await shown(dialog.getByRole('listitem')).toMatch(/S6 \/ offer \/ 1: .*stored documents/);
    expect(await violationsOn(page)).toEqual([]);
    expect(await download(first)).toBe(200);
    await press(dialog, 'Erase them');
    await shown(card(page, 'Jobs').getByRole('status')).toMatch(/^\d+ objects deleted\.$/);
    expect([await download(first), await download(other)]).toEqual([410, 200]);
    expect(await violationsOn(page)).toEqual([]);
  },
);

inBrowser('an admin adds a policy, and overdue objects come in pages, by name, below the holds', async () => {
  const service = await office();
  const page = await pageAs(service, 'admin', 'retention');
  const dialog = page.locator('dialog[open]');
  await press(page, 'Add a policy');
  await dialog.getByLabel('Uploads and originals').fill('soon');
  await press(dialog, 'Add it');
  await shown(dialog.getByRole('alert')).toContain('inputs: expected a period');
  await dialog.getByLabel('Uploads and originals').fill('0 days');
  await press(dialog, 'Add it');
  await shown(card(page, 'Policies')).toContain('default@1');

  await page.caller('POST /v1/retention/holds', { reason: 'An audit' });
  await Promise.all(Array.from({ length: 205 }, (_, number) => service.seal(`C-${number}`)));
  await visit(page, 'jobs');
  await visit(page, 'retention?after=0');
  const overdue = card(page, 'Past the deadline');
  await shown(overdue).toMatch(/1 to 25 of \d{3} objects.*C-\d+/s);
  expect((await card(page, 'Legal holds').getByText('An audit').boundingBox()).y).toBeLessThan(400);
  expect(await violationsOn(page)).toEqual([]);
  await overdue.getByRole('link', { name: 'Next page' }).click();
  await shown(overdue).toMatch(/26 to \d+ of/);
  await press(page, 'Lift');
  await press(dialog, 'Lift the hold');
  await expect.poll(async () => (await page.caller('GET /v1/retention/holds')).body.holds).toEqual([]);
});
