import { expect } from 'vitest';
import { statementOf } from '../support/packets.ts';
import { contract } from '../support/pdf.ts';
import { browserTests, card, drop, office, pageAs, press, rowsOf, saved, shown, visit } from './support.ts';

const inBrowser = browserTests();

inBrowser('dropped PDFs are sealed with a password, and a rejected one can be dropped again', async () => {
  const service = await office();
  const page = await pageAs(service, 'submitter', 'seal');
  const lease = contract('lease', 'other ');
  await drop(page, { 'Zoë.pdf': contract('catering'), 'lease.PDF': lease, 'notes.txt': 'No PDF', 'spare.pdf': 'x' });
  await press(page, 'Remove spare.pdf');
  await page.getByLabel('Password').fill('secret');
  await press(page, 'Seal 3 PDFs');
  await shown(page.locator('.progress')).toBe('1 of 3 delivered · 2 rejected');
  await shown(rowsOf(page)).toMatch(/lease\.PDF\s+Rejected.*password.*notes\.txt\s+Rejected.*Zoë\.pdf\s+Delivered/s);
  const [job] = (await service.app('GET /v1/jobs?state=delivered')).body.jobs;
  expect(statementOf(JSON.parse(await saved(page, 'Evidence'))).predicate.jobId).toBe(job.id);

  await visit(page, 'seal');
  await page.getByLabel('Drop PDFs').setInputFiles({ name: 'lease.PDF', mimeType: 'application/pdf', buffer: lease });
  await press(page, 'Add another');
  await page.getByLabel('Password 2').fill('other ');
  await page.getByLabel('Also keep a signed PDF').check();
  await press(page, 'Seal 1 PDF');
  await shown(page.locator('.progress')).toBe('1 of 1 delivered');
  expect((await service.app('GET /v1/jobs')).body.jobs[0]).toMatchObject({
    reference: 'lease.PDF',
    artifacts: [{ name: 'result.pdf' }],
  });
  await visit(page, 'batches');
  await shown(page.locator('.progress')).toBe('1 of 1 delivered\n2 of 3 delivered · 1 rejected');
});

inBrowser('dropped evidence and receipts verify unless they were changed, and PDFs are matched unsent', async () => {
  const { app, seal, ...service } = await office();
  const { id } = await seal('contract-7', { embed: true });
  const [evidence, receipt, result] = await Promise.all(
    ['evidence', 'receipt', 'artifacts/result.pdf'].map((part) => app(`GET /v1/jobs/${id}/${part}`)),
  );
  const statement = statementOf(evidence.body);
  statement.subject[0].digest.sha256 = '0'.repeat(64);
  const page = await pageAs(service, 'auditor', 'verify');
  await drop(page, {
    'good.json': evidence.bytes,
    'windows.json': Buffer.from(`\ufeff${evidence.bytes}\r\n`, 'utf16le'),
    'receipt.json': receipt.bytes,
    'changed.json': JSON.stringify({ ...evidence.body, payload: btoa(JSON.stringify(statement)) }),
    'cut.json': JSON.stringify({ ...receipt.body, events: receipt.body.events.toSpliced(2, 1) }),
    'empty.json': '',
    'result.pdf': result.bytes,
    'other.pdf': contract('other'),
  });
  await shown(page.locator('td bdi:visible, td .badge')).toBe(
    [
      ...['changed.json\nNot verified', 'cut.json\nNot verified', 'empty.json\nNot verified', 'other.pdf\nNo match'],
      ...['good.json\nVerified', 'receipt.json\nVerified', 'result.pdf\nMatches', 'windows.json\nVerified'],
    ].join('\n'),
  );
  await shown(rowsOf(page).first()).toContain('changed after it was signed');
  expect(page.requests.filter((url) => url.endsWith('/verifications'))).toHaveLength(6);
});

inBrowser('a withdrawn and corrected job says so on its page, and where its evidence is verified', async () => {
  const { app, seal, ...service } = await office();
  const { id } = await seal('contract-7');
  const correction = await seal('contract-8', { supersedes: 'contract-7', withdraw: true });
  const page = await pageAs(service, 'auditor', `jobs/${id}`);
  await shown(page.locator('.notice')).toMatch(/^Withdrawn on .* corrects it/);
  await shown(card(page, 'Details')).toMatch(new RegExp(`Superseded by\\s+${correction.id.slice(-8)}`));
  await visit(page, 'verify');
  await drop(page, { 'old.json': (await app(`GET /v1/jobs/${id}/evidence`)).bytes });
  await shown(page.locator('.verdict h2, td .badge')).toBe(
    'Genuine, but not all still in force\nVerified, but withdrawn',
  );
});

inBrowser('the retention report names the object that is overdue, and the layer that holds it', async () => {
  const service = await office();
  const page = await pageAs(service, 'admin', 'retention');
  await shown(card(page, 'Past the deadline')).toContain('Nothing is kept past its deadline');
  await page.caller('POST /v1/retention/layers', { name: 'archive', classes: ['inputs'] });
  const { id } = await service.seal('contract-7');
  await page.caller(`POST /v1/jobs/${id}/erase`);
  await page.reload();
  // The key went with the erasure.
  await shown(rowsOf(card(page, 'Past the deadline'))).toMatch(
    new RegExp(`^${id.slice(-8)}\\s+Inputs\\s+archive.*Deleting\\s*$`, 's'),
  );
  await shown(card(page, 'Policies')).toContain('default@0');
  expect(JSON.parse(await saved(page, 'Report')).overdue).toMatchObject([{ jobId: id, layer: 'archive' }]);
});

inBrowser('a dropped folder gives its PDFs, and a long list of jobs has pages', async () => {
  const service = await office({ worker: false });
  for (let number = 0; number < 50; number++) service.at.write(`in/${number}.pdf`, contract(`${number}`));
  for (const name of ['inner/last.PDF', 'notes.txt', '._0.pdf']) service.at.write(`in/${name}`, name);
  const page = await pageAs(service, 'submitter', 'seal');
  // Only the browser itself can make a drag that holds a folder.
  const browser = await page.context().newCDPSession(page);
  const { x, y } = await page.locator('.drop strong').boundingBox();
  const data = { items: [], files: [service.at('in')], dragOperationsMask: 1 };
  for (const type of ['dragEnter', 'dragOver', 'drop'])
    await browser.send('Input.dispatchDragEvent', { type, x, y, data });
  await press(page, 'Seal 51 PDFs');
  await shown(page.locator('.progress')).toBe('0 of 51 delivered · 51 open');

  await visit(page, 'jobs?show=open');
  await page.getByRole('searchbox').waitFor();
  await page.getByRole('link', { name: 'Next page' }).click();
  await expect.poll(() => rowsOf(page).count()).toBe(1);
  await page.getByRole('link', { name: 'First page' }).click();
  await expect.poll(() => rowsOf(page).count()).toBe(50);
});
