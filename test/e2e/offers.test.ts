import { cpSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readTable } from '../../src/core/sheets/table.ts';
import { commandIn } from '../support/command.ts';
import { filesHolding, filesIn, scratch } from '../support/folders.ts';
import { mailpit } from '../support/mail.ts';
import { example, inProject } from '../support/manual.ts';
import { textIn } from '../support/packets.ts';
import { needing } from '../support/programs.ts';

const GUIDE = 'docs/offers.md';

needing('mailpit', 'pdftotext')('the guide takes a spreadsheet to signed offers in Mailpit, once', async () => {
  const root = scratch();
  cpSync(inProject('examples'), root(), { recursive: true });
  const at = Object.assign((...names) => root('offers', ...names), { onRemoval: root.onRemoval });
  const inbox = await mailpit(at);
  root.write('offers/offer.json', example(GUIDE, 'The packet'));
  const config = root.write('config.json', example(GUIDE, 'A mail server').replace('1025', inbox.smtp.port));
  const chancery = commandIn(at, { env: { CHANCERY_CONFIG: config } });
  async function follow(heading) {
    let run;
    for (const line of example(GUIDE, heading).trim().split('\n')) {
      run = await chancery(...line.split(' ').slice(1));
      expect(run, line).toMatchObject({ status: 0 });
    }
    return run;
  }

  const [summary] = (await follow('Look first')).stdout.split('\n');
  expect(readFileSync(inProject(GUIDE), 'utf8')).toContain(summary);
  expect([filesIn(at('preview')).length, await inbox.count()]).toEqual([3, 0]);

  expect((await follow('Send')).stdout).toContain('3 signed.');
  expect((await follow('Send')).stdout).toContain('0 signed, 3 signed before.');
  expect(await inbox.count()).toBe(3);
  const [{ subject, attachments }] = await inbox.mails('lukasik@home.example');
  expect(subject).toBe('An offer for Zoë Łukasik');
  const text = textIn(
    root.write('mailed.pdf', attachments.find(({ filename }) => filename === 'packet.pdf').content),
    '-layout',
  );
  for (const words of ['Less a bursary £900.50', '15 March 2027, and quote the number 007', '04/03/2016'])
    expect(text).toContain(words);
  expect(filesHolding(at('data'), 'Łukasik', 'Mill Lane')).toEqual([]);

  const { rows } = await readTable({
    bytes: readFileSync(at('report.xlsx')),
    wanted: [],
    locales: { numbers: 'en', dates: 'en' },
  });
  expect(rows.map(({ cells }) => [cells[0], cells[10]])).toEqual(
    ['007', '008', '009'].map((id) => [id, 'signed before']),
  );
});

test('a roster whose every row is bad reports those rows, and nothing else', async () => {
  const at = scratch();
  at.write('a.md', 'Dear {Name}');
  at.write('a.json', JSON.stringify({ schemaVersion: 1, key: '{ID}', documents: [{ id: 'a', letter: 'a.md' }] }));
  at.write('a.csv', 'ID,Name\n1,');
  const { status, stdout, stderr } = await commandIn(at)('packet', 'a.json', '--rows', 'a.csv');
  expect([status, stdout]).toEqual([1, expect.stringContaining('Row 2, column "Name" is empty')]);
  expect(stderr).not.toContain('batch');
});
