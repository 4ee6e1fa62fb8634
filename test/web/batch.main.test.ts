import { renameSync } from 'node:fs';
import { expect } from 'vitest';
import { PDF } from '../http/fixtures.ts';
import { zipOf } from '../support/containers.ts';
import { mailServer, refusal } from '../support/mail.ts';
import { contract } from '../support/pdf.ts';
import { form } from '../support/service.ts';
import { unzipped } from '../support/unzip.ts';
import { browserTests, card, office, pageAs, press, rowsOf, saved, shown, violationsOn, visit } from './support.ts';

const inBrowser = browserTests();

/** Only the browser itself can make a drag that holds a folder. */
async function dropFolder(page, folder) {
  const browser = await page.context().newCDPSession(page);
  const { x, y } = await page.locator('.drop strong').boundingBox();
  const data = { items: [], files: [folder], dragOperationsMask: 1 };
  for (const type of ['dragEnter', 'dragOver', 'drop'])
    await browser.send('Input.dispatchDragEvent', { type, x, y, data });
}

inBrowser('a folder is sealed under its paths, failures first, and mended by a second drop or in a row', async () => {
  const service = await office();
  const { at } = service;
  const passwords = { 10: 'secret', 9: 'secret', x: 'second', y: 'third' };
  for (const [name, password] of Object.entries(passwords))
    at.write(`in/${name}/contract.pdf`, contract(name, password));
  const others = Array.from({ length: 115 }, (_, number) => `in/more/${number}.pdf`);
  for (const path of others) at.write(path, contract(path, ''));
  at.write('in/notes.txt', 'No PDF');
  at.write('in/post.zip', await zipOf({ 'a.pdf': contract('a'), 'read.me': 'No PDF' }));
  const page = await pageAs(service, 'submitter', 'seal');
  const names = () => shown(page.locator('tbody .name'));
  await dropFolder(page, at('in'));
  await page.getByLabel('Password').fill('secret');
  await page.getByLabel('Also keep a signed PDF').check();
  await shown(page.locator('.skipped')).toContain('in/notes.txt');
  expect(await violationsOn(page)).toEqual([]);
  await press(page, 'Seal 120 files');
  await shown(page.locator('.progress')).toBe('118 of 120 delivered · 2 rejected');
  await names().toBe(
    [...['x', 'y', 9, 10].map((name) => `in/${name}/contract.pdf`), ...others.slice(0, 46)].join('\n'),
  );
  await shown(page.locator('.skipped')).toMatch(/in\/notes\.txt.*in\/post\.zip\/read\.me/s);
  expect(await violationsOn(page)).toEqual([]);
  const first = new URL(page.url()).hash.slice(2);

  await visit(page, 'seal');
  await page.reload();
  await dropFolder(page, at('in'));
  await page.getByLabel('Password').fill('second');
  await press(page, 'Seal 120 files');
  await shown(page.locator('.progress')).toBe('119 of 120 delivered · 1 rejected');
  await page.getByLabel('Password for in/y/contract.pdf').fill('fourth');
  await press(page, 'Try again');
  await shown(page.locator('.outcome')).toBe('That password does not open in/y/contract.pdf either.');
  await page.getByLabel('Password for in/y/contract.pdf').fill('third');
  await press(page, 'Try again');
  await shown(page.locator('.progress')).toBe('120 of 120 delivered');
  await shown(page.locator(':focus')).toBe('in/y/contract.pdf was submitted again.');

  await visit(page, first);
  await shown(page.locator('h1')).toContain(first.slice(-8));
  await shown(page.locator('.progress')).toBe('120 of 120 delivered');
  const archive = unzipped(at, await saved(page, 'Download all'));
  const members = Object.keys(archive);
  expect(members.filter((name) => name.endsWith('.pdf')).sort()).toEqual(
    [...Object.keys(passwords).map((name) => `in/${name}/contract.pdf`), ...others, 'in/post.zip/a.pdf'].sort(),
  );
  await visit(page, 'verify');
  await page.getByRole('heading', { name: 'Verify' }).waitFor();
  const altered = 'in/more/99.pdf';
  for (const [path, bytes] of Object.entries(archive)) at.write(`all/${path}`, bytes);
  at.write(`all/${altered}`, Buffer.concat([archive[altered], Buffer.from('\n')]));
  await dropFolder(page, at('all'));
  await shown(page.locator('.verdict')).toMatch(/^Not verified\s+240 files: 1 failed, 1 without a PDF, 238 passed/);
  await shown(rowsOf(page).first()).toMatch(/^all\/in\/more\/99\.pdf\s+No match/);
  expect((await rowsOf(page).first().boundingBox()).y).toBeLessThan(900);
});

