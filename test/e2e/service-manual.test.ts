import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { OWN_HOOKS } from '../features/delivery/support.ts';
import { backEndOf, variablesOf } from '../support/backend.ts';
import { commandIn, MAIN } from '../support/command.ts';
import { hookServer } from '../support/hooks.ts';
import { mailServer } from '../support/mail.ts';
import { enrolmentFolder, example, inProject, runModule } from '../support/manual.ts';
import { needing } from '../support/programs.ts';
import { form, served, serviceIn } from '../support/service.ts';

needing('curl', 'jq')(
  "the README goes from serve to a verified download, and the service's examples follow",
  async () => {
    const at = enrolmentFolder();
    const { run, url } = await served(commandIn(at));
    const script = [
      `chancery() { "${process.execPath}" "${MAIN}" "$@"; }`,
      example('README.md', 'As a service').replace(/http:\/\/[^/]+/, url),
      `cd "${inProject('examples')}"`,
      example('docs/service.md', 'Submitting'),
      example('docs/service.md', 'Rotating the master key'),
      'until api "batches/$batch" | jq -e ".open == 0"; do :; done',
      'api jobs | jq -c "[.jobs[].state]"',
    ].join('\n');
    const env = { PATH: process.env.PATH, CHANCERY_DATA: at('data'), ...variablesOf(backEndOf(at)) };
    const options = { cwd: at(), env, encoding: 'utf8', timeout: 100_000 };
    const { status, stdout, stderr } = spawnSync('bash', ['--norc', '-eo', 'pipefail', '-c', script], options);
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    expect(stdout).toContain('zoe.evidence.json: verified');
    expect(JSON.parse(stdout.trim().split('\n').at(-1))).toEqual(Array(4).fill('delivered'));
    run.child.kill('SIGTERM');
    expect((await run).status).toBe(0);
  },
);

test("the manual's recipients get their parts, its receiver drops a repeat, and its callback counts", async () => {
  const at = enrolmentFolder();
  const [{ smtp, mails }, { url, calls }] = [await mailServer(), await hookServer()];
  const api = await (await serviceIn(at, { settings: { smtp, webhooks: OWN_HOOKS } })).as('admin');
  const recipients = JSON.parse(example('docs/delivery.md', 'Recipients').replace(/https:[^"]+/, url));
  const packet = { ...JSON.parse(readFileSync(at('zoe.json'))), template: undefined, ...recipients };
  const files = Object.fromEntries(packet.documents.map(({ id, file }) => [id, readFileSync(at(file))]));
  const { id, deliveries } = await api.settled((await api('POST /v1/packets', form({ packet, ...files }))).body.id);
  expect(Object.fromEntries(mails.map(({ recipients, text }) => [recipients, text.match(/\S+\.pdf/g)]))).toEqual({
    'zoe@home.example': ['enrolment.pdf'],
    'nurse@school.example': ['form-2-of-2.pdf'],
  });

  await expect.poll(() => calls).toHaveLength(1);
  const given = JSON.stringify([(await api('GET /v1/webhooks')).body.secret, calls[0].headers, calls[0].body]);
  const twice = `${example('docs/delivery.md', 'Webhooks')} console.log(receive(...${given}), receive(...${given}));`;
  expect(runModule(at, twice).stdout).toBe(`documents.ready for job ${id} undefined\n`);

  const callback = JSON.parse(example('docs/mail.md', 'Callbacks').replace('DELIVERY-ID', deliveries[0].id));
  expect((await api('POST /v1/callbacks', callback)).body).toEqual({ duplicate: false, finalStatus: 'bounced' });
});

test("the manual's client example runs, and the package's types accept it and catch mistakes", () => {
  const at = enrolmentFolder();
  const code = example('docs/library.md', 'The client');
  expect(runModule(at, code)).toMatchObject({ status: 0, stdout: 'delivered: packet.pdf, application/pdf\n' });

  at.write('right.mts', code);
  at.write('wrong.mts', code.replace('documents:', 'docs:').replace('{ state,', '{ status: state,'));
  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node', '--typeRoots'];
  const args = [...flags, inProject('node_modules/@types'), 'right.mts', 'wrong.mts'];
  const { stdout } = spawnSync(inProject('node_modules/.bin/tsc'), args, { cwd: at(), encoding: 'utf8' });
  expect(stdout.match(/^\S.*/gm)).toEqual([
    expect.stringMatching(/^wrong.*'docs' does not exist/),
    expect.stringMatching(/^wrong.*'status' does not exist/),
  ]);
});
