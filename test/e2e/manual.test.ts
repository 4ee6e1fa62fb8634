import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { recipientSchema, signatureSchema } from '../../src/core/api/submission.ts';
import { smtpSchema, webhooksSchema } from '../../src/core/settings/service.ts';
import { settingsSchema } from '../../src/core/settings/settings.ts';
import { templateSchema } from '../../src/features/templates/schema.ts';
import { packetShape } from '../../src/kinds/packet/schema.ts';
import { commandIn } from '../support/command.ts';
import { filesIn, scratch } from '../support/folders.ts';
import { enrolmentFolder, example, inProject, runModule } from '../support/manual.ts';
import { textIn } from '../support/packets.ts';
import { contract } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';
import { objections, VALIDATORS } from '../support/verdicts.ts';

const PDFS = ['enrolment.pdf', 'form-1-of-2.pdf', 'form-2-of-2.pdf'];
const VERIFIED = { status: 0, stdout: expect.stringContaining('verified: true') };

const runLibraryExample = (at, heading) => runModule(at, example('docs/library.md', heading));
const runDemo = (at) => spawnSync(process.execPath, [inProject('examples/demo.js')], { cwd: at(), encoding: 'utf8' });

needing('openssl')("the manual's recipe verifies evidence with openssl alone, and notices changes", async () => {
  const at = scratch();
  const chancery = commandIn(at);
  await chancery('seal', at.write('in/contract.pdf', contract('x', '')), '--evidence', '.', '--out', 'out');
  at.write('public.pem', (await chancery('keys', 'export')).stdout);
  const recipe = () => spawnSync('sh', ['-ec', example('docs/formats.md', 'Verifying with OpenSSL')], { cwd: at() });
  const [result, evidence] = ['out/contract.pdf', 'contract.evidence.json'].map((name) => readFileSync(at(name)));

  expect(recipe().status).toBe(0);
  at.write('out/contract.pdf', `${result} `);
  expect(recipe().status).not.toBe(0);
  at.write('out/contract.pdf', result);
  const { payload } = JSON.parse(evidence);
  at.write('contract.evidence.json', `${evidence}`.replace(payload, btoa(`${atob(payload)} `)));
  expect(recipe().status).not.toBe(0);
});

test("the manual's library example runs", () => {
  const at = scratch();
  at.write('contracts/a.pdf', contract());
  at.write('passwords.txt', 'secret');
  expect(runLibraryExample(at, 'Sealing')).toMatchObject(VERIFIED);
});

test("the manual's library example makes a packet", () => {
  expect(runLibraryExample(enrolmentFolder(), 'Packets')).toMatchObject(VERIFIED);
});

test("the manual's commands make its packet with its template", async () => {
  const at = enrolmentFolder();
  const chancery = commandIn(at);
  at.write('template.json', example('docs/templates.md', 'A template'));
  at.write('zoe.json', example('docs/packets.md', 'A packet'));
  for (const line of example('docs/packets.md', 'Making it').trim().split('\n')) {
    const [command, redirection] = line.split(' > ');
    const run = await chancery(...command.split(' ').slice(1));
    expect(run, line).toMatchObject({ status: 0 });
    if (redirection) at.write(redirection, run.stdout);
  }
  expect(filesIn(at('out'))).toEqual(PDFS);
  expect(filesIn(at('evidence'))).toEqual(['zoe.evidence.json']);
});

test.each([
  ['docs/packets.md', packetShape],
  ['docs/templates.md', templateSchema],
  ['docs/signing.md', signatureSchema],
  ['docs/mail.md', smtpSchema],
  ...[webhooksSchema, ...recipientSchema.options].map((schema) => ['docs/delivery.md', schema]),
])('%s has a row for every field', (page, { shape }) => {
  const firstCells = `${readFileSync(inProject(page), 'utf8').match(/^\|[^|]+/gm)}`;
  expect(Object.keys(shape).filter((field) => !firstCells.includes(`\`${field}\``))).toEqual([]);
});

test.each([
  ['docs/signing.md', 'Signers'],
  ['docs/service.md', 'Running it'],
  ['docs/dashboard.md', 'Signing in'],
  ['docs/mail.md', 'The server'],
])('the settings in %s are valid', (page, heading) => {
  expect(settingsSchema.safeParse(JSON.parse(example(page, heading))).error).toBeUndefined();
});

test("the demo seals its examples, makes its packet and its roster's, and verifies them, twice over", () => {
  const at = scratch();
  const made = `Made a new installation in ${at('demo-output/data')}.\n`;
  for (const [summary, first] of [
    ['1 signed.', made],
    ['1 signed before.', ''],
  ]) {
    const stderr = first + '3 of 3 files verified.\n'.repeat(3);
    expect(runDemo(at)).toMatchObject({ status: 0, stdout: expect.stringContaining(summary), stderr });
  }
  expect(filesIn(at('demo-output/evidence'))).toHaveLength(3);
  expect(filesIn(at('demo-output/packet'))).toEqual([...PDFS, 'zoe.evidence.json']);
  expect(filesIn(at('demo-output/offers'))).toEqual(['007', '008', '009'].map((id) => `${id}-offer-1/packet.pdf`));
});

needing(...VALIDATORS)("the demo's packet is branded, and pdfsig and pyHanko accept it", async () => {
  const at = scratch();
  expect(runDemo(at)).toMatchObject({ status: 0 });
  for (const name of PDFS) {
    const file = at('demo-output/packet', name);
    expect(textIn(file)).toContain('Prepared for Zoë Łukasik');
    expect(await objections(file, { ca: at('demo-output/certificate.pem') })).toEqual([]);
  }
});
