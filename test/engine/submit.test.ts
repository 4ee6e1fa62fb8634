import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { expect, test } from 'vitest';
import { prepareJobs } from '../../src/engine/prepare.ts';
import { resolveSignature } from '../../src/engine/signing/choice.ts';
import { submit } from '../../src/engine/submit.ts';
import { commandIn } from '../support/command.ts';
import { filesHolding, scratch, sha256 } from '../support/folders.ts';
import { all, contextIn, latch, openIn, watchedSigner } from '../support/library.ts';
import { contract } from '../support/pdf.ts';
import { form, serviceIn } from '../support/service.ts';

const passwords = ['secret'];
const packetOf = (key, more = {}) => ({
  schemaVersion: 1,
  key,
  documents: [{ id: 'only', file: `${key}.pdf` }],
  ...more,
});
const sealing = (embed) => ({
  command: (names) => ['seal', ...names.map((name) => `${name}.pdf`), ...(embed ? ['--embed'] : [])],
  library: (chancery, at, name, options = {}) => chancery.seal(at(`${name}.pdf`), { passwords, embed, ...options }),
  http: (_, file, password) => ['POST /v1/seals', form({ seal: { embed }, password, file })],
});
const KINDS = {
  'a seal': sealing(false),
  'a seal with an embedded signature': sealing(true),
  'a packet': {
    command: (names) => ['packet', ...names.map((name) => `${name}.json`)],
    library: (chancery, at, name, options = {}) => chancery.packet(at(`${name}.json`), { passwords, ...options }),
    http: (name, only, password) => ['POST /v1/packets', form({ packet: packetOf(name), password, only })],
  },
};

function write(at, name) {
  at.write(`${name}.json`, JSON.stringify(packetOf(name)));
  return readFileSync(at.write(`${name}.pdf`, contract(`MARKER-${name}`)));
}

async function service(at, options = {}) {
  const running = await serviceIn(at, options);
  return { ...running, app: await running.as('submitter') };
}

test.for(Object.keys(KINDS))(
  '%s is one job through the command, the library and HTTP, in every order',
  async (name) => {
    const [at, kind] = [scratch(), KINDS[name]];
    const [{ app }, chancery] = [await service(at), await openIn(at)];
    const command = commandIn(at, { env: { PASSWORD: 'secret' } });
    const ways = {
      c: async (names) => {
        const { lines } = await command(...kind.command(names), '--password-env', 'PASSWORD', '--json');
        return lines.sort((a, b) => a.file.localeCompare(b.file));
      },
      l: (names) => Promise.all(names.map(async (name) => (await kind.library(chancery, at, name))[0])),
      h: (names) =>
        Promise.all(
          names.map(async (name) => {
            const { status, body } = await app(...kind.http(name, readFileSync(at(`${name}.pdf`)), 'secret'));
            return { ...(await app.settled(body.id)), jobId: body.id, replayed: status === 200 };
          }),
        ),
    };
    const orders = ['chl', 'clh', 'hcl', 'hlc', 'lch', 'lhc'];
    const seen = Object.fromEntries(orders.map((order) => [order, []]));
    for (const order of orders) write(at, order);
    for (const turn of [0, 1, 2]) {
      for (const [way, send] of Object.entries(ways)) {
        const names = orders.filter((order) => order[turn] === way);
        for (const [index, { jobId, state, replayed, resultSha256 }] of (await send(names)).entries())
          seen[names[index]].push({ jobId, state, replayed, resultSha256 });
      }
    }
    for (const [first, ...later] of Object.values(seen)) {
      expect(first).toMatchObject({ state: 'delivered', replayed: false });
      expect(later).toEqual([1, 2].map(() => ({ ...first, replayed: true })));
    }
    expect(await all(chancery.jobs.list())).toHaveLength(6);
  },
);

