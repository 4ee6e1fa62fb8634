import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { restore } from '../../../src/index.ts';
import { backEndOf, execute, vaultObjects } from '../../support/backend.ts';
import { DAY, HOUR, MINUTE, skippingClock } from '../../support/clock.ts';
import { scratch, sha256 } from '../../support/folders.ts';
import { hookServer } from '../../support/hooks.ts';
import { openIn } from '../../support/library.ts';
import { mailServer, refusal } from '../../support/mail.ts';
import { TEMPLATE } from '../../support/packets.ts';
import { callerOf, form, serviceIn } from '../../support/service.ts';
import { download, email, linksIn, OWN_HOOKS, sender, setUp, webhook } from './support.ts';

const statedEnd = ({ text }) => Date.parse(/until (.+ UTC)/.exec(text)[1].replace(' at ', ' ').replace(/\s/g, ' '));

async function under(periods, mailOptions = {}, settings = {}) {
  const [post, clock] = [await mailServer(mailOptions), skippingClock()];
  const site = await setUp({ smtp: post.smtp, checkInterval: '1d', ...settings }, { parts: { clock } });
  await site.api('POST /v1/retention/policies', { name: 'default', inputs: '0d', events: 'forever', ...periods });
  async function runAt(time = clock.now()) {
    clock.skip(time - clock.now());
    return (await site.api('POST /v1/retention/run')).body;
  }
  return { ...site, post, clock, runAt };
}

test('a policy waits for a mail that is still to go, and then for its link', async () => {
  const { at, post, clock, outcome, runAt, until } = await under({ artifacts: '0d' });
  post.isDown = true;
  const job = await outcome([email({ required: false })]);
  expect((await runAt()).remaining).toContainEqual(
    expect.objectContaining({ layer: 'vault', state: 'kept', keptUntil: expect.any(String) }),
  );
  post.isDown = false;
  clock.skip(10 * MINUTE);
  await until(job.id, { deliveries: [{ state: 'accepted' }] });

  const [mail] = post.mails;
  await runAt(statedEnd(mail) - MINUTE);
  expect(sha256(await download(linksIn(mail)[0]))).toBe(job.artifacts[0].sha256);
  expect([(await runAt(statedEnd(mail) + MINUTE)).remaining, await vaultObjects(at)]).toEqual([[], []]);
});

test('a deletion that waits for a link raises no alert, until the grace has passed since its end', async () => {
  const { api, clock, outcome } = await under({ artifacts: '0d' }, {}, { deletionGrace: '10min' });
  const { id } = await outcome([email()]);
  async function overdueAfter(time) {
    clock.skip(time);
    const { alerts } = (await api('GET /v1/health')).body;
    return alerts.filter(({ name, summary }) => name === 'deletion_overdue' && summary.includes('artifacts'));
  }
  await api('POST /v1/retention/run');
  expect(await overdueAfter(30 * MINUTE)).toEqual([]);
  expect(await overdueAfter(35 * MINUTE)).toEqual([]);
  expect(await overdueAfter(10 * MINUTE)).toMatchObject([{ jobId: id }]);
});

test("a policy waits for the news of a job's outcome, which names the job", async () => {
  const { api, clock, outcome, runAt } = await under({ artifacts: '0d' });
  const endpoint = Object.assign(await hookServer(() => [endpoint.status]), { status: 503 });
  await api('POST /v1/webhooks', { url: endpoint.url });
  await outcome([], { reference: 'R-17' });
  await runAt();
  const refused = endpoint.calls.length;
  endpoint.status = 204;
  clock.skip(10 * MINUTE);
  await expect.poll(() => endpoint.calls.length).toBeGreaterThan(refused);
  expect(JSON.parse(endpoint.calls.at(-1).body).data.reference).toBe('R-17');
});

