import { expect, test } from 'vitest';
import { OWN_HOOKS } from '../features/delivery/support.ts';
import { commandIn } from '../support/command.ts';
import { scratch } from '../support/folders.ts';
import { openIn, watchedSigner } from '../support/library.ts';
import { TEMPLATE } from '../support/packets.ts';
import { contract } from '../support/pdf.ts';
import { serviceIn } from '../support/service.ts';

const OPERATOR = `uid:${process.getuid()}`;
const logOf = async (at) => (await commandIn(at)('audit', 'export')).lines;
const deedsOf = (events, who) =>
  events
    .filter(({ actor }) => actor === who)
    .map(({ action, reasonCode, errorClass }) => action ?? errorClass ?? reasonCode);

test('each operator command is recorded with its actor, and a repeat that changes nothing adds no change', async () => {
  const at = scratch();
  const signer = watchedSigner(() => Promise.reject(new Error('odd')));
  const chancery = await openIn(at, { webhooks: OWN_HOOKS, unknownRetries: 0 }, { signer });
  const { jobs, tokens, webhooks, templates, keys } = chancery;
  const file = at.write('a.pdf', contract('text', ''));
  const twice = async (command) => [await command(), await command()][0];
  await chancery.seal(file);

  await twice(() => jobs.redrive(file));
  await twice(() => jobs.reject(file));
  const token = await tokens.create({ role: 'auditor', label: 'NAME' });
  await twice(() => tokens.revoke(token.token));
  const endpoint = await twice(() => webhooks.add('http://127.0.0.1/NAME'));
  await twice(() => webhooks.remove(endpoint.id));
  await twice(() => templates.add(TEMPLATE));
  await keys.rotateSigning();
  await twice(() => chancery.override('limits', 'NAME said so.'));
  await chancery.reconcile();
  await chancery.capacity(file);
  await chancery.canary(file, { decryptors: ['builtin', 'builtin'] });
  await chancery.drill();

  const events = await logOf(at);
  expect(deedsOf(events, OPERATOR)).toEqual([
    ...['redrive', 'operator_rejected', 'token_created', 'token_revoked', 'endpoint_added', 'endpoint_removed'],
    ...['template_added', 'keys_rotated', 'overridden', 'reconciled', 'capacity_measured', 'canary_run', 'drill_run'],
  ]);
  expect(events.find(({ action }) => action === 'drill_run').reasonCode).toMatch(/^failed:idempotent_lookup/);
  expect(JSON.stringify(events)).not.toMatch(/NAME|chy_|northfield/);
});

test('a rotation of the master key is recorded', async () => {
  const at = scratch();
  await (await openIn(at)).keys.rotateMaster();
  expect((await logOf(at))[0]).toMatchObject({ action: 'keys_rotated', subject: 'master', actor: OPERATOR });
});

test('through the API, the actor is the token', async () => {
  const at = scratch();
  const admin = await (await serviceIn(at, { settings: { webhooks: OWN_HOOKS }, worker: false })).as('admin');
  const token = await admin('POST /v1/tokens', { role: 'auditor' });
  await admin(`DELETE /v1/tokens/${token.body.id}`);
  await admin('POST /v1/webhooks', { url: 'http://127.0.0.1/hook' });
  expect(deedsOf(await logOf(at), `token:${admin.id}`)).toEqual(['token_created', 'token_revoked', 'endpoint_added']);
});
