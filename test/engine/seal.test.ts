import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import canonicalize from 'canonicalize';
import { expect, test } from 'vitest';
import { JobError, UsageError, verify } from '../../src/index.ts';
import { filesHolding, filesIn, scratch, sha256 } from '../support/folders.ts';
import { all, latch, openIn, watchedSigner } from '../support/library.ts';
import { contract, edited } from '../support/pdf.ts';

const passwords = ['secret'];
const statementOf = ({ payload }) => JSON.parse(atob(payload));

test('a sealed document passes through every state, and its evidence verifies', async () => {
  const at = scratch();
  const chancery = await openIn(at);
  const input = at.write('in/a.pdf', contract());
  const [result] = await chancery.seal(at('in'), { passwords, evidence: at('evidence'), out: at('out') });

  expect(result).toEqual({
    file: input,
    failedBefore: false,
    jobId: expect.any(String),
    state: 'delivered',
    errorClass: null,
    reason: null,
    inputSha256: sha256(contract()),
    resultSha256: sha256(readFileSync(at('out/a.pdf'))),
    replayed: false,
  });
  expect(statSync(at('out/a.pdf')).mode & 0o777).toBe(0o600);
  const states = (await all(chancery.audit.export())).map(({ to }) => to);
  expect(states.join(' ')).toBe('accepted admitted decrypted validated signed committed purged delivered');
  const key = await chancery.keys.export();
  const [check] = await verify(at('evidence'), { key, file: at('out'), input: at('in'), passwords });
  expect(check).toMatchObject({ verified: true, statement: { predicate: { jobId: result.jobId } } });
});

test('events are canonical, and nothing personal is in the data directory', async () => {
  const at = scratch();
  const chancery = await openIn(at);
  const inputs = [
    { file: at.write('NAME-ONE.pdf', contract('MARKER-TEXT', 'PASS-WORD')), id: 'CALLER-ID', password: 'PASS-WORD' },
    at.write('NAME-TWO.pdf', 'no PDF'),
  ];
  await chancery.seal(inputs, { workspace: 'disk', out: at('OUT-FOLDER') });
  for (const event of await all(chancery.audit.export())) expect(JSON.stringify(event)).toBe(canonicalize(event));
  expect(filesHolding(at('data'), 'NAME-', 'MARKER-TEXT', 'PASS-WORD', 'CALLER-ID', 'OUT-FOLDER')).toEqual([]);
  expect(await chancery.jobs.show({ key: 'CALLER-ID' })).toMatchObject({ state: 'delivered', file: inputs[0].file });
});

test('a repaired cross-reference is noted in the evidence', async () => {
  const at = scratch();
  const chancery = await openIn(at);
  const input = at.write('a.pdf', edited(contract(), /startxref\n\d+/, 'startxref\n1'));
  await chancery.seal(input, { passwords });
  const { inputs } = statementOf(await chancery.jobs.evidence(input)).predicate;
  expect(inputs[0].repairs).toEqual(['cross_reference_rebuilt']);
});

test('a replay signs nothing, needs no password, and reproduces the result on request', async () => {
  const at = scratch();
  const signer = watchedSigner();
  const chancery = await openIn(at, {}, { signer });
  const input = at.write('a.pdf', contract());
  const [first] = await chancery.seal(input, { passwords });

  expect(await chancery.seal(input)).toEqual([{ ...first, replayed: true }]);
  expect(await chancery.seal(input, { out: at('out') })).toMatchObject([{ errorClass: 'wrong_password' }]);
  expect(filesIn(at('out'))).toEqual([]);
  await chancery.seal(input, { passwords, out: at('out') });
  expect(sha256(readFileSync(at('out/a.pdf')))).toBe(first.resultSha256);
  expect(signer.calls).toHaveLength(1);
});

test('two copies of one document share a job and a signature, and each gets its files', async () => {
  const at = scratch();
  const signer = watchedSigner();
  for (const name of ['in/a.pdf', 'in/sub/B.PDF']) at.write(name, contract());
  const results = await (await openIn(at, {}, { signer })).seal(at('in'), { passwords, out: at('out') });
  expect(results[1]).toMatchObject({ jobId: results[0].jobId, errorClass: null });
  expect(filesIn(at('out'))).toEqual(['a.pdf', 'sub/B.pdf']);
  expect(signer.calls).toHaveLength(1);
});

