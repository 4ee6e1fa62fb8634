import { expect, test } from 'vitest';
import { getFact, setFact } from '../../../src/adapters/database/facts.ts';
import { keepInputs } from '../../../src/engine/queries/objects.ts';
import { scratch } from '../../support/folders.ts';
import { contextIn } from '../../support/library.ts';

test('an expired upload fails alone, not with the writes that share its commit', async () => {
  const { store } = await contextIn(scratch());
  const outcomes = await Promise.allSettled([
    store.write(({ db }) => setFact(db, 'moveId', 'before')),
    store.write((tx) => keepInputs(tx, 'job', [{ objectId: 'collected as abandoned', size: 1, sha256: 'digest' }])),
    store.write(({ db }) => setFact(db, 'limitsLifted', 'after')),
  ]);
  expect(outcomes).toMatchObject([
    { status: 'fulfilled' },
    { reason: { errorClass: 'unavailable' } },
    { status: 'fulfilled' },
  ]);
  expect(await store.read((db) => Promise.all([getFact(db, 'moveId'), getFact(db, 'limitsLifted')]))).toEqual([
    'before',
    'after',
  ]);
});
