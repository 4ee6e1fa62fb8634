import { expect, test } from 'vitest';
import { MINUTE, skippingClock } from '../support/clock.ts';
import { filesHolding } from '../support/folders.ts';
import { TEMPLATE } from '../support/packets.ts';
import { makePdf } from '../support/pdf.ts';
import { callerOf, form } from '../support/service.ts';
import { finished, jobIds, NO_ID, PDF, packetForm, sink, started } from './fixtures.ts';

const ROLES = ['submitter', 'operator', 'auditor', 'admin', 'provider'];
const READ = 'submitter operator auditor admin';
const SUBMIT = 'submitter admin';
const END = 'submitter operator admin';
const OPERATE = 'operator admin';
const OVERSEE = 'operator auditor admin';
const PUBLIC = ['GET /d/{secret}', 'GET /healthz', 'GET /metrics', 'GET /readyz'];
const SIGN_IN = ['GET /sign-in', 'POST /sign-in/start', 'POST /sign-in/finish'];

const ROSTER = form({
  packet: { schemaVersion: 1, key: '{id}', documents: [{ id: 'form' }] },
  rows: Buffer.from('id\nS1'),
  form: makePdf(),
});

/** Route: who may call it, what they get, and the body to send. */
const tableOf = ({ hook, tokenId, messageId }) => ({
  'POST /v1/packets': [SUBMIT, 200, packetForm()],
  'POST /v1/seals': [SUBMIT, 200, form({ file: PDF })],
  'POST /v1/previews': [SUBMIT, 200, packetForm()],
  'POST /v1/inspections': [SUBMIT, 200, form({ file: PDF })],
  'POST /v1/batches': [SUBMIT, 202, form({ file: PDF })],
  'POST /v1/rosters': [SUBMIT, 202, ROSTER],
  'POST /v1/rosters/columns': [SUBMIT, 200, form({ rows: Buffer.from('id\nS1') })],
  'POST /v1/rosters/previews': [SUBMIT, 200, ROSTER],
  'GET /v1/batches': [READ, 200],
  'GET /v1/batches/{id}': [READ, 200],
  'GET /v1/batches/{id}/archive': [READ, 200],
  'GET /v1/limits': [READ, 200],
  'GET /v1/batches/{id}/documents': [READ, 200],
  'GET /v1/jobs': [READ, 200],
  'GET /v1/events': [READ, 200],
  'GET /v1/jobs/{id}': [READ, 200],
  'GET /v1/jobs/{id}/evidence': [READ, 200],
  'GET /v1/jobs/{id}/events': [READ, 200],
  'GET /v1/jobs/{id}/timeline': [READ, 200],
  'POST /v1/verifications': [READ, 200, { evidence: '{}' }],
  'GET /v1/jobs/{id}/artifacts/{name}': [SUBMIT, 200],
  'GET /v1/jobs/{id}/originals': [READ, 200],
  'GET /v1/jobs/{id}/originals/{document}': [SUBMIT, 200],
  'POST /v1/jobs/{id}/result': [SUBMIT, 409],
  'GET /v1/jobs/{id}/bundle': [READ, 200],
  'POST /v1/subjects/bundle': [READ, 404, { subject: 'nobody' }],
  'POST /v1/jobs/{id}/resubmit': [SUBMIT, 409],
  'POST /v1/jobs/{id}/cancel': [END, 409],
  'POST /v1/jobs/{id}/reject': [OPERATE, 409],
  'POST /v1/jobs/{id}/redrive': [OPERATE, 200],
  'POST /v1/jobs/{id}/links': [SUBMIT, 200],
  'DELETE /v1/jobs/{id}/links': [END, 200],
  'POST /v1/jobs/{id}/grants': ['admin', 201, { tokenId, reason: 'Ticket 7', expiresIn: 60 }],
  'GET /v1/jobs/{id}/grants': [OVERSEE, 200],
  'POST /v1/jobs/{id}/deliveries': [SUBMIT, 202, { channel: 'webhook', address: hook }],
  'POST /v1/callbacks': ['provider admin', 200, { id: 'c1', messageId, status: 'delivered' }],
  'POST /v1/callbacks/sendgrid': ['provider admin', 200, []],
  'POST /v1/callbacks/postmark': ['provider admin', 200, {}],
  'POST /v1/callbacks/ses': ['provider admin', 400, {}],
  'GET /v1/deliveries': [READ, 200],
  'POST /v1/deliveries/{id}/resend': [END, 200],
  'POST /v1/deliveries/resend': [END, 200, { status: 'bounced' }],
  'POST /v1/deliveries/remind': [END, 200, { status: 'bounced' }],
  'POST /v1/deliveries/dismiss': [END, 200, { status: 'bounced' }],
  'POST /v1/subjects/erase': ['admin', 404, { subject: 'nobody' }],
  'POST /v1/subjects/hold': [OPERATE, 404, { subject: 'nobody', reason: 'Dispute' }],
  'POST /v1/subjects/release': ['admin', 404, { subject: 'nobody' }],
  'GET /v1/health/alerts': [READ, 200],
  'POST /v1/templates': ['admin', 201, TEMPLATE],
  'POST /v1/templates/previews': ['admin', 200, TEMPLATE],
  'GET /v1/templates': [READ, 200],
  'GET /v1/templates/{reference}/placeholders': [READ, 200],
  'GET /v1/templates/{reference}/preview': [READ, 200],
  'POST /v1/tokens': ['admin', 201, { role: 'auditor' }],
  'GET /v1/tokens': ['auditor admin', 200],
  'DELETE /v1/tokens/{id}': ['admin', 200],
  'GET /v1/me': [ROLES.join(' '), 200],
  'DELETE /v1/session': [READ, 409],
  'GET /v1/keys': [READ, 200],
  'POST /v1/webhooks': ['admin', 201, { url: hook }],
  'GET /v1/webhooks': ['admin', 200],
  'DELETE /v1/webhooks/{id}': ['admin', 204],
  'GET /v1/jobs/{id}/receipt': [READ, 200],
  'GET /v1/jobs/{id}/certificate': [READ, 200],
  'GET /v1/audit/checkpoint': [READ, 200],
  'GET /v1/audit/export': ['auditor admin', 200],
  'POST /v1/audit/verify': ['auditor admin', 200],
  'GET /v1/jobs/{id}/retention': [READ, 200],
  'POST /v1/jobs/{id}/erase': ['admin', 409],
  'POST /v1/jobs/{id}/holds': [OPERATE, 201, { reason: 'Dispute' }],
  'POST /v1/jobs/{id}/acknowledgements': [OPERATE, 200, { layer: 'archive' }],
  'POST /v1/retention/run': [OPERATE, 200],
  'GET /v1/retention/report': [OVERSEE, 200],
  'GET /v1/retention/reports': [OVERSEE, 200],
  'GET /v1/health': [READ, 200],
  'GET /v1/health/samples': [READ, 200],
  'GET /v1/health/snapshots': [OVERSEE, 200],
  'POST /v1/retention/policies': ['admin', 201, { name: 'short', inputs: '1d', artifacts: '2d', events: '1y' }],
  'GET /v1/retention/policies': [READ, 200],
  'POST /v1/retention/holds': [OPERATE, 201, { reason: 'Inquiry' }],
  'GET /v1/retention/holds': [OVERSEE, 200],
  'DELETE /v1/retention/holds/{id}': ['admin', 204],
  'POST /v1/retention/layers': ['admin', 201, { name: 'search' }],
  'GET /v1/retention/layers': ['admin', 200],
  'DELETE /v1/retention/layers/{id}': ['admin', 204],
  'POST /v1/jobs/{id}/withdraw': [END, 200, { reason: 'Wrong fee' }],
});

