import { type Clock, systemClock } from '../../../core/clock.ts';
import { repeat } from '../../../core/loop.ts';
import type { Send } from './connection.ts';

const SAMPLE_EVERY = 5000;
/** A slower answer says too little about when it was given. */
const LONGEST_TRIP = 100;

/** The database's time, carried forward between samples by this machine's monotonic clock. It never runs backwards. */
export async function databaseClock(send: Send): Promise<Clock & { stop(): void }> {
  let offset: number | undefined;
  let last = 0;

  async function sample(): Promise<void> {
    const sent = performance.now();
    const { rows } = await send('select extract(epoch from clock_timestamp()) * 1000 as "now"');
    const received = performance.now();
    // The answer was given between the two, so an offset within these bounds is as good as any.
    const [least, most] = [rows[0].now - received, rows[0].now - sent];
    offset = offset === undefined || most - least < LONGEST_TRIP ? least : Math.min(Math.max(offset, least), most);
  }
  await sample();
  const sampling = repeat(systemClock, SAMPLE_EVERY, sample);
  return {
    now() {
      last = Math.max(last, Math.floor(performance.now() + (offset ?? 0)));
      return last;
    },
    after: systemClock.after,
    stop: () => void sampling.stop(),
  };
}
