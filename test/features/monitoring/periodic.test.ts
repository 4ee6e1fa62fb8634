import { expect, onTestFinished, test } from 'vitest';
import { startMonitoring } from '../../../src/features/monitoring/periodic.ts';
import { scratch } from '../../support/folders.ts';
import { contextIn } from '../../support/library.ts';

test('an error after a turn at the alerts is reported', async () => {
  const context = await contextIn(scratch(), { settings: { checkInterval: '100ms' } });
  const [errors, failure] = [[], new Error('The turn could not be ended.')];
  context.worker.onError = (_, error) => errors.push(error);
  context.store.queue.alone = async (name, _, task) => {
    await task();
    if (name === 'alerts') throw failure;
  };
  onTestFinished(startMonitoring(context));
  await expect.poll(() => errors).toContain(failure);
});
