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
  ...['cancelled', 'deadline_exceeded', 'timed_out', 'wrong_password', 'withdrawn'].map((why) => `rejected: ${why}`),
  ...[
    'rendered',
    'sent',
    'resent',
    'withdrawn',
    'channel down',
    'channel stalls',
    'message refused',
    'message reply lost',
  ],
  ...[
    'held',
    'released',
    'erased',
    'deleted from database',
    'deleted from vault',
    'deleted from backup',
    'stall alerted',
  ],
  ...[
    'backed up',
    'backup removed',
    'database lost',
    'journal replayed',
    'rotated',
    'evidence read',
    'checkpoint signed',
  ],
  ...['journal refuses', 'journal stalls', 'journal reply lost'],
];

// Any change to the product deals the schedules anew, so no test counts on what a given seed does.
test('the promises hold in schedules that between them meet every kind of trouble', async () => {
  const met = new Set();
  for (let last = 200; last <= 1600 && EXERCISED.some((what) => !met.has(what)); last += 200) {
    const { status, output } = await simulate(last - 199, last);
    expect(output).toMatch(/^Seeds \d+ to \d+: 0 failed/);
    expect(status).toBe(0);
    for (const what of output.match(/(?<=^ +\d+ ).*/gm)) met.add(what);
  }
  expect(EXERCISED.filter((what) => !met.has(what))).toEqual([]);
});

test('a seed gives the same steps in another process, whatever ran before it', async () => {
  const tracesOf = async (...seeds) =>
    (await simulate(...seeds, '--trace')).output.split(/^Trace of |^Seeds /m).slice(1, -1);
  const [all, later] = await Promise.all([tracesOf(1, 20), tracesOf(6, 20)]);
  expect(later).toEqual(all.slice(5));
  expect(new Set(later.map((trace) => trace.replace(/^seed \d+/, ''))).size).toBe(15);
});

const TWO_SIGNATURES = 'signatures: key .* has 2 signatures';

/** The first seed that breaks a promise in that way. */
async function seedThatBreaks(how, safeguards, features = []) {
  const flags = [...without(...safeguards), ...features.flatMap((name) => ['--with', name])];
  const { status, output } = await simulate(1, 1500, '--until', how, ...flags);
  expect({ status, output }).toEqual({ status: 1, output: expect.stringMatching(new RegExp(how)) });
  return output.match(/(?<=^Seed )\d+/gm).at(-1);
}

test('without the fence, a stale worker rewrites history, and only the constraints stop its signature', async () => {
  const seed = await seedThatBreaks(TWO_SIGNATURES, ['fence', 'constraints']);
  expect((await simulate(seed, ...without('fence'))).output).not.toMatch(new RegExp(TWO_SIGNATURES));
  await seedThatBreaks('history: ', ['fence']);
});

test('without the constraints, only the look-up of its key stops a duplicate from being signed', async () => {
  const seed = await seedThatBreaks(TWO_SIGNATURES, ['constraints', 'lookup']);
  expect(await simulate(seed, ...without('constraints'))).toMatchObject({ status: 0 });
});

test('without the purge, plaintext is left', () => seedThatBreaks('plaintext: .* is left', ['purge']));

test.each([
  ['senders', 'withdrawals: .* was sent after', ['messages']],
  ['holds', 'holds: .* while it was held', ['retention']],
  ['removal', 'deletions: .* from the vault, and are there', ['retention']],
  ['replay', 'deletions: .* from the database, and are there', ['retention', 'backup']],
  ['flush', 'acknowledgements: ', ['backup', 'queue']],
  ['keys', 'restores: ', ['backup', 'rotation']],
  ['alert', 'alerts: ', ['messages']],
])('without the safeguard "%s", its rule fails', (safeguard, how, features) =>
  seedThatBreaks(how, [safeguard], features),
);