test.for(Object.keys(KINDS))('%s whose run was interrupted is finished from an upload', async (name) => {
  const [at, kind] = [scratch(), KINDS[name]];
  const file = write(at, 'a');
  const stopper = new AbortController();
  const signer = watchedSigner((call) => (call === 1 ? Promise.reject(stopper.abort()) : undefined));
  const chancery = await openIn(at, {}, { signer });
  await expect(kind.library(chancery, at, 'a', { signal: stopper.signal })).rejects.toThrow();
  const [{ id, state }] = await all(chancery.jobs.list());
  expect(state).toBe('accepted');

  const { app } = await service(at, { signer });
  expect(await app(...kind.http('a', file, 'secret'))).toMatchObject({ status: 200, body: { id } });
  expect(await app.settled(id)).toMatchObject({ state: 'delivered' });
  expect(await chancery.audit.verify()).toMatchObject({ verified: true });
  expect(filesHolding(at('data'), 'MARKER')).toEqual([]);
  await chancery.retention.erase({ id });
  const { objects } = await chancery.retention.manifest({ id });
  expect(objects.filter(({ layer, deletedAt }) => layer === 'vault' && deletedAt).length).toBeGreaterThan(0);
});

test('an upload cannot stand in for the program that an unfinished job was given', async () => {
  const at = scratch();
  const file = write(at, 'a');
  const stopper = new AbortController();
  const run = (await openIn(at)).seal(at('a.pdf'), {
    passwords,
    signal: stopper.signal,
    onPlaintext: () => stopper.abort(),
  });
  await expect(run).rejects.toThrow();
  const { status, body } = await (await service(at)).app('POST /v1/seals', form({ password: 'secret', file }));
  expect([status, body.detail]).toEqual([422, expect.stringContaining('--exec')]);
});

test.for([
  ['a seal', 'wrong', 'secret'],
  ['a seal', 'secret', 'wrong'],
  ['a packet', 'wrong', 'secret'],
])('%s that is queued with the password "%s" keeps "%s" too', async ([name, first, second]) => {
  const at = scratch();
  const file = write(at, 'a');
  const { app } = await service(at, { worker: false });
  const { body } = await app(...KINDS[name].http('a', file, first));
  expect(await app(...KINDS[name].http('a', file, second))).toMatchObject({ status: 200, body: { id: body.id } });
  await serviceIn(at, { api: false });
  expect(await app.settled(body.id)).toMatchObject({ state: 'delivered' });
});

test('a password that arrives during an attempt is tried, by the command too', async () => {
  const at = scratch();
  const file = write(at, 'a');
  const { app } = await service(at, { worker: false });
  const { body } = await app('POST /v1/seals', form({ password: 'wrong', file }));
  const [asked, sent] = [latch(), latch()];
  const secrets = { fetch: () => Promise.resolve(asked.open()).then(() => sent) };
  const run = (await openIn(at)).seal(at('a.pdf'), { secrets });
  await asked;
  await app('POST /v1/seals', form({ password: 'secret', file }));
  sent.open({ passwords: ['wrong too'] });
  expect(await run).toMatchObject([{ jobId: body.id, state: 'delivered', errorClass: null }]);
});

test('a seal replays whatever the defaults have become, and only a signer that it did not have is a conflict', async () => {
  const at = scratch();
  const [a, b] = [write(at, 'a'), write(at, 'b')];
  const context = await contextIn(at);
  // The command of format 1 digested the signature that it had chosen.
  const signature = resolveSignature(context, 'default', {});
  const { seal } = context.kinds;
  const kind = {
    ...seal,
    identify: (...given) => ({ ...seal.identify(...given), content: { signature } }),
    resolve: async () => ({ spec: { signature } }),
  };
  const inputs = [{ path: at('b.pdf'), sha256: sha256(b), size: b.length }];
  const old = await prepareJobs(context, 'default', [{ kind, request: {}, path: at('b.pdf'), inputs }]);
  await context.store.write((tx) => submit(context, tx, old, context.worker.author()));
  const files = [at('a.pdf'), at('b.pdf')];
  const first = await (await openIn(at)).seal(files, { passwords, embed: true });
  expect(first).toMatchObject([
    { inputSha256: sha256(a), errorClass: null },
    { jobId: old[0].job.id, errorClass: null },
  ]);

  const replays = first.map((result) => ({ ...result, replayed: true }));
  const changed = await openIn(at, { signatureLevel: 'B-T', timestampUrl: 'http://127.0.0.1:9/' });
  expect(await changed.seal(files, { embed: true })).toEqual(replays);
  expect(await changed.seal(files, { embed: { signer: 'builtin', level: 'B-B' } })).toEqual(replays);
  const conflicts = await changed.seal(files, { embed: { level: 'B-T' } });
  expect(conflicts.map(({ errorClass }) => errorClass)).toEqual(['key_conflict', 'key_conflict']);
});

