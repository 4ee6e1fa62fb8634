import { systemClock } from '../../src/core/clock.ts';
import { manualClock } from './library.ts';

export const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

/** A clock that runs, and that `skip` moves ahead. The timers that it passes then fire, unless `wakes` is false. */
export function skippingClock({ wakes = true } = {}) {
  const skipped = manualClock(0);
  return {
    now: () => Date.now() + skipped.now(),
    skip: skipped.advance,
    after(delay, callback, options) {
      const cancel = () => {
        for (const stop of stops) stop();
      };
      const fire = () => {
        cancel();
        callback();
      };
      const stops = (wakes ? [systemClock, skipped] : [systemClock]).map((clock) => clock.after(delay, fire, options));
      return cancel;
    },
  };
}
