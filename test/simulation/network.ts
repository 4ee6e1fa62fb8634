import { JobError } from '../../src/core/errors.ts';
import { LEASE, world } from './world.ts';

export const outage = () => new JobError('unavailable', 'It does not answer.');

/** Makes calls over a network. One can fail before it takes effect, or after, and either way can be slow. In a transaction it takes no time. */
export function remote(part, label = part) {
  const [arrives, returns, replyLost] = [`${label} arrives`, `${label} returns`, `${label} reply lost`];
  const [stalls, refuses] = [`${part} stalls`, `${part} refuses`];
  const travel = (way) => world.isInTransaction || world.wait(way, world.strikes(stalls) ? 3 * LEASE : 4);
  return async (effect) => {
    await travel(arrives);
    if (world.strikes(refuses)) throw outage();
    const result = await effect();
    await travel(returns);
    if (world.strikes(replyLost)) throw outage();
    return result;
  };
}
