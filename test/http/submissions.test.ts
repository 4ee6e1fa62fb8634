import { expect, onTestFinished, test, vi } from 'vitest';
import { HOUR, MINUTE, skippingClock } from '../support/clock.ts';
import { filesHolding, scratch, sha256 } from '../support/folders.ts';
import { pagesNamed, statementOf, textIn } from '../support/packets.ts';
import { contract } from '../support/pdf.ts';
import { form, serviceIn } from '../support/service.ts';
import { encoded, finished, jobIds, PDF, packetForm, packetOf, started } from './fixtures.ts';

const PASSWORD = 'MARKER-password';
const LOCKED = contract('MARKER-TEXT', PASSWORD);
const OTHER = pagesNamed('other', 1);
const SEAL = 'POST /v1/seals';

test('a replay gives the same job, and other content under its key is refused with its id', async () => {
  const { app } = await started();
  const first = await app('POST /v1/packets', packetForm());
  const { id } = first.body;
  expect([first.status, first.headers.get('location')]).toEqual([202, `/v1/jobs/${id}`]);
  expect(await app('POST /v1/packets', packetForm())).toMatchObject({ status: 200, body: { id } });
  const { artifacts } = await app.settled(id);
  expect(await app('POST /v1/packets', packetForm())).toMatchObject({ status: 200, body: { id, artifacts } });
  for (const changed of [packetForm({}, OTHER), packetForm({ flatten: true })])
    expect((await app('POST /v1/packets', changed)).body).toMatchObject({ status: 422, jobId: id });

  const { bytes } = await app(`GET /v1/jobs/${id}/artifacts/packet.pdf`);
  expect(statementOf((await app(`GET /v1/jobs/${id}/evidence`)).body).subject[0].digest.sha256).toBe(sha256(bytes));
  expect(await jobIds(app)).toEqual([id]);
});

test('an Idempotency-Key is tied to its request, and never outranks the business key', async () => {
  const { app } = await started({ worker: false });
  const send = (key, changes) => app('POST /v1/packets', packetForm(changes), { 'idempotency-key': key });
  const { id } = (await send('one')).body;
  expect(await send('one')).toMatchObject({ status: 200, body: { id } });
  expect(await send('two')).toMatchObject({ status: 200, body: { id } });
  expect((await send('one', { key: 'else' })).body).toMatchObject({ status: 422, detail: expect.stringContaining(id) });
  expect(await jobIds(app)).toEqual([id]);
});

test('a job that got its 202 is finished by the next process', async () => {
  const { at, app, close } = await started({ worker: false });
  const { id } = (await app(SEAL, form({ password: PASSWORD, file: LOCKED }))).body;
  await close();
  const next = await (await serviceIn(at)).as('submitter');
  expect((await next.settled(id)).state).toBe('delivered');
});

test('a rejected job is resubmitted only when asked, by its route or by the query', async () => {
  const { app } = await started();
  const wrong = () => form({ password: 'wrong', file: LOCKED });
  const first = await finished(app, wrong(), SEAL);
  expect(first).toMatchObject({ state: 'rejected', errorClass: 'wrong_password' });
  expect(await app(SEAL, wrong())).toMatchObject({ status: 200, body: { id: first.id } });
  const second = await finished(app, wrong(), `${SEAL}?resubmit=true`);
  expect(second).toMatchObject({ state: 'rejected', previousJobId: first.id });

  const again = `POST /v1/jobs/${second.id}/resubmit`;
  const third = await finished(app, { password: PASSWORD }, again);
  expect(third).toMatchObject({ state: 'delivered', previousJobId: second.id });
  expect(await app(again, { password: PASSWORD })).toMatchObject({ status: 200, body: { id: third.id } });
  expect(await app(`${SEAL}?resubmit=true`, wrong())).toMatchObject({ status: 200, body: { id: third.id } });
});

test("a resubmission takes passwords by document, and refuses an id that is not the job's", async () => {
  const { app } = await started();
  const again = `POST /v1/jobs/${(await finished(app, packetForm({}, LOCKED))).id}/resubmit`;
  expect((await app(again, { passwords: { olny: PASSWORD } })).status).toBe(422);
  expect((await finished(app, { passwords: { only: PASSWORD } }, again)).state).toBe('delivered');
});

test('cancelling ends a waiting job and destroys its password', async () => {
  const { at, app } = await started({ worker: false });
  const { id } = (await app(SEAL, form({ password: PASSWORD, file: LOCKED }))).body;
  for (const _ of ['once', 'twice'])
    expect((await app(`POST /v1/jobs/${id}/cancel`)).body).toMatchObject({
      state: 'rejected',
      errorClass: 'cancelled',
    });
  await serviceIn(at, { api: false });
  expect((await finished(app, {}, `POST /v1/jobs/${id}/resubmit`)).errorClass).toBe('wrong_password');
});

