import { JobError } from '../../src/core/errors.ts';
import { LEASE, world } from './world.ts';

export const outage = () => new JobError('unavailable', 'It does not answer.');

/** A call over a network. It can fail before it takes effect, or after, and either way can be slow. In a transaction it takes no time. */
export async function remote(part, label, effect) {
  const travel = (way) =>
    world.isInTransaction || world.wait(`${label} ${way}`, world.strikes(`${part} stalls`) ? 3 * LEASE : 4);
  await travel('arrives');
  if (world.strikes(`${part} refuses`)) throw outage();
  const result = await effect();
  await travel('returns');
  if (world.strikes(`${label} reply lost`)) throw outage();
  return result;
}
