import { expect, test } from 'vitest';
import { HOUR, MINUTE, skippingClock } from '../support/clock.ts';
import { filesHolding, scratch } from '../support/folders.ts';
import { answerTo, identityProvider } from '../support/oidc.ts';
import { callerOf, serviceIn } from '../support/service.ts';
import { finished, started } from './fixtures.ts';

const GROUPS = [
  { group: 'it', role: 'admin' },
  { group: 'support', role: 'operator' },
  { group: 'branch', tenant: 'north', role: 'submitter' },
];

/** Two servers of one installation. A sign-in begins at the first, and ends at the second. */
async function installation(configuration = {}) {
  const [at, clock] = [scratch(), skippingClock({ wakes: false })];
  const accounts = {
    'MARKER-ada': { name: 'MARKER Ada', email: 'MARKER@example.com', groups: ['other', 'support'] },
    both: { groups: ['support', 'it'] },
    north: { groups: 'branch' },
    guest: { groups: ['items'] },
  };
  const provider = await identityProvider(at, accounts, configuration);
  const settings = { oidc: { ...provider.settings, groups: GROUPS } };
  const first = await serviceIn(at, { settings, parts: { clock } });
  const second = await serviceIn(at, {
    settings: { ...settings, publicUrl: first.url },
    parts: { clock },
    worker: false,
  });
  expect((await first.anyone('POST /sign-in/start')).status).toBe(503);
  provider.admit(first.url);

  async function begin(login, change = (url) => url) {
    const { url, attempt } = (await first.anyone('POST /sign-in/start')).body;
    return { attempt, query: await answerTo(change(url), login) };
  }
  const finish = (answer) => second.anyone('POST /sign-in/finish', answer);
  const signIn = async (login) => callerOf(first.url, (await finish(await begin(login))).body.token);
  return { at, clock, accounts, first, second, begin, finish, signIn };
}

const me = async (caller) => (await caller('GET /v1/me')).body;

test.each([
  ['UserInfo', {}],
  [
    'the ID token',
    { conformIdTokenClaims: false, features: { userinfo: { enabled: false }, devInteractions: { enabled: false } } },
  ],
])('the first listed group in %s gives the tenant and role', async (_, configuration) => {
  const { signIn, begin, finish, accounts } = await installation(configuration);
  const both = await signIn('both');
  expect(await me(both)).toMatchObject({ tenant: 'default', role: 'admin' });
  expect(await me(await signIn('north'))).toMatchObject({ tenant: 'north', role: 'submitter' });
  expect((await finish(await begin('guest'))).body).toMatchObject({
    status: 403,
    detail: expect.stringContaining('no group'),
  });
  accounts.both.groups = ['support'];
  await signIn('both');
  expect((await me(both)).role).toBe('operator');
});

test('a session works on every server until it is ended, revoked or old', async () => {
  const { signIn, first, second, clock } = await installation();
  const admin = await first.as('admin');
  const [one, two] = [await signIn('both'), await signIn('both')];
  const { id } = await me(one);
  expect((await me(callerOf(second.url, two.token))).id).toBe(id);
  expect((await callerOf(second.url, one.token)('DELETE /v1/session')).status).toBe(204);
  expect([(await me(one)).status, (await me(two)).id]).toEqual([401, id]);

  await admin(`DELETE /v1/tokens/${id}`);
  expect((await me(two)).status).toBe(401);
  const three = await signIn('both');
  expect([(await me(two)).status, (await me(three)).id]).toEqual([401, id]);
  clock.skip(8 * HOUR - MINUTE);
  expect((await me(three)).id).toBe(id);
  clock.skip(MINUTE);
  expect([(await me(three)).status, (await me(admin)).role]).toEqual([401, 'admin']);
});