test('passwords, names and text reach no log, metric, event or stored file', async () => {
  const { at, app, logged } = await started();
  const seal = { key: 'MARKER-key', reference: 'MARKER-reference', password: { password: PASSWORD }, embed: true };
  const job = await finished(app, form({ seal, 'MARKER-name': LOCKED }), SEAL);
  expect(job).toMatchObject({ state: 'delivered', reference: 'MARKER-reference' });
  const { bytes } = await app(`GET /v1/jobs/${job.id}/artifacts/${job.artifacts[0].name}`);
  expect(textIn(at.write('result.pdf', bytes))).toBe('MARKER-TEXT');
  for (const request of ['GET /v1/jobs?key=MARKER-key', 'GET /MARKER', 'GET /%MARKER', 'GET /v1/jobs/MARKER'])
    await app(request);
  await app(SEAL, form({ seal: '{"MARKER', file: LOCKED }));
  expect(JSON.stringify(job)).not.toContain(PASSWORD);
  expect(logged.join() + (await app('GET /metrics')).bytes + (await app('GET /v1/events')).bytes).not.toContain(
    'MARKER',
  );
  expect(filesHolding(at('data'), 'MARKER')).toEqual([]);
});

test('a request reaches only the secrets and signers of its tenant, and no file or variable', async () => {
  const file = scratch().write('password', PASSWORD);
  vi.stubEnv('SUPPLIER_PASSWORD', PASSWORD);
  onTestFinished(() => void vi.unstubAllEnvs());
  const settings = { secrets: { ours: { file }, theirs: { file } }, tenants: { default: { secrets: ['ours'] } } };
  const { at, app, as } = await started({ settings });
  const answers = [];
  for (const password of [{ file }, { env: 'SUPPLIER_PASSWORD' }, 'theirs', { secret: 'theirs' }, 'absent']) {
    const documents = [{ id: 'only', password }];
    answers.push(
      await app(SEAL, form({ seal: { password }, file: LOCKED })),
      await app('POST /v1/batches', form({ batch: { password }, a: LOCKED })),
      await app('POST /v1/batches', form({ batch: { documents: { 'a.pdf': { password } } }, a: LOCKED })),
      await app('POST /v1/packets', packetForm({ documents }, LOCKED)),
      await app('POST /v1/packets', packetForm({ protect: password })),
      await app('POST /v1/previews', packetForm({ documents }, LOCKED)),
    );
  }
  expect(new Set(answers.map(({ bytes }) => String(bytes))).size).toBe(1);
  expect(answers[0].status).toBe(422);
  const signature = { signer: 'theirs' };
  expect((await app('POST /v1/packets', packetForm({ signature }))).status).toBe(422);
  expect((await app(SEAL, form({ seal: { embed: signature }, file: PDF }))).status).toBe(422);
  const local = packetOf({ documents: [{ id: 'only', file: at.write('local.pdf', PDF) }] });
  expect((await app('POST /v1/packets', form({ packet: local }))).status).toBe(400);
  expect(await jobIds(app)).toEqual([]);

  const named = form({ seal: { password: 'ours' }, file: LOCKED });
  expect((await (await as('submitter', 'other'))(SEAL, named)).status).toBe(422);
  expect((await finished(app, named, SEAL)).state).toBe('delivered');
});

test("a deadline is the one given, or the tenant's window, or the installation's", async () => {
  const clock = skippingClock({ wakes: false });
  const settings = { tenants: { default: { deadline: '2h' } } };
  const { at, app, as } = await started({ settings, worker: false, parts: { clock } });
  async function hours(caller, changes) {
    const { body } = await caller('POST /v1/packets', packetForm(changes));
    return (Date.parse(body.deadline) - Date.parse(body.acceptedAt)) / 3_600_000;
  }
  expect(await hours(app, {})).toBe(2);
  expect(await hours(app, { key: 'given', deadline: '5h' })).toBe(5);
  expect(await hours(await as('submitter', 'other'), {})).toBe(24);

  clock.skip(3 * HOUR);
  await serviceIn(at, { api: false, parts: { clock } });
  const [given, late] = await jobIds(app);
  expect(await app.settled(late)).toMatchObject({ state: 'rejected', errorClass: expect.stringContaining('deadline') });
  expect((await app.settled(given)).state).toBe('delivered');
});

