import { expect, test } from 'vitest';
import { boundsOf, percentileOf } from '../../src/app/capacity/bounds.ts';
import { commandIn } from '../support/command.ts';
import { filesHolding, scratch } from '../support/folders.ts';
import { all, openIn, watchedSigner } from '../support/library.ts';
import { contract, makePdf, page, stream } from '../support/pdf.ts';

const [MiB, GiB] = [2 ** 20, 2 ** 30];
const FIGURES = {
  documentSize: 320 * MiB,
  documentMemory: 4 * MiB,
  documentTime: 1000,
  disk: { capacity: 80 * GiB, available: 80 * GiB },
  freePercent: 25,
  diskBudget: null,
  memory: 4 * GiB,
  cores: 4,
  signerQuota: 600,
  auditLatency: 10,
  plaintextWindow: 900_000,
};

test('80 GiB with 25% free and 320 MiB a document gives 192', () => {
  const bounds = { disk: 192, memory: 1024, cpu: 3600, signer: 9000, audit: 18_000 };
  expect(boundsOf(FIGURES)).toEqual({ bounds, lowest: 'disk', documents: 192 });
});

test.each([
  ['disk', 64, { disk: { capacity: 80 * GiB, available: 40 * GiB } }],
  ['disk', 0, { disk: { capacity: 80 * GiB, available: GiB } }],
  ['disk', 3, { diskBudget: GiB }],
  ['memory', 1024, { disk: null }],
  ['cpu', 60, { documentTime: 60_000 }],
  ['signer', 150, { signerQuota: 10 }],
  ['audit', 90, { auditLatency: 2000 }],
])('%s is named when it allows only %i', (lowest, documents, changes) => {
  expect(boundsOf({ ...FIGURES, ...changes })).toMatchObject({ lowest, documents });
});

test('a percentile is taken by nearest rank', () => {
  const values = Array.from({ length: 20 }, (_, index) => 20 - index);
  expect([1, 50, 95, 96, 100].map((percentile) => percentileOf(values, percentile))).toEqual([1, 10, 19, 20, 20]);
});

test('a sample is measured at its upper percentile, with no job, signature or plaintext', async () => {
  const at = scratch();
  const objects = { ...page('MARKER'), 7: stream({}, Buffer.alloc(2 * MiB)) };
  at.write('in/large.pdf', makePdf({ objects, encryption: { revision: 4, user: 'secret' } }));
  for (const name of 'abc') at.write(`in/${name}.pdf`, contract(`MARKER-${name}`));
  at.write('in/locked.pdf', contract('MARKER', 'other'));
  const signer = watchedSigner();
  const chancery = await openIn(at, {}, { signer });

  const { figures, sample, bounds } = await chancery.capacity(at('in'), { passwords: ['secret'] });
  expect(sample).toEqual({ percentile: 95, measured: 4, failed: { wrong_password: 1 } });
  expect(figures.documentSize / MiB).toBeCloseTo(2.56, 1);
  expect(bounds).toMatchObject({ cpu: expect.any(Number), audit: expect.any(Number), signer: null });
  const median = await chancery.capacity(at('in'), { passwords: ['secret'], percentile: 50 });
  expect(median.figures.documentSize).toBeLessThan(MiB / 10);
  expect([await all(chancery.jobs.list()), signer.calls, filesHolding(at('data'), 'MARKER')]).toEqual([[], [], []]);
  await expect(chancery.capacity(at('in'))).rejects.toThrow('No document of the sample opened (wrong_password)');
});

test('the command takes figures in place of a sample', async () => {
  const chancery = commandIn(scratch());
  const given = ['--disk', '80GiB', '--free-percent', '25', '--document-size', '320MiB', '--audit-latency', '5ms'];
  expect((await chancery('capacity', ...given, '--memory', '4GiB')).stdout).toContain('is disk: 192 documents');
  const { lines } = await chancery('capacity', ...given, '--signer-quota', '2', '--json');
  expect(lines).toMatchObject([{ bounds: { disk: 192, cpu: null }, lowest: 'signer', documents: 30 }]);
  expect(await chancery('capacity')).toMatchObject({ status: 2, stderr: expect.stringContaining('--document-size') });
  expect(await chancery('capacity', ...given, '--disk', 'big')).toMatchObject({ status: 2 });
});
