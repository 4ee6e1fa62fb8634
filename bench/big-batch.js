import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { chromium } from 'playwright-core';
import { SMTPServer } from 'smtp-server';
import { here } from './measure.js';
import { serving } from './service.js';

const seconds = (since) => ((performance.now() - since) / 1000).toFixed(1);

async function sendRoster({ curl, until }, rows) {
  const recipients = [{ channel: 'email', address: '{Id}@home.example' }];
  const packet = { schemaVersion: 1, key: ['{Id}', rows], documents: [{ id: 'fees' }], recipients };
  writeFileSync(here('.data/rows.csv'), ['Id', ...Array(rows).keys()].join('\n'));
  const files = [`rows=@${here('.data/rows.csv')}`, `fees=@${here('../examples/enrolment/fees.pdf')}`];
  const form = ['--form-string', `packet=${JSON.stringify(packet)}`, ...files.flatMap((file) => ['-F', file])];
  const { id } = (await curl('/v1/rosters', ...form)).batch;
  const { delivered } = await until(`/v1/batches/${id}`, ({ open }) => open === 0);
  if (delivered !== rows) throw new Error(`Only ${delivered} of ${rows} rows were delivered.`);
  return id;
}

/** Reads the server's memory every 50 ms, since the peak that it reached while it made the batch would hide the rest. */
async function downloadArchive({ curl, pid }, id) {
  const resident = () => /VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1000;
  const [before, started] = [resident(), performance.now()];
  let peak = before;
  const watch = setInterval(() => (peak = Math.max(peak, resident())), 50);
  const size = await curl(`/v1/batches/${id}/archive`, '-o', '/dev/null', '-w', '%{size_download}');
  clearInterval(watch);
  return `a zip of ${(size / 1e6).toFixed(0)} MB in ${seconds(started)} s, with ${(peak - before).toFixed(0)} MB added`;
}

async function openInBrowser({ url, token }, id) {
  const args = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  const browser = await chromium.launch({ executablePath: '/usr/bin/chromium', args });
  const page = await browser.newPage();
  await page.goto(`${url}/#/batches/${id}`);
  await page.getByLabel('API token').fill(token);
  for (const [what, control, shown] of [
    ['recipients', page.getByRole('button', { name: 'Sign in' }), 'Correct address'],
    ['documents', page.getByRole('link', { name: 'Documents' }), 'Evidence'],
  ]) {
    const started = performance.now();
    await control.click();
    await page.locator('tbody button', { hasText: shown }).first().waitFor();
    console.log(`    the first ${what} show in ${seconds(started)} s`);
  }
  await browser.close();
}

/** A mailed roster of 1,000 rows and one of 10,000: what the archive adds to the server, and how soon the page shows. */
export async function bigBatch() {
  const onData = (stream, _, done) => stream.resume().on('end', done);
  const sink = new SMTPServer({
    authOptional: true,
    disableReverseLookup: true,
    disabledCommands: ['STARTTLS'],
    onData,
  });
  await once(sink.listen(0, '127.0.0.1'), 'listening');
  const smtp = { host: '127.0.0.1', port: sink.server.address().port, from: 'office@school.example' };
  writeFileSync(here('.data/mail.json'), JSON.stringify({ smtp }));
  async function run(service) {
    for (const rows of [1000, 10_000]) {
      const id = await sendRoster(service, rows);
      console.log(`\n  ${rows} rows: ${await downloadArchive(service, id)}`);
      await openInBrowser(service, id);
    }
  }
  await serving(run, { env: { CHANCERY_CONFIG: here('.data/mail.json') } });
  sink.close();
}
