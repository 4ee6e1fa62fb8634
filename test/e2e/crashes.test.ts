import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { check } from '../faults/checker.ts';
import { inputsIn, sceneIn } from '../faults/scene.ts';
import { commandIn, MAIN } from '../support/command.ts';
import { filesHolding, scratch } from '../support/folders.ts';
import { contract } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';

const SEAL = ['seal', 'in', '--password-file', 'passwords.txt', '--json'];

function batch(count, options = {}) {
  const at = scratch();
  for (let index = 0; index < count; index++) at.write(`in/${index}.pdf`, contract(`MARKER-${index}`, 'PASS-WORD'));
  at.write('passwords.txt', 'PASS-WORD');
  const inputs = inputsIn(at);
  const checked = async (more) => check(await sceneIn(at, { inputs, ...more }));
  return { at, chancery: commandIn(at, options), checked, folders: { out: at('out'), evidence: at('evidence') } };
}

/** A process that has ended may stay in the table, where no init reaps it. */
const isRunning = (pid) =>
  /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).stdout.trim());
const LINGER = 'sleep 600 & echo $! >pid.new; mv pid.new pid';

test.each([
  ['memory', []],
  ['disk', ['--workspace', 'disk', '--out', 'out', '--evidence', 'evidence']],
])('a batch in %s, killed at random moments, ends with one signature each and no plaintext', async (_, flags) => {
  const { chancery, checked, folders } = batch(150, { env: { CHANCERY_CONCURRENCY: '8' } });
  const moments = fc.sample(fc.tuple(fc.nat(25), fc.nat(10)), { seed: 2, numRuns: 4, unbiased: true });
  let done = 0;
  for (const [more, pause] of moments) {
    const run = chancery(...SEAL, ...flags);
    done += more;
    await expect.poll(() => run.output.stdout.split('\n').length, { interval: 1 }).toBeGreaterThan(done + 1);
    await delay(pause);
    run.child.kill('SIGKILL');
    await run;
  }
  expect(await chancery(...SEAL, ...flags)).toMatchObject({ status: 0 });
  const publicKey = (await chancery('keys', 'export')).stdout;
  const { events } = await checked({ publicKey, states: { delivered: 150 }, ...(flags.length > 0 && folders) });
  expect(events.some(({ reasonCode }) => reasonCode === 'takeover')).toBe(true);
});

test('three commands at once on a new data directory sign each document once', async () => {
  const { chancery, checked, folders } = batch(150);
  const runs = await Promise.all([1, 2, 3].map(() => chancery(...SEAL, '--out', 'out', '--evidence', 'evidence')));
  expect(runs.map(({ status }) => status)).toEqual([0, 0, 0]);
  expect(runs.flatMap(({ lines }) => lines).filter(({ replayed }) => !replayed)).toHaveLength(150);
  await checked({ states: { delivered: 150 }, ...folders });
});

for (const [signal, status] of Object.entries({ SIGINT: 130, SIGTERM: 143, SIGKILL: null })) {
  const when = status ? 'before it exits' : 'by the next command';
  needing('ps')(`after ${signal}, the program is ended and the plaintext is purged ${when}`, async () => {
    const { at, chancery, checked, folders } = batch(1);
    const run = chancery(...SEAL, '--out', 'out', '--exec', `${LINGER}; wait`);
    await expect.poll(() => existsSync(at('pid'))).toBe(true);
    expect(filesHolding(at(), 'MARKER-')).toHaveLength(2);
    run.child.kill(signal);
    expect(await run).toMatchObject({ status });
    if (!status) await chancery('jobs', 'list');
    expect([filesHolding(at(), 'MARKER-'), readdirSync(at('data/work'))]).toEqual([[], []]);
    await checked({ unsettled: true, states: { accepted: 1 }, ...folders });
    await expect.poll(() => isRunning(readFileSync(at('pid'), 'utf8').trim())).toBe(false);
  });
}

needing('ps')("a program's background processes end with its job", async () => {
  const { at, chancery } = batch(1);
  expect(await chancery(...SEAL, '--exec', LINGER)).toMatchObject({ status: 0 });
  await expect.poll(() => isRunning(readFileSync(at('pid'), 'utf8').trim())).toBe(false);
});