test('an unknown retention policy refuses a seal, and rejects a packet, in the same words', async () => {
  const at = scratch();
  const file = write(at, 'a');
  const { app } = await service(at);
  const seal = await app('POST /v1/seals', form({ seal: { retention: 'none' }, file }));
  const packet = await app('POST /v1/packets', form({ packet: packetOf('a', { retention: 'none' }), only: file }));
  expect(seal).toMatchObject({ status: 422, body: { detail: expect.stringContaining('no retention policy "none"') } });
  expect(packet).toMatchObject({ status: 202, body: { state: 'rejected', reason: seal.body.detail } });
});

test.for(['seal', 'packet'])('a run of %s is a batch, which follows a document to its second job', async (call) => {
  const at = scratch();
  const files = ['a', 'b'].map((name) => write(at, name) && at(`${name}.${call === 'seal' ? 'pdf' : 'json'}`));
  const [chancery, { app }] = [await openIn(at), await service(at)];
  let id;
  const onStart = (_, batchId) => (id = batchId);
  const results = await chancery[call](files, { onStart, askPassword: async () => 'secret' });
  expect((await app('GET /v1/batches')).body.batches).toMatchObject([{ id, total: 2, delivered: 2, open: 0 }]);
  expect((await app(`GET /v1/batches/${id}/documents`)).body.documents).toMatchObject(
    results.map(({ file, jobId }) => ({ name: basename(file), jobId, state: 'delivered' })),
  );
});

test.for([
  ['right', 'wrong'],
  ['wrong', 'right'],
  ['emptied', 'right'],
])('a queued job whose secret is "%s" tries "%s" too', async (names) => {
  const at = scratch();
  const file = write(at, 'a');
  const secrets = { right: { file: at.write('right', 'secret') }, wrong: { file: at.write('wrong', 'other') } };
  const settings = {
    secrets: { ...secrets, emptied: { file: at.write('emptied', 'other') } },
    tenants: { default: { secrets: names } },
  };
  const { app } = await service(at, { worker: false, settings });
  const { body } = await app('POST /v1/seals', form({ seal: { password: names[0] }, file }));
  await app('POST /v1/seals', form({ seal: { password: names[1] }, file }));
  await app('POST /v1/seals', form({ password: 'another', file }));
  at.write('emptied', '');
  expect(await (await openIn(at, settings)).seal(at('a.pdf'))).toMatchObject([{ jobId: body.id, state: 'delivered' }]);
});

test('no number of further passwords displaces the first', async () => {
  const at = scratch();
  const file = write(at, 'a');
  const { app } = await service(at, { worker: false });
  const { body } = await app('POST /v1/seals', form({ password: 'secret', file }));
  const guesses = Array.from({ length: 1000 }, (_, index) => ['password', `guess ${index}`]);
  expect(await app('POST /v1/seals', form([...guesses, ['file', file]]))).toMatchObject({ status: 200 });
  await serviceIn(at, { api: false });
  expect(await app.settled(body.id)).toMatchObject({ state: 'delivered' });
});

test('a seal whose inputs are deleted does not pass for one of a level that has become the default', async () => {
  const at = scratch();
  write(at, 'a');
  const chancery = await openIn(at);
  await chancery.retention.policies.add({ name: 'brief', inputs: '0s', artifacts: '1y', events: '7y' });
  const [first] = await chancery.seal(at('a.pdf'), { passwords, embed: true, retention: 'brief' });
  await chancery.retention.run();
  expect(await chancery.retention.manifest({ id: first.jobId })).toMatchObject({
    classes: { inputs: { state: 'deleted' } },
  });
  const changed = await openIn(at, { signatureLevel: 'B-T', timestampUrl: 'http://127.0.0.1:9/' });
  expect(await changed.seal(at('a.pdf'), { embed: true })).toEqual([{ ...first, replayed: true }]);
  expect(await changed.seal(at('a.pdf'), { embed: { level: 'B-T' } })).toMatchObject([{ errorClass: 'key_conflict' }]);
});