test('a link ends no later than its documents, and says so', async () => {
  const { api, post, outcome, runAt, at } = await under({ artifacts: '3h' });
  const { id } = await outcome([email()]);
  const dueAt = Date.parse((await api(`GET /v1/jobs/${id}/retention`)).body.classes.artifacts.dueAt);
  const [link] = (await api(`POST /v1/jobs/${id}/links`, { expiresIn: 86_400 })).body.links;
  expect(Date.parse(link.expiresAt)).toBe(dueAt);
  expect(dueAt - statedEnd(post.mails[0])).toSatisfy((early) => early >= 0 && early < HOUR);
  expect([(await runAt(dueAt)).remaining, await vaultObjects(at)]).toEqual([[], []]);
});

test('a mail keeps its brand after the inputs are deleted', async () => {
  const { at, api, post, outcome, runAt } = await under({ artifacts: 'forever' });
  const logo = Buffer.from(
    'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
    'base64',
  );
  await api('POST /v1/templates', form({ template: { ...TEMPLATE, title: 'For {student}', colour: '#7a1f3d' }, logo }));
  const changes = { template: 'northfield', fields: { student: 'Zoë' } };
  const [ours, earlier] = [await outcome([], changes), await outcome([], { ...changes, key: 'earlier' })];
  // As a version that kept no title leaves a job.
  execute(at, `update jobs set "workingKey" = null, "order" = null, request = null where id = '${earlier.id}'`);
  await runAt();
  for (const [index, { id }] of [ours, earlier].entries()) {
    await api(`POST /v1/jobs/${id}/deliveries`, email());
    await expect.poll(() => post.mails).toHaveLength(index + 1);
  }
  const brand = { html: expect.stringContaining('#7a1f3d'), attachments: [{ content: logo }] };
  expect(post.mails).toMatchObject([
    { subject: 'For Zoë', ...brand },
    { subject: 'Your signed documents', ...brand },
  ]);
});

test('a mail whose link was revoked is not sent again', async () => {
  const site = await under(
    { artifacts: 'forever' },
    {
      async onMail(_, count) {
        if (count > 1) return undefined;
        await site.api(`DELETE /v1/jobs/${await id}/links`);
        return refusal(451);
      },
    },
  );
  const id = site.send([email()]);
  expect(await site.api.settled(await id)).toMatchObject({
    state: 'rejected',
    deliveries: [{ error: 'link_revoked' }],
  });
  expect(site.post.mails).toHaveLength(1);
});

test('after a restore that lacks its document, a job sends nothing and is not delivered', async () => {
  const [at, copy, post, clock] = [scratch(), scratch(), await mailServer(), skippingClock()];
  const hook = Object.assign(await hookServer(() => [hook.status]), { status: 503 });
  const settings = { smtp: post.smtp, webhooks: OWN_HOOKS };
  const old = await setUp({ ...settings, journalFolder: at('journal') }, { at });
  await old.outcome([], { key: 'in the backup' });
  await (await openIn(at, { journalFolder: at('journal') })).backups.create(at('backup'));
  post.isDown = true;
  const id = await old.send([email(), email({ attach: true }), webhook(hook.url)]);
  await old.api.settled(id, ['purged']);
  await old.service.close();

  copy.write('data/master.key', readFileSync(at('data/master.key')));
  const restored = await restore(at('backup'), {
    data: copy('data'),
    settings: backEndOf(copy),
    journal: at('journal'),
  });
  expect(restored.incomplete).toEqual([id]);
  [post.isDown, hook.status, hook.calls.length] = [false, 204, 0];
  const { url } = await serviceIn(copy, { settings, parts: { clock } });
  const { api, job } = sender(callerOf(url, old.api.token));
  await expect
    .poll(async () =>
      (await job(id)).deliveries.every(({ error, state }) => error === 'document_missing' || state === 'accepted'),
    )
    .toBe(true);
  expect([post.mails, hook.calls, (await job(id)).state]).toEqual([[], [], 'purged']);
  const refused = { status: 409, body: { detail: expect.stringContaining('vault lacks') } };
  expect(await api(`POST /v1/jobs/${id}/links`, {})).toMatchObject(refused);
  expect(await api(`POST /v1/jobs/${id}/deliveries`, email())).toMatchObject(refused);
  clock.skip(2 * DAY);
  expect(await api.settled(id)).toMatchObject({ state: 'rejected', errorClass: 'deadline_exceeded' });
});