inBrowser('a file that is too large or renamed is named, and an upload can be left or cancelled', async () => {
  const service = await office({ worker: false, settings: { maxFileSize: '1MiB' } });
  const { at } = service;
  for (const name of ['good', 'moved']) at.write(`in/${name}.pdf`, contract(name).toString('latin1').padEnd(300_000));
  at.write('in/large.pdf', Buffer.alloc(2 ** 20 + 1));
  const page = await pageAs(service, 'submitter', 'seal');
  await dropFolder(page, at('in'));
  await shown(page.getByRole('alert')).toMatch(/^in\/large\.pdf is too large\. A file may have 1 MiB/);
  await press(page, 'Remove in/large.pdf');
  renameSync(at('in/moved.pdf'), at('in/elsewhere.pdf'));
  await press(page, 'Seal 2 PDFs');
  await shown(page.getByRole('alert')).toMatch(/^in\/moved\.pdf can no longer be read/);
  expect(await violationsOn(page)).toEqual([]);
  await press(page, 'Remove in/moved.pdf');
  await expect.poll(() => page.getByRole('alert').count()).toBe(0);

  const browser = await page.context().newCDPSession(page);
  const throttle = (uploadThroughput) =>
    browser.send('Network.emulateNetworkConditions', {
      offline: false,
      latency: 0,
      downloadThroughput: -1,
      uploadThroughput,
    });
  await browser.send('Network.enable');
  await throttle(20_000);
  await press(page, 'Seal 1 PDF');
  await shown(card(page, 'Upload')).toMatch(/Uploading 1 file: [1-9]\d?%/);
  await press(page, 'Cancel the upload');
  await shown(page.locator('.notice')).toBe('The upload was cancelled.');
  await press(page, 'Seal 1 PDF');
  await visit(page, 'batches');
  await shown(page.locator('main')).toMatch(/Uploading 1 file.*No batches yet/s);
  expect(await violationsOn(page)).toEqual([]);
  await throttle(-1);
  await page.getByRole('link', { name: 'Open its batch' }).waitFor();
  expect(page.url()).toMatch(/#\/batches$/);
  await page.getByRole('link', { name: 'Open its batch' }).click();
  await shown(rowsOf(page)).toContain('in/good.pdf');
  expect((await service.app('GET /v1/jobs')).body.jobs).toHaveLength(1);
});

inBrowser('recipients are filtered, corrected, reminded, resent and withdrawn', async () => {
  const post = await mailServer({ onRecipient: (address) => (address.includes('typo') ? refusal(550) : undefined) });
  const service = await office({ settings: { smtp: post.smtp } });
  const recipients = [{ channel: 'email', address: '{Mail}', name: '{Name}' }];
  const body = form({
    packet: { schemaVersion: 1, key: '{Name}', documents: [{ id: 'only' }], recipients },
    rows: Buffer.from('Name,Mail\nAda,ada@home.example\nBo,bo@home.example\nCy,cy@typo.example\n'),
    only: PDF,
  });
  const { batch } = (await service.app('POST /v1/rosters', body)).body;
  const page = await pageAs(service, 'submitter');
  await expect.poll(async () => (await service.app(`GET /v1/batches/${batch.id}`)).body.open).toBe(0);
  await visit(page, `batches/${batch.id}`);
  const rowOf = (name) => rowsOf(page).filter({ hasText: name });
  const mailsTo = (name) =>
    expect.poll(() => post.mails.filter(({ recipients }) => recipients[0] === `${name}@home.example`).length);
  const filter = (name) => page.getByRole('link', { name, exact: true }).click();
  await shown(rowsOf(page)).toMatch(/^Cy.*Failed.*Sent.*Sent/s);
  expect(await violationsOn(page)).toEqual([]);

  await filter('Failed');
  await shown(page.locator('tbody .name')).toBe('Cy');
  await press(page, 'Correct address');
  await page.getByLabel('New address').fill('cy@home.example');
  expect(await violationsOn(page)).toEqual([]);
  await press(page, 'Send');
  await shown(page.locator(':focus')).toBe('1 message will be sent.');
  await mailsTo('cy').toBe(1);
  await visit(page, 'jobs');
  await shown(rowOf('Cy')).toMatch(/Rejected\s+Reached since/);
  await visit(page, `batches/${batch.id}?show=documents`);
  await shown(page.locator('.progress')).toBe('3 of 3 delivered');
  await shown(rowOf('Cy')).toMatch(/Delivered\s+A message failed, and was sent again/);

  await filter('Recipients');
  await press(rowOf('ada@'), 'Resend');
  await shown(page.locator('.outcome')).toBe('1 message will be sent.');
  // The second half of a double click, on the row that came under the pointer.
  await rowOf('bo@').getByRole('button', { name: 'Resend' }).dispatchEvent('click', { detail: 2 });
  await mailsTo('ada').toBe(2);
  expect(page.requests.filter((url) => url.endsWith('/deliveries/resend'))).toHaveLength(1);
  await page.getByLabel('Select bo@').check();
  await page.getByLabel('Select cy@').check();
  await press(page, 'Remind 2 selected');
  await shown(page.locator('.outcome')).toBe('2 reminders will be sent.');
  await mailsTo('bo').toBe(2);
  await mailsTo('cy').toBe(2);

  await page.getByLabel('Select all on this page').check();
  await page.getByLabel('Select ada@').uncheck();
  await press(page, 'Withdraw 2 selected');
  await page.getByLabel('Reason').fill('Wrong term');
  await press(page, 'Withdraw 2 jobs');
  await shown(page.locator('.outcome')).toBe('2 jobs withdrawn.');
  const { deliveries } = (await service.app('GET /v1/deliveries?status=withdrawn')).body;
  expect(deliveries.map(({ name }) => name).sort()).toEqual(['Bo', 'Cy']);
  await shown(rowOf('bo@')).toContain('Withdrawn');
  expect(await violationsOn(page)).toEqual([]);
  await visit(page, 'jobs');
  await shown(rowOf('Bo')).toMatch(/Delivered\s+Withdrawn/);
  await visit(page, `batches/${batch.id}?show=documents`);
  await shown(page.locator('tbody .badge')).toBe('Delivered\nWithdrawn\nWithdrawn');
  await shown(page.locator('.progress')).toBe('1 of 3 delivered · 2 withdrawn');
  const report = String(unzipped(service.at, await saved(page, 'Download all'))['report.csv']);
  expect(report.match(/(?<=,)(delivered|withdrawn|rejected)(?=,)/g)).toEqual(['delivered', 'withdrawn', 'withdrawn']);

  const [ada] = (await service.app('GET /v1/deliveries?status=sent')).body.deliveries;
  await (await service.as('admin'))(`POST /v1/jobs/${ada.jobId}/erase`);
  await filter('Recipients');
  await shown(rowsOf(page).filter({ hasText: 'Sent' })).toMatch(/^Deleted\s+The name, address and PDF were erased/);
  expect(await rowsOf(page).getByRole('button').count()).toBe(0);
});

inBrowser('a reminder goes to all who have not downloaded, on every page', async () => {
  const post = await mailServer();
  const service = await office({ settings: { smtp: post.smtp } });
  const recipients = [{ channel: 'email', address: '{Id}@home.example' }];
  const body = form({
    packet: { schemaVersion: 1, key: '{Id}', documents: [{ id: 'only' }], recipients },
    rows: Buffer.from(['Id', ...Array(51).keys()].join('\n')),
    only: PDF,
  });
  const { batch } = (await service.app('POST /v1/rosters', body)).body;
  await expect.poll(async () => (await service.app(`GET /v1/batches/${batch.id}`)).body.delivered).toBe(51);
  const page = await pageAs(service, 'submitter', `batches/${batch.id}?status=not-downloaded`);
  await press(page, 'Remind everyone listed');
  expect(await violationsOn(page)).toEqual([]);
  await press(page, 'Send');
  await shown(page.locator(':focus')).toBe('51 reminders will be sent.');
  await expect.poll(() => post.mails.length).toBe(102);
});
