import type { Clock } from '../core/clock.ts';
import type { Context } from './context.ts';

/** `signal` aborts when the duties are stopped. */
type Duty = (context: Context, signal: AbortSignal) => Promise<unknown>;

interface Duties {
  own?: Duty[];
  shared?: Record<string, Duty>;
  interval?: number;
}

/** Leases are renewed, and duties are run, this many times in a lease's length. */
export const BEATS_A_LEASE = 5;

/** Each process does its `own` duties. A `shared` one is done by one process at a time. Gives the function that stops them. */
export function startDuties(
  context: Context,
  { own = [], shared = {}, interval = context.settings.lease / BEATS_A_LEASE }: Duties,
): () => Promise<unknown> {
  const { clock, store, worker } = context;
  const stopper = new AbortController();
  const { signal } = stopper;
  const stops = [
    ...own.map((duty) => () => duty(context, signal).catch((error) => worker.onError('upkeep', error))),
    ...Object.entries(shared).map(
      ([name, duty]) =>
        () =>
          store.queue
            .alone(name, interval / 2, () => duty(context, signal))
            .catch((error) => worker.onError(name, error)),
    ),
  ].map((duty) => repeat(clock, interval, duty));
  return () => {
    stopper.abort();
    return Promise.all(stops.map((stop) => stop()));
  };
}

/** Runs `duty` again `interval` after each run ends. A failed run is left to the next. Gives the function that stops it. */
export function repeat(clock: Clock, interval: number, duty: () => Promise<unknown>): () => Promise<void> {
  let running: Promise<void> | undefined;
  let stopped = false;
  let cancel = schedule();

  function schedule(): () => void {
    return clock.after(interval, () => void run(), { background: true });
  }
  function run(): Promise<void> {
    running = duty()
      .catch(() => {})
      .then(() => {
        if (!stopped) cancel = schedule();
      });
    return running;
  }
  return async () => {
    stopped = true;
    cancel();
    await running;
  };
}