const asRoot = process.getuid() === 0;
const NOBODY = 65534;
const AS_NOBODY = [`--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'];
const asNobody = asRoot && spawnSync('setpriv', [...AS_NOBODY, process.execPath, MAIN, '--help']).status === 0;
// Where no other user may read the checkout, root drops the capabilities that override permissions.
const POWERLESS = ['--bounding-set=-dac_override,-dac_read_search', '--inh-caps=-all'];
const wrapper = asRoot ? ['setpriv', ...(asNobody ? AS_NOBODY : POWERLESS)] : [];
const unprivileged = needing(...wrapper.slice(0, 1));

function unprivilegedBatch(count, env = {}) {
  const made = batch(count, { wrapper, env });
  if (asNobody) execFileSync('chown', ['-R', `${NOBODY}:${NOBODY}`, made.at()]);
  return made;
}

const LOCK = 'chmod 500 "$(dirname "$CHANCERY_FILE")/.."';

unprivileged('a failed purge keeps the job committed and admits nothing, until it is mended and released', async () => {
  const { at, chancery, checked } = unprivilegedBatch(2, { CHANCERY_EXEC_CONCURRENCY: '1' });
  const failed = await chancery(...SEAL, '--exec', LOCK);
  expect(failed).toMatchObject({ status: 3 });
  expect(failed.lines).toMatchObject([{ state: 'committed', errorClass: 'cleanup_failed' }, { state: 'accepted' }]);
  expect(await chancery('quarantine', 'release')).toMatchObject({ status: 3, stdout: expect.stringContaining('job-') });
  const stuck = { status: 3, lines: [{ jobs: [{ state: 'committed', needs: 'purge' }], quarantined: true }] };
  expect(await chancery('reconcile', '--json')).toMatchObject(stuck);
  await checked({ unsettled: true, states: { committed: 1, accepted: 1 } });
  await expect(checked()).rejects.toThrow('is left');

  chmodSync(at('data/work'), 0o700);
  expect(await chancery(...SEAL, '--exec', 'true')).toMatchObject({ status: 3 });
  for (const _run of [1, 2]) expect(await chancery('quarantine', 'release')).toMatchObject({ status: 0 });
  expect((await chancery(...SEAL, '--exec', 'true')).lines).toMatchObject([{ replayed: true }, { replayed: false }]);
  const { events } = await checked({ states: { delivered: 2 } });
  const releases = events.filter(({ action }) => action === 'quarantine_released');
  expect(releases).toMatchObject([{ actor: `uid:${asNobody ? NOBODY : process.getuid()}`, reasonCode: 'incidents:1' }]);
});

unprivileged('when the work and the purge both fail, both errors are kept', async () => {
  const { at, chancery, checked } = unprivilegedBatch(1);
  await chancery(...SEAL, '--exec', `${LOCK}; exit 9`);
  const [job] = (await chancery('jobs', 'show', 'in/0.pdf', '--json')).lines;
  chmodSync(at('data/work'), 0o700);
  expect(job.attempts).toMatchObject([{ errorClass: 'exec_failed', purgeError: 'EACCES', purgedAt: null }]);
  await checked({ unsettled: true, states: { rejected: 1 } });
  expect(await chancery('quarantine', 'release')).toMatchObject({ status: 0 });
  const { attempts } = await checked({ states: { rejected: 1 } });
  expect(attempts).toMatchObject([{ errorClass: 'exec_failed', purgeError: 'EACCES' }]);
});

unprivileged('a file or folder that may not be read is reported, and the batch goes on', async () => {
  const { at, chancery } = unprivilegedBatch(2);
  at.write('in/closed/2.pdf', '');
  for (const name of ['in/0.pdf', 'in/closed']) chmodSync(at(name), 0);
  const { lines } = await chancery(...SEAL);
  chmodSync(at('in/closed'), 0o700);
  expect(lines.map(({ errorClass }) => errorClass).sort()).toEqual([null, 'unreadable', 'unreadable']);
});