const pathOf = (route, ids) =>
  route
    .replace('rosters/previews', '$&?row=2')
    .replace('{name}', 'packet.pdf')
    .replace('{document}', 'only')
    .replace(/(\w+)\/\{\w+\}/, (_, kind) => `${kind}/${ids[kind]}`);

/** A tenant that has one of everything. */
async function furnished() {
  const hook = await sink();
  const service = await started({ settings: { webhooks: { allowPrivate: ['127.0.0.1'] }, maxFailedSignIns: 1000 } });
  const admin = await service.as('admin');
  const job = await finished(admin);
  await finished(admin, form({ file: PDF }), 'POST /v1/seals');
  await admin('POST /v1/templates', TEMPLATE);
  const sent = await admin(`POST /v1/jobs/${job.id}/deliveries`, { channel: 'webhook', address: hook });
  const ids = {
    jobs: job.id,
    deliveries: sent.body.deliveries[0].id,
    batches: (await admin('POST /v1/batches', form({ file: PDF }))).body.id,
    tokens: (await admin('POST /v1/tokens', { role: 'operator' })).body.id,
    webhooks: (await admin('POST /v1/webhooks', { url: hook })).body.id,
    templates: 'northfield@3',
    holds: (await admin(`POST /v1/jobs/${job.id}/holds`, { reason: 'Appeal' })).body.id,
    layers: (await admin('POST /v1/retention/layers', { name: 'archive' })).body.name,
  };
  return { ...service, ids, table: tableOf({ hook, tokenId: ids.tokens, messageId: sent.body.deliveries[0].id }) };
}

