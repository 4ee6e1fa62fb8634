import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { commandIn } from '../support/command.ts';
import { filesHolding, filesIn, scratch } from '../support/folders.ts';
import { contract } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';

const SEAL = ['seal', 'in', '--password-file', 'passwords.txt', '--json'];

function batch(count, options = {}) {
  const at = scratch();
  for (let index = 0; index < count; index++) at.write(`in/${index}.pdf`, contract(`MARKER-${index}`, 'PASS-WORD'));
  at.write('passwords.txt', 'PASS-WORD');
  return { at, chancery: commandIn(at, options) };
}

async function expectOneSignatureEach(chancery, count) {
  const { lines: events } = await chancery('audit', 'export');
  for (const state of ['committed', 'delivered']) {
    const documents = events.filter(({ to }) => to === state).map(({ inputSha256 }) => inputSha256);
    expect([documents.length, new Set(documents).size]).toEqual([count, count]);
  }
  return events;
}

/** A process that has ended may stay in the table, where no init reaps it. */
const isRunning = (pid) =>
  /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).stdout.trim());
const LINGER = 'sleep 600 & echo $! >pid.new; mv pid.new pid';

test.each([
  ['memory', []],
  ['disk', ['--workspace', 'disk', '--out', 'out', '--evidence', 'evidence']],
])('a batch in %s, killed at random moments, ends with one signature each and no plaintext', async (_, flags) => {
  const { at, chancery } = batch(400, { env: { CHANCERY_CONCURRENCY: '8' } });
  const moments = fc.sample(fc.tuple(fc.nat(25), fc.nat(10)), { seed: 2, numRuns: 8, unbiased: true });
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
  const events = await expectOneSignatureEach(chancery, 400);
  expect(events.some(({ reasonCode }) => reasonCode === 'takeover')).toBe(true);
  expect(filesHolding(at('data'), 'MARKER-', 'PASS-WORD')).toEqual([]);
  for (const folder of ['out', 'evidence']) expect(filesIn(at(folder))).toHaveLength(flags.length > 0 ? 400 : 0);
});

test('three commands at once on a new data directory sign each document once', async () => {
  const { at, chancery } = batch(150);
  const runs = await Promise.all([1, 2, 3].map(() => chancery(...SEAL, '--out', 'out', '--evidence', 'evidence')));
  expect(runs.map(({ status }) => status)).toEqual([0, 0, 0]);
  expect(runs.flatMap(({ lines }) => lines).filter(({ replayed }) => !replayed)).toHaveLength(150);
  await expectOneSignatureEach(chancery, 150);
  expect([filesIn(at('out')).length, filesIn(at('evidence')).length]).toEqual([150, 150]);
});

for (const [signal, status] of Object.entries({ SIGINT: 130, SIGTERM: 143, SIGKILL: null })) {
  const when = status ? 'before it exits' : 'by the next command';
  needing('ps')(`after ${signal}, the program is ended and the plaintext is purged ${when}`, async () => {
    const { at, chancery } = batch(1);
    const run = chancery(...SEAL, '--out', 'out', '--exec', `${LINGER}; wait`);
    await expect.poll(() => existsSync(at('pid'))).toBe(true);
    expect(filesHolding(at(), 'MARKER-')).toHaveLength(2);
    run.child.kill(signal);
    expect(await run).toMatchObject({ status });
    if (!status) await chancery('jobs', 'list');
    expect([filesHolding(at(), 'MARKER-'), readdirSync(at('data/work'))]).toEqual([[], []]);
    await expect.poll(() => isRunning(readFileSync(at('pid'), 'utf8').trim())).toBe(false);
  });
}

needing('ps')("a program's background processes end with its job", async () => {
  const { at, chancery } = batch(1);
  expect(await chancery(...SEAL, '--exec', LINGER)).toMatchObject({ status: 0 });
  await expect.poll(() => isRunning(readFileSync(at('pid'), 'utf8').trim())).toBe(false);
});

// Permissions bind root only once it has dropped the capability to override them.
const asRoot = process.getuid() === 0;
const wrapper = asRoot ? ['setpriv', '--bounding-set=-dac_override,-dac_read_search', '--inh-caps=-all'] : [];
const unprivileged = needing(...wrapper.slice(0, 1));
const LOCK = 'chmod 500 "$(dirname "$CHANCERY_FILE")/.."';

unprivileged('a failed purge keeps the job committed and admits nothing, until it is mended and released', async () => {
  const { at, chancery } = batch(2, { wrapper, env: { CHANCERY_EXEC_CONCURRENCY: '1' } });
  const failed = await chancery(...SEAL, '--exec', LOCK);
  expect(failed).toMatchObject({ status: 3 });
  expect(failed.lines).toMatchObject([{ state: 'committed', errorClass: 'cleanup_failed' }, { state: 'accepted' }]);
  expect(await chancery('quarantine', 'release')).toMatchObject({ status: 3, stdout: expect.stringContaining('job-') });
  const stuck = { status: 3, lines: [{ jobs: [{ state: 'committed', needs: 'purge' }], quarantined: true }] };
  expect(await chancery('reconcile', '--json')).toMatchObject(stuck);

  chmodSync(at('data/work'), 0o700);
  expect(await chancery(...SEAL, '--exec', 'true')).toMatchObject({ status: 3 });
  for (const _run of [1, 2]) expect(await chancery('quarantine', 'release')).toMatchObject({ status: 0 });
  expect((await chancery(...SEAL, '--exec', 'true')).lines).toMatchObject([{ replayed: true }, { replayed: false }]);
  const events = await expectOneSignatureEach(chancery, 2);
  const releases = events.filter(({ action }) => action === 'quarantine_released');
  expect(releases).toMatchObject([{ actor: `uid:${process.getuid()}`, reasonCode: 'incidents:1' }]);
});

unprivileged('when the work and the purge both fail, both errors are kept', async () => {
  const { at, chancery } = batch(1, { wrapper });
  await chancery(...SEAL, '--exec', `${LOCK}; exit 9`);
  const [job] = (await chancery('jobs', 'show', 'in/0.pdf', '--json')).lines;
  chmodSync(at('data/work'), 0o700);
  expect(job.attempts).toMatchObject([{ errorClass: 'exec_failed', purgeError: 'EACCES', purgedAt: null }]);
});

unprivileged('a file or folder that may not be read is reported, and the batch goes on', async () => {
  const { at, chancery } = batch(2, { wrapper });
  at.write('in/closed/2.pdf', '');
  for (const name of ['in/0.pdf', 'in/closed']) chmodSync(at(name), 0);
  const { lines } = await chancery(...SEAL);
  chmodSync(at('in/closed'), 0o700);
  expect(lines.map(({ errorClass }) => errorClass).sort()).toEqual([null, 'unreadable', 'unreadable']);
});
