import { expect, test, vi } from 'vitest';
import { servers } from '../support/backend.ts';
import { IS_FULL, sampleOf } from '../support/campaign.ts';
import { SCENARIOS } from './scenarios.ts';
import { theatre } from './stage.ts';

const injection = await vi.hoisted(() => import('./injection.ts'));
vi.mock('node:fs/promises', async (real) => injection.faultyFiles(await real()));
vi.mock('../../src/features/delivery/email.ts', async (real) => injection.faultyChannel(await real(), 'sendEmail'));
vi.mock('../../src/features/delivery/webhook.ts', async (real) => injection.faultyChannel(await real(), 'sendWebhook'));
vi.mock('../../src/adapters/threads/pool.ts', async (real) => injection.sharedPool(await real()));

/** In milliseconds from the first failure: that call alone, a while, and until the deadline has passed. */
const SPANS = [0, 3000, Infinity];
/** An outage is retried until the deadline, and EIO is an error that nobody foresaw. */
const ERRORS = ['outage', 'EIO'];

/** A call has 6 or 12 faults. This shares no factor with those, so a sample takes each side, span and error by turns. */
const STRIDE = servers ? 59 : 11;

function* faultsFor(calls) {
  for (const [part, names] of Object.entries(calls))
    for (const [index, name] of names.entries())
      for (const when of injection.READS.includes(name) ? ['before'] : ['before', 'after'])
        for (const lasts of SPANS)
          for (const error of ERRORS) yield { part, number: index + 1, name, when, lasts, error };
}

test.each([
  ['a seal', 'signer store workspace'],
  ['a packet', 'channel signer store vault workspace'],
  ['an uploaded seal', 'signer store vault workspace'],
  ['an uploaded packet', 'channel signer store vault workspace'],
])('%s keeps every promise, when a call fails', { timeout: 3_600_000 }, async (name, parts) => {
  const [scenario, onStage] = [SCENARIOS[name], await theatre()];
  const calls = await onStage((stage) => scenario(stage, undefined));
  expect(Object.keys(calls).sort()).toEqual([...parts.split(' '), ...(servers ? ['journal'] : [])].sort());

  const [faults, failures] = [sampleOf(faultsFor(calls), STRIDE), []];
  let missed = 0;
  for (const fault of faults) {
    await onStage(async (stage) => {
      await scenario(stage, fault);
      if (stage.injector.since === undefined) missed++;
    }).catch(({ stack }) => failures.push(`${Object.values(fault).join(' ')}: ${stack}`));
  }
  if (IS_FULL) console.log(`${name}: ${faults.length - missed} of ${faults.length} faults struck.`);
  // On PostgreSQL the journal is written in the background too, so the number of calls varies a little.
  expect(missed, 'faults that never struck').toBeLessThanOrEqual(servers ? faults.length / 4 : 0);
  expect(failures).toEqual([]);
});