test('the table of access covers every route that is described, and agrees with its roles', async () => {
  const { anyone } = await started();
  const described = Object.entries((await anyone('GET /openapi.json')).body.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, facts]) => [`${method.toUpperCase()} ${path}`, facts['x-roles']?.toSorted()]),
  );
  const expected = Object.entries(tableOf({})).map(([route, [roles]]) => [route, roles.split(' ').sort()]);
  expect(Object.fromEntries(described)).toStrictEqual({
    ...Object.fromEntries([...expected, ...[...PUBLIC, ...SIGN_IN].map((route) => [route, undefined])]),
    // These two are let in, and then need a grant.
    'GET /v1/jobs/{id}/artifacts/{name}': READ.split(' ').sort(),
    'GET /v1/jobs/{id}/originals/{document}': READ.split(' ').sort(),
    'POST /v1/jobs/{id}/result': READ.split(' ').sort(),
  });
});

test('every route answers its own roles, forbids the others, and asks for a token', async () => {
  const { as, anyone, url, ids, table } = await furnished();
  const callers = { nobody: anyone, unknown: callerOf(url, 'chy_unknown') };
  for (const role of ROLES) callers[role] = await as(role);
  for (const [route, [roles, status, body]] of Object.entries(table)) {
    for (const [name, caller] of Object.entries(callers)) {
      const expected = roles.split(' ').includes(name) ? status : ROLES.includes(name) ? 403 : 401;
      const answer = await caller(pathOf(route, ids), body);
      expect.soft(answer.status, `${route} as ${name}`).toBe(expected);
      const challenge = route.endsWith('/ses') ? 'Basic realm="Chancery"' : 'Bearer';
      if (expected === 401) expect(answer.headers.get('www-authenticate')).toBe(challenge);
      if (expected >= 400) expect(answer.headers.get('content-type')).toContain('application/problem+json');
    }
  }
  for (const probe of PUBLIC.slice(1)) expect((await anyone(probe)).status).toBe(200);
});

test("another tenant's things are refused exactly as those that do not exist", async () => {
  const { as, ids, table } = await furnished();
  const absent = { ...Object.fromEntries(Object.keys(ids).map((kind) => [kind, NO_ID])), templates: 'absent@3' };
  for (const role of ROLES) {
    const stranger = await as(role, 'other');
    for (const [route, [roles, , body]] of Object.entries(table)) {
      const isCallback = route === 'POST /v1/callbacks';
      if (!route.includes('{') && !isCallback) continue;
      const theirs = await stranger(pathOf(route, ids), body);
      const none = await stranger(pathOf(route, absent), isCallback ? { ...body, messageId: NO_ID } : body);
      expect.soft(theirs.body, `${route} as ${role}`).toEqual(none.body);
      if (roles.includes(role)) expect.soft(theirs.status, `${route} as ${role}`).toBe(404);
    }
  }
});

test("another tenant's lists are empty, and its keys are its own", async () => {
  const { as, app, ids } = await furnished();
  const stranger = await as('admin', 'other');
  for (const list of ['jobs', 'batches', 'deliveries', 'templates', 'webhooks', 'retention/holds', 'retention/layers'])
    expect((await stranger(`GET /v1/${list}`)).body[list.split('/').at(-1)], list).toEqual([]);
  expect((await stranger('GET /v1/tokens')).body.tokens.map(({ id }) => id)).toEqual([stranger.id]);
  expect((await stranger('GET /v1/events')).body.events).toMatchObject([
    { action: 'token_created', subject: stranger.id },
  ]);
  expect(await jobIds(stranger, 'key=k')).toEqual([]);
  await app('POST /v1/packets', packetForm(), { 'idempotency-key': 'one' });
  const own = await stranger('POST /v1/packets', packetForm(), { 'idempotency-key': 'one' });
  expect(own.status).toBe(202);
  expect(own.body.id).not.toBe(ids.jobs);
});