test('a rejected job is resubmitted as a new one that points to it', async () => {
  const at = scratch();
  const chancery = await openIn(at);
  const input = at.write('a.pdf', contract());
  const [rejected] = await chancery.seal(input, { passwords: ['guess'] });
  await chancery.seal(input, { passwords });
  expect(await chancery.jobs.show(input)).toMatchObject({ state: 'delivered', previousJobId: rejected.jobId });
  expect(await chancery.jobs.show(rejected.jobId)).toMatchObject({ state: 'rejected', errorClass: 'wrong_password' });
});

test('an id that is sealed already is refused for other content', async () => {
  const at = scratch();
  const chancery = await openIn(at);
  const seal = (marker) => chancery.seal({ file: at.write('a.pdf', contract(marker)), id: 'C-1' }, { passwords });
  await seal('one');
  expect(await seal('two')).toMatchObject([{ state: 'rejected', errorClass: 'key_conflict', resultSha256: null }]);
});

test('a file that changes after it was accepted is rejected', async () => {
  const at = scratch();
  const input = at.write('a.pdf', contract('one'));
  const secrets = {
    fetch() {
      writeFileSync(input, contract('two'));
      return { passwords };
    },
  };
  expect(await (await openIn(at)).seal(input, { secrets })).toMatchObject([{ errorClass: 'input_changed' }]);
});

test('a password is released before the plaintext is lent or signed', async () => {
  const at = scratch();
  const order = [];
  const secrets = {
    async fetch({ id }) {
      order.push(`fetch ${id}`);
      return { passwords, release: () => void order.push('release') };
    },
  };
  const chancery = await openIn(at, {}, { signer: watchedSigner(() => order.push('sign')) });
  const onPlaintext = () => void order.push('lend');
  await chancery.seal({ file: at.write('a.pdf', contract()), id: 'C-1' }, { secrets, onPlaintext });
  expect(order).toEqual(['fetch C-1', 'release', 'lend', 'sign']);
});

test('plaintext that is borrowed in memory touches no file, and is zeroed afterwards', async () => {
  const at = scratch();
  let borrowed;
  const [result] = await (await openIn(at)).seal(at.write('a.pdf', contract()), {
    passwords,
    onPlaintext({ bytes, path }) {
      borrowed = { bytes, path, digest: sha256(bytes), files: filesHolding(at(), 'MARKER-TEXT') };
    },
  });
  expect(borrowed).toMatchObject({ path: undefined, digest: result.resultSha256, files: [] });
  expect(borrowed.bytes.every((byte) => byte === 0)).toBe(true);
  expect(existsSync(at('data/work'))).toBe(false);
});

test.each([
  ['throws', () => Promise.reject(new Error('no'))],
  ['changes the plaintext', ({ bytes }) => void bytes.fill(1, 20, 21)],
])('a callback that %s rejects the job, unsigned', async (_, onPlaintext) => {
  const at = scratch();
  const signer = watchedSigner();
  const chancery = await openIn(at, {}, { signer });
  const results = await chancery.seal(at.write('a.pdf', contract()), { passwords, onPlaintext, out: at('out') });
  expect(results).toMatchObject([{ state: 'rejected', errorClass: 'exec_failed' }]);
  expect([signer.calls, filesIn(at('out'))]).toEqual([[], []]);
});

test('an export has its final name only after the commit', async () => {
  const at = scratch();
  let beforeCommit;
  const signer = watchedSigner(() => {
    beforeCommit = filesIn(at('out'));
  });
  await (await openIn(at, {}, { signer })).seal(at.write('a.pdf', contract()), { passwords, out: at('out') });
  expect(beforeCommit).toEqual([expect.stringMatching(/^\.chancery-.*\.tmp$/)]);
  expect(filesIn(at('out'))).toEqual(['a.pdf']);
});

