import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';

/** Runs `npm run simulate`, and gives its exit status and output. */
const simulate = (...args) =>
  new Promise((resolve) => {
    const command = [join(import.meta.dirname, 'run.js'), ...args.map(String)];
    execFile(process.execPath, command, { maxBuffer: 2 ** 26 }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, output: stdout + stderr }),
    );
  });
const without = (...safeguards) => safeguards.flatMap((name) => ['--without', name]);

const EXERCISED = [
  ...['crash', 'death proved', 'pause', 'host lost', 'storage attested gone', 'takeover', 'attempt fenced out'],
  ...['stale write fenced', 'stale commit fenced', 'claim refused', 'duplicate ticket', 'duplicate submission'],
  ...['store refuses', 'store stalls', 'commit fails', 'commit reply lost', 'failed after commit', 'vault reply lost'],
  ...['signer refuses', 'signer stalls', 'signer reply lost', 'signer asked again'],
  ...['disk full', 'purge denied', 'slow document', 'unknown error', 'parked', 'redrive', 'resubmitted', 'delivered'],
  ...['cancelled', 'deadline_exceeded', 'timed_out', 'wrong_password'].map((why) => `rejected: ${why}`),
];

test('the promises hold in schedules that between them meet every kind of trouble', async () => {
  const { status, output } = await simulate(1, 300);
  expect(output).toMatch(/^Seeds 1 to 300: 0 failed/);
  expect(status).toBe(0);
  expect(output.match(/(?<=^ +\d+ ).*/gm)).toEqual(EXERCISED.toSorted());
});

test('a seed gives the same steps in another process, whatever ran before it', async () => {
  const tracesOf = async (...seeds) =>
    (await simulate(...seeds, '--trace')).output.split(/^Trace of |^Seeds /m).slice(1, -1);
  const [all, later] = await Promise.all([tracesOf(1, 30), tracesOf(11, 30)]);
  expect(later).toEqual(all.slice(10));
  expect(new Set(later.map((trace) => trace.replace(/^seed \d+/, ''))).size).toBe(20);
});

const TWO_SIGNATURES = /^signatures: key .* has \d signatures/m;

test('without the fence, stale workers rewrite history, and only the constraints stop a second signature', async () => {
  const [alone, both] = await Promise.all([
    simulate(1, 60, ...without('fence')),
    simulate(1, 60, ...without('fence', 'constraints')),
  ]);
  expect(alone).toEqual({ status: 1, output: expect.stringMatching(/^history: /m) });
  expect(alone.output).not.toMatch(TWO_SIGNATURES);
  expect(both.output).toMatch(TWO_SIGNATURES);
});

test('without the constraints, only the look-up of its key stops a duplicate from being signed', async () => {
  const [alone, both] = await Promise.all([
    simulate(1, 20, ...without('constraints')),
    simulate(1, 20, ...without('constraints', 'lookup')),
  ]);
  expect(alone.status).toBe(0);
  expect(both.output).toMatch(TWO_SIGNATURES);
});

test('without the purge, plaintext is left', async () => {
  expect((await simulate(1, 20, ...without('purge'))).output).toMatch(/^plaintext: .* is left/m);
});