test('a grant follows a person into their next session, and only an opaque id names them', async () => {
  const { at, signIn, first, second } = await installation();
  const admin = await first.as('admin');
  const job = await finished(admin);
  const download = async (caller) => (await caller(`GET /v1/jobs/${job.id}/artifacts/packet.pdf`)).status;
  const ada = await signIn('MARKER-ada');
  expect(await download(ada)).toBe(403);
  await ada('DELETE /v1/session');
  const { id, label } = (await admin('GET /v1/tokens')).body.tokens.find(({ person }) => person);
  expect(label).toBe('MARKER Ada');
  await admin(`POST /v1/jobs/${job.id}/grants`, { tokenId: id, reason: 'Ticket 7', expiresIn: 60 });
  const again = await signIn('MARKER-ada');
  expect(await download(again)).toBe(200);

  const log = String((await admin('GET /v1/audit/export')).bytes);
  expect(log).toContain(`person:${id}`);
  for (const action of ['signed_in', 'signed_out']) expect(log).toContain(action);
  expect((await admin(`GET /v1/jobs/${job.id}/events`)).body.events).toContainEqual(
    expect.objectContaining({ action: 'downloaded', actor: `person:${id}` }),
  );
  expect([log, ...first.logged, ...second.logged].join()).not.toMatch(/MARKER|chs_/);
  for (const secret of ['MARKER', again.token]) expect(filesHolding(at('data'), secret)).toEqual([]);
});

test('an answer is refused if it is for another attempt, altered, used, cancelled or late', async () => {
  const { begin, finish, clock } = await installation();
  const [mine, other] = [await begin('both'), await begin('both')];
  const withState = (query, from) => query.replace(/state=[^&]+/, /state=[^&]+/.exec(from)[0]);
  const refused = [
    { ...mine, query: other.query },
    { ...mine, query: withState(other.query, mine.query) },
    { ...mine, attempt: 'made up' },
    await begin('both', (url) => url.replace('nonce=', 'nonce=x')),
    await begin('nobody'),
  ];
  for (const answer of refused) expect((await finish(answer)).status).toBe(403);
  const { status, headers } = await finish(mine);
  expect([status, headers.get('set-cookie')]).toEqual([201, null]);
  expect((await finish(mine)).status).toBe(403);
  const late = await begin('both');
  clock.skip(10 * MINUTE);
  expect((await finish(late)).body.detail).toContain('too long');
});

test('repeated failures get 429, while tokens and sign-ins from the same address go on working', async () => {
  const { first, second, begin, finish } = await installation();
  const admin = callerOf(second.url, (await first.as('admin')).token);
  const statuses = [];
  for (let n = 0; n < 11; n++) {
    statuses.push((await callerOf(second.url, `chy_${n}`)('GET /v1/me')).status);
    statuses.push((await finish({ attempt: '', query: '' })).status);
  }
  expect(statuses).toEqual([...Array(10).fill([401, 403]).flat(), 429, 429]);
  const { headers } = await callerOf(second.url, 'chs_0')('GET /v1/me');
  expect(Number(headers.get('retry-after'))).toBeGreaterThan(0);
  expect(headers.get('www-authenticate')).toBe('Bearer');
  expect([(await me(admin)).role, (await finish(await begin('both'))).status]).toEqual(['admin', 201]);
});

test('without the setting, there is no provider to sign in through', async () => {
  const { anyone } = await started();
  expect([(await anyone('GET /sign-in')).body, (await anyone('POST /sign-in/start')).status]).toEqual([
    { oidc: false },
    404,
  ]);
});

test("a person's name goes once the default policy's events would, unless the tenant is held", async () => {
  const { first, signIn, clock } = await installation();
  await signIn('MARKER-ada');
  const admin = await first.as('admin');
  async function nameAfter(time) {
    clock.skip(time);
    await admin('POST /v1/retention/run');
    return (await admin('GET /v1/tokens')).body.tokens.find(({ person }) => person).label;
  }
  const policy = { name: 'default', inputs: '1d', artifacts: '1d', events: '2d' };
  expect((await admin('POST /v1/retention/policies', policy)).status).toBe(201);
  expect(await nameAfter(55 * HOUR)).toBe('MARKER Ada');
  const hold = await admin('POST /v1/retention/holds', { reason: 'An audit' });
  expect(await nameAfter(2 * HOUR)).toBe('MARKER Ada');
  await admin(`DELETE /v1/retention/holds/${hold.body.id}`);
  expect(await nameAfter(MINUTE)).toBe(null);
});