test("a cursor of events shows no count of other tenants' events, and serves only its own", async () => {
  const { as, app } = await started();
  await finished(app);
  const { next } = (await app('GET /v1/events?limit=1')).body;
  expect(Number(next)).toBeNaN();
  expect((await (await as('admin', 'other'))(`GET /v1/events?after=${next}`)).status).toBe(400);
  expect((await app('GET /v1/events?after=1')).status).toBe(400);
});

test('a token stops working when it expires or is revoked, and is kept only as a hash', async () => {
  const clock = skippingClock({ wakes: false });
  const { as, at, url, app, logged } = await started({ parts: { clock } });
  const admin = await as('admin');
  const brief = callerOf(url, (await admin('POST /v1/tokens', { role: 'auditor', expiresIn: 600 })).body.token);
  const statuses = async () => [(await brief('GET /v1/me')).status, (await app('GET /v1/me')).status];
  expect(await statuses()).toEqual([200, 200]);
  clock.skip(10 * MINUTE);
  expect(await statuses()).toEqual([401, 200]);
  await admin(`DELETE /v1/tokens/${app.id}`);
  expect(await statuses()).toEqual([401, 401]);
  expect(filesHolding(at('data'), brief.token, app.token, admin.token)).toEqual([]);
  expect(logged.join() + (await admin('GET /v1/tokens')).bytes).not.toContain('chy_');
});

test('a grant opens one job to one token for a time, and it and the download are events', async () => {
  const clock = skippingClock({ wakes: false });
  const { as, app } = await started({ parts: { clock } });
  const [admin, operator, auditor] = [await as('admin'), await as('operator'), await as('auditor')];
  const [job, other] = [await finished(app), await finished(app, packetForm({ key: 'other' }))];
  const read = async (caller, { id }) => (await caller(`GET /v1/jobs/${id}/artifacts/packet.pdf`)).status;
  const grant = (changes) =>
    admin(`POST /v1/jobs/${job.id}/grants`, {
      tokenId: operator.id,
      reason: 'MARKER ticket',
      expiresIn: 600,
      ...changes,
    });

  for (const wrong of [{ reason: ' ' }, { reason: undefined }, { expiresIn: undefined }, { expiresIn: 86_401 }])
    expect((await grant(wrong)).status).toBe(400);
  const { body: made } = await grant({});
  expect([await read(operator, job), await read(operator, other), await read(auditor, job)]).toEqual([200, 403, 403]);
  clock.skip(10 * MINUTE);
  expect(await read(operator, job)).toBe(403);

  expect((await auditor(`GET /v1/jobs/${job.id}/grants`)).body.grants).toMatchObject([{ reason: 'MARKER ticket' }]);
  const { body, bytes } = await auditor(`GET /v1/jobs/${job.id}/events`);
  expect(body.events.filter(({ action }) => action)).toMatchObject([
    { action: 'granted', actor: `token:${admin.id}`, subject: made.id },
    { action: 'downloaded', actor: `token:${operator.id}`, reasonCode: `grant:${made.id}` },
  ]);
  expect(String(bytes)).not.toContain('MARKER');
});

test('a grant to a token that could not use it is refused', async () => {
  const { as, app } = await started();
  const [admin, revoked] = [await as('admin'), await as('operator')];
  await admin(`DELETE /v1/tokens/${revoked.id}`);
  const { id } = await finished(app);
  for (const { id: tokenId } of [revoked, app, await as('provider'), await as('operator', 'other')])
    expect((await admin(`POST /v1/jobs/${id}/grants`, { tokenId, reason: 'Why', expiresIn: 60 })).status).toBe(422);
});

test("behind a proxy, metrics need a token of the installation's own tenant", async () => {
  const { as, anyone, app } = await started({ settings: { tlsProxy: true, publicUrl: 'https://localhost' } });
  const callers = [anyone, app, await as('admin', 'other'), await as('operator')];
  const answers = await Promise.all(callers.map((caller) => caller('GET /metrics')));
  expect(answers.map(({ status }) => status)).toEqual([401, 403, 403, 200]);
});