test('jobs are looked up by key, filtered and paged', async () => {
  const clock = skippingClock({ wakes: false });
  const { app } = await started({ worker: false, parts: { clock } });
  const made = [];
  for (const key of [['a', 'b:c'], ['a:b', 'c'], 'Zoë'])
    made.push((await app('POST /v1/packets', packetForm({ key }))).body);
  clock.skip(MINUTE);
  made.push((await app(SEAL, form({ file: PDF }))).body);
  const [a, b, c, seal] = made.map(({ id }) => id);
  await app(`POST /v1/jobs/${b}/cancel`);
  const expected = {
    '': [seal, c, b, a],
    'key=a&key=b:c': [a],
    'key=["a:b","c"]': [b],
    'key=Zoe\u0308': [c],
    [`key=${sha256(PDF)}`]: [seal],
    'key=a': [],
    'kind=seal': [seal],
    'state=accepted&kind=packet&order=oldest': [a, c],
    'errorClass=cancelled': [b],
    [`since=${made[3].acceptedAt}`]: [seal],
    [`until=${made[3].acceptedAt}`]: [c, b, a],
  };
  for (const [query, ids] of Object.entries(expected)) expect(await jobIds(app, query), query).toEqual(ids);

  for (const list of ['jobs?order=oldest', 'jobs?order=newest', 'events?']) {
    const seen = [];
    const name = list.split('?')[0];
    for (let after = ''; after !== undefined; ) {
      const { body } = await app(`GET /v1/${list}&limit=2${after}`);
      expect(body[name].length).toBeOneOf([1, 2]);
      seen.push(...body[name]);
      after = body.next ? `&after=${body.next}` : undefined;
    }
    expect(seen).toEqual((await app(`GET /v1/${list}`)).body[name]);
  }
  for (const query of [
    'limit=0',
    'limit=501',
    'state=lost',
    'sate=accepted',
    'since=today',
    'after=1',
    'errorClass=%00',
  ])
    expect((await app(`GET /v1/jobs?${query}`)).status, query).toBe(400);
});

test("a batch shows its progress and each document's result, and is replayed without new jobs", async () => {
  const { at, app } = await started({ worker: false });
  const parts = { password: PASSWORD, a: LOCKED, twin: LOCKED, own: contract('own', 'own'), bad: Buffer.from('text') };
  const body = form({ batch: { documents: { 'own.pdf': { password: { password: 'own' } } } }, ...parts });
  const made = await app('POST /v1/batches', body, { 'idempotency-key': 'one' });
  expect(made).toMatchObject({ status: 202, body: { total: 4, open: 4, finishedAt: null } });
  const { id } = made.body;
  await serviceIn(at, { api: false });
  await expect.poll(async () => (await app(`GET /v1/batches/${id}`)).body).toMatchObject({ delivered: 3, rejected: 1 });

  const first = (await app(`GET /v1/batches/${id}/documents?limit=3`)).body;
  expect(first.documents).toMatchObject([
    { name: 'a.pdf', state: 'delivered', replayed: false },
    { name: 'twin.pdf', jobId: first.documents[0].jobId, replayed: true },
    { name: 'own.pdf', state: 'delivered' },
  ]);
  expect((await app(`GET /v1/batches/${id}/documents?after=${first.next}`)).body).toMatchObject({
    documents: [{ name: 'bad.pdf', errorClass: 'not_pdf' }],
    next: null,
  });
  expect(await app('POST /v1/batches', body, { 'idempotency-key': 'one' })).toMatchObject({
    status: 200,
    body: { id },
  });
  expect((await app('POST /v1/batches', body)).body).toMatchObject({ delivered: 3, open: 0 });
  expect(await jobIds(app)).toHaveLength(3);
  expect((await app('GET /v1/batches')).body.batches).toHaveLength(2);
  expect((await app('POST /v1/batches', form({ batch: { documents: { 'b.pdf': {} } }, a: PDF }))).status).toBe(400);
});

test("a batch's file is known by its name as written, or else by its field", async () => {
  const { app, url } = await started({ worker: false });
  const batch = { documents: { 'Zoë "A".pdf': { key: 'named' } } };
  const { bytes, headers } = await encoded(form({ batch, 'Zoe\u0308 "A"': PDF, bare: OTHER }), app);
  const body = Buffer.from(bytes.toString('latin1').replace('; filename="bare.pdf"', ''), 'latin1');
  const { id } = await (await fetch(`${url}/v1/batches`, { method: 'POST', headers, body })).json();
  expect((await app(`GET /v1/batches/${id}/documents`)).body.documents).toMatchObject([
    { name: 'Zoë "A".pdf', jobId: (await jobIds(app, 'key=named'))[0] },
    { name: 'bare' },
  ]);
});
