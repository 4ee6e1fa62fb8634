import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { jobIds } from '../http/fixtures.ts';
import { commandIn } from '../support/command.ts';
import { mailServer } from '../support/mail.ts';
import { contract } from '../support/pdf.ts';
import { CHROMIUM, needing } from '../support/programs.ts';
import { docx, p } from '../support/word.ts';
import { OPENPYXL, workbook } from '../support/workbook.ts';
import { browserTests, card, drop, pageAs, press, rowsOf, saved, shown, staffed, violationsOn } from './support.ts';

const test = browserTests();

const ROSTER = [
  'Year 7 offers',
  'Pupil ID,Full name,Born,Parent email,Fee',
  '007,Zoë Łukasik,04/03/2016,lukasik@home.example,£90',
  '008,Ben Okoro,23/11/2015,not an address,£80',
  '009,Ada Byron,10/12/2015,byron@home.example,£70',
].join('\n');
const FILES = {
  'roster.csv': ROSTER,
  'offer.md': '# An offer\n\n{Pupil} may start for {fee}.\n\n![The crest](images/logo.png){width=20mm}\n',
  'forms.pdf': readFileSync('examples/enrolment/forms.pdf'),
};
const LOGO = { 'logo.png': readFileSync('examples/enrolment/logo.png') };
const TEMPLATE = { name: 'head', version: 1, owner: 'Office', reviewBy: '2099-01-01', footer: { left: '{Child}' } };

/** The browser's viewer knows a document's pages only once it has loaded it. */
const pagesShownIn = (page) =>
  Promise.all(
    page.frames().map((frame) => frame.evaluate(() => document.querySelector('pdf-viewer')?.docLength_).catch(() => 0)),
  );

test('a clerk matches columns, sees previews and problems, and sends what the saved JSON describes', async () => {
  const post = await mailServer();
  const service = await staffed({ settings: { smtp: post.smtp } });
  await (await service.as('admin'))('POST /v1/templates', TEMPLATE);
  const page = await pageAs(service, 'submitter', 'send');
  const field = (name) => page.getByLabel(name, { exact: true });
  const gaps = page.getByRole('list', { name: 'Still to do' });

  await drop(page, FILES);
  await field('Template').selectOption('head@1');
  await shown(gaps).toMatch(/images\/logo\.png.*“Pupil”.*“Child”/s);
  const matched = ['fee', 'Key column', 'Person column', 'Address column'].map((name) => field(name).inputValue());
  expect(await Promise.all(matched)).toEqual(['Fee', 'Pupil ID', 'Pupil ID', 'Parent email']);
  expect(await violationsOn(page)).toEqual([]);

  await drop(page, LOGO);
  await field('Pupil').selectOption('Full name');
  await field('Child').selectOption('Full name');
  await card(page, 'Columns for forms.pdf')
    .getByLabel(/student/i)
    .first()
    .selectOption('Full name');
  await field('Subject line').fill('An offer for {Full name}');
  await press(page, 'Check and preview');
  await page.getByRole('button', { name: 'Send 2 mails…' }).waitFor();
  await page.getByLabel('Attach the PDF').check();
  await shown(page.locator('main')).not.toContain('Send 2 mails');
  await press(page, 'Check and preview');
  await shown(rowsOf(card(page, 'Problems'))).toMatch(/^Row 4\s.*"Parent email": expected one email address\.$/s);

  const previewed = page.waitForResponse(/previews\?row=5/);
  await press(page, 'Next');
  expect((await previewed).headers()['content-type']).toBe('application/pdf');
  await shown(card(page, 'Preview')).toContain('2 of 2 · Row 5, to byron@home.example');
  const url = await page.getByRole('link', { name: 'Open this preview' }).getAttribute('href');
  expect(await page.getByTitle('Preview of row 5').getAttribute('src')).toContain(url);
  await expect.poll(() => pagesShownIn(page), { timeout: 15_000 }).toContain(4);
  expect(await violationsOn(page)).toEqual([]);

  const json = await saved(page, 'Save as JSON');
  await press(page, 'Send 2 mails…');
  await shown(page.getByRole('dialog')).toMatch(/Send 2 mails\?.*1 row with a problem will not be sent/s);
  expect(await violationsOn(page)).toEqual([]);
  expect(post.mails).toEqual([]);
  await press(page, 'Send 2 mails');
  await page.waitForURL(/#\/batches\/./);
  await expect
    .poll(() => post.mails.map((mail) => [...mail.recipients, mail.subject, mail.attachments.length]).sort(), {
      timeout: 20_000,
    })
    .toEqual([
      ['byron@home.example', 'An offer for Ada Byron', 1],
      ['lukasik@home.example', 'An offer for Zoë Łukasik', 1],
    ]);

  const jobs = await jobIds(page.caller);
  for (const id of jobs) await page.caller.settled(id);
  for (const [name, content] of Object.entries({ ...FILES, ...LOGO, 'offer.json': json }))
    service.at.write(name, content);
  const env = { CHANCERY_CONFIG: service.at.write('config.json', JSON.stringify({ smtp: post.smtp })) };
  const { lines } = await commandIn(service.at, { env })('packet', 'offer.json', '--rows', 'roster.csv', '--json');
  expect(lines.flatMap(({ jobId, replayed }) => (replayed ? jobId : [])).sort()).toEqual(jobs.sort());
  expect(post.mails).toHaveLength(2);
});

needing(
  CHROMIUM,
  OPENPYXL,
  'soffice',
)('on a phone, a clerk previews a Word letter and a locked PDF for a sheet of their choice', async () => {
  const service = await staffed({ settings: { smtp: (await mailServer()).smtp } });
  const page = await pageAs(service, 'submitter', 'send', { viewport: { width: 375, height: 800 } });
  const roster = workbook(service.at('roster.xlsx'), {
    First: [
      ['ID', 'Email'],
      ['1', 'a@home.example'],
    ],
    Second: [
      ['No', 'Mail to'],
      ['2', 'b@home.example'],
    ],
  });
  await drop(page, {
    'roster.xlsx': roster,
    'terms.pdf': contract(),
    'letter.docx': await docx(p('Dear {Guardian}')),
    'notes.txt': 'x',
  });
  await shown(page.getByRole('alert')).toMatch(/Left out: notes\.txt.*terms\.pdf: .*password/s);
  await page.getByLabel('password').fill('secret');
  await press(page, 'Try again');
  await expect.poll(() => page.getByLabel('Address column').inputValue()).toBe('Email');
  await page.getByLabel('Sheet').selectOption('Second');
  await shown(page.getByLabel('Key column').locator('option')).toBe('Choose a column\nNo\nMail to');
  await shown(page.getByRole('list', { name: 'Still to do' })).toMatch(/key column.*address column/s);
  await page.getByLabel('Key column').selectOption('No');
  await page.getByLabel('Address column').selectOption('Mail to');
  await page.getByLabel('Guardian').selectOption('No');
  await press(page, 'Check and preview');
  await page.getByRole('link', { name: 'Open this preview' }).waitFor();
  await shown(card(page, 'Preview')).toContain('1 of 1 · Row 2, to b@home.example');
  const [tab] = await Promise.all([page.waitForEvent('popup'), page.getByText('Open this preview').click()]);
  await expect.poll(() => pagesShownIn(tab), { timeout: 15_000 }).toContain(2);
  expect(await violationsOn(page)).toEqual([]);
});