test('an export that fails is reported, leaves no temporary file, and keeps the signature', async () => {
  const at = scratch();
  mkdirSync(at('out/a.pdf/taken'), { recursive: true });
  const results = await (await openIn(at)).seal(at.write('a.pdf', contract()), { passwords, out: at('out') });
  expect(results).toMatchObject([{ state: 'delivered', errorClass: 'export_failed' }]);
  expect(filesIn(at('out'))).toEqual([]);
});

test('a retry gives the signer the same bytes under the same idempotency key', async () => {
  const at = scratch();
  const signer = watchedSigner((call) => {
    if (call < 5) throw new JobError('unavailable', 'The signer is down.');
  });
  const chancery = await openIn(at, {}, { signer });
  const [result] = await chancery.seal(at.write('a.pdf', contract()), { passwords });
  expect(result.state).toBe('delivered');
  expect(signer.calls).toEqual(Array(5).fill(signer.calls[0]));
  expect((await chancery.jobs.show(result.jobId)).signerCalls).toHaveLength(5);
});

test("a signature that does not match the signer's key is never committed", async () => {
  const at = scratch();
  const signer = { ...watchedSigner(), publicKey: watchedSigner().publicKey };
  const chancery = await openIn(at, { unknownRetries: 0 }, { signer });
  const [result] = await chancery.seal(at.write('a.pdf', contract()), { passwords });
  expect(result).toMatchObject({ state: 'parked', resultSha256: null });
  await expect(chancery.jobs.evidence(result.jobId)).rejects.toThrow('no signature');
});

test('cancelling purges before it settles, and the next run finishes the job', async () => {
  const at = scratch();
  const chancery = await openIn(at);
  const input = at.write('a.pdf', contract());
  const stop = new AbortController();
  const onPlaintext = () => {
    stop.abort(new Error('stopped'));
    return latch();
  };
  const options = { passwords, workspace: 'disk', out: at('out') };
  await expect(chancery.seal(input, { ...options, onPlaintext, signal: stop.signal })).rejects.toThrow('stopped');
  expect(filesHolding(at(), 'MARKER-TEXT')).toEqual([]);

  expect(await chancery.seal(input, options)).toMatchObject([{ reason: expect.stringContaining('--exec') }]);
  expect(await chancery.seal(input, { ...options, onPlaintext() {} })).toMatchObject([{ errorClass: null }]);
  expect(await all(chancery.jobs.list())).toHaveLength(1);
});

test('a typed password is tried on every document that is still locked', async () => {
  const at = scratch();
  for (const [name, password] of Object.entries({ a: 'one', b: 'one', c: 'two' })) {
    at.write(`in/${name}.pdf`, contract(name, password));
  }
  const answers = ['typo', 'one', undefined];
  const results = await (await openIn(at)).seal(at('in'), { askPassword: async () => answers.shift() });
  expect(results.map(({ errorClass }) => errorClass)).toEqual([null, null, 'wrong_password']);
  expect(answers).toEqual([]);
});

test('what needs the disk is refused where a setting forbids it', async () => {
  const at = scratch();
  const chancery = await openIn(at, { allowDiskWorkspace: false });
  for (const options of [{ exec: 'true' }, { workspace: 'disk' }]) {
    await expect(chancery.seal(at.write('a.pdf', contract()), options)).rejects.toThrow(UsageError);
  }
  expect(await all(chancery.jobs.list())).toEqual([]);
});

test("a tenant neither sees nor replays another's jobs", async () => {
  const at = scratch();
  const input = at.write('a.pdf', contract());
  const [{ jobId }] = await (await openIn(at, { tenant: 'one' })).seal(input, { passwords });
  const other = await openIn(at, { tenant: 'two' });
  await expect(other.jobs.show(jobId)).rejects.toThrow('No job');
  expect(await other.seal(input, { passwords })).toMatchObject([{ replayed: false }]);
});

test('an export never replaces a sealed original', async () => {
  const at = scratch();
  const chancery = await openIn(at);
  await chancery.seal(at.write('archive/a.pdf', contract('old')), { passwords });
  const results = await chancery.seal(at.write('a.pdf', contract('new')), { passwords, out: at('archive') });
  expect(results).toMatchObject([{ state: 'delivered', errorClass: 'export_failed' }]);
  expect(readFileSync(at('archive/a.pdf'))).toEqual(contract('old'));
});
