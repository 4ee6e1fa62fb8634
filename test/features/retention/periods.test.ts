import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { DAY } from '../../support/clock.ts';
import { commandIn } from '../../support/command.ts';
import { scratch } from '../../support/folders.ts';
import { all, openIn } from '../../support/library.ts';
import { pagesNamed } from '../../support/packets.ts';
import { setUp } from '../delivery/support.ts';

const policyWith = (artifacts) => ({ name: 'default', inputs: '0d', artifacts, events: 'forever' });

test('the library, the API and the command refuse "m", "M" and "ms" in a policy', async () => {
  const { at, api } = await setUp({ plaintextWindow: '15m' });
  const { retention } = await openIn(at);
  const advice = 'write "6mo" for months, or "6min" for minutes';
  for (const period of ['6M', '6m', ' 6 m', '6ms', '6 MS'])
    await expect(retention.policies.add(policyWith(period))).rejects.toThrow(advice);
  const { status, body } = await api('POST /v1/retention/policies', policyWith('6M'));
  expect([status, body.detail]).toEqual([400, expect.stringContaining(advice)]);
  const add = (period) =>
    commandIn(at)('retention', 'policies', 'add', 'a', '--inputs', '90min', '--artifacts', period, '--events', '7y');
  expect(await add('6M')).toMatchObject({ status: 2, stderr: expect.stringContaining(advice) });
  expect((await add('6mo')).stdout).toBe(
    'a@1  inputs 90 minutes, artifacts 6 months (184 days), events 7 years (2,557 days)\n',
  );
  expect((await api('GET /v1/retention/policies')).body.policies).toMatchObject([
    { version: 0 },
    { inWords: { artifacts: '6 months (184 days)' } },
  ]);
});

test('a period is shown in words, and in a form that a policy takes back', async () => {
  const { retention, audit } = await openIn(scratch());
  for (const [given, short, words] of [
    ['6min', '6min', '6 minutes'],
    ['1mo', '31d', '1 month (31 days)'],
    ['12MO', '1y', '1 year (366 days)'],
    ['18 months', '550d', '18 months (550 days)'],
    ['30d', '30d', '30 days'],
    ['60min', '1h', '1 hour'],
    ['0d', '0d', '0 days'],
  ]) {
    const added = await retention.policies.add(policyWith(given));
    expect(added).toMatchObject({ artifacts: short, inWords: { artifacts: words, events: 'forever' } });
    expect(await retention.policies.add(policyWith(short))).toEqual(added);
  }
  await expect(retention.policies.add(policyWith('1.5mo'))).rejects.toThrow('a period such as');
  // Stored logs spell minutes so, and are compared with the stored policies.
  expect(JSON.stringify(await all(audit.export()))).toContain('artifacts:6m events');
  expect(await audit.verify()).toMatchObject({ verified: true });
});

test('months are never shorter than in the calendar', async () => {
  const at = scratch();
  const { retention } = await openIn(at);
  for (const count of [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13, 30]) {
    const { artifacts } = await retention.policies.add(policyWith(`${count}mo`));
    const spans = Array.from({ length: 48 }, (_, month) => Date.UTC(2027, month + count) - Date.UTC(2027, month));
    expect(Number.parseInt(artifacts, 10) - Math.max(...spans) / DAY).toBeOneOf([0, 1]);
  }
});

test('a hold says what was deleted before it', async () => {
  const at = scratch();
  const { retention, seal } = await openIn(at);
  const [erased, kept] = await seal(['a', 'b'].map((name) => at.write(`${name}.pdf`, pagesNamed(name, 1))));
  await retention.erase(erased.jobId);
  expect((await commandIn(at)('retention', 'hold', erased.jobId, '--reason', 'Dispute')).stdout).toContain(
    'Dispute\n  Already deleted: the inputs and the artifacts. The hold cannot bring them back.',
  );
  expect((await commandIn(at)('retention', 'holds')).stdout).toContain('Dispute\n  Already deleted');
  expect(await retention.holds.place(kept.jobId, 'Dispute')).toMatchObject({ warning: null });
  expect((await retention.holds.place(null, 'Audit')).warning).toContain('the artifacts of 1 job');
  expect((await retention.holds.list()).map(({ warning }) => warning !== null)).toEqual([true, false, true]);
});

test.each(['policies add a --inputs 1d --artifacts 6M --events 7y', 'layers add a --classes nothing'])(
  '"retention %s" is refused, and makes no installation',
  async (line) => {
    const at = scratch();
    const { status } = await commandIn(at)('retention', ...line.split(' '));
    expect([status, existsSync(at('data'))]).toEqual([2, false]);
  },
);
