import { repeat } from '../core/loop.ts';
import type { Context } from './context.ts';

/** `signal` aborts when the periodic tasks are stopped. */
type PeriodicTask = (context: Context, signal: AbortSignal) => Promise<unknown>;

interface PeriodicTasks {
  own?: PeriodicTask[];
  shared?: Record<string, PeriodicTask>;
  interval?: number;
}

/** Leases are renewed, and periodic tasks are run, this many times in a lease's length. */
export const HEARTBEATS_PER_LEASE = 5;

/** Each process does its `own` periodic tasks. A `shared` one is done by one process at a time. Gives the function that stops them. */
export function startPeriodicTasks(
  context: Context,
  { own = [], shared = {}, interval = context.settings.lease / HEARTBEATS_PER_LEASE }: PeriodicTasks,
): () => Promise<unknown> {
  const { clock, store, worker } = context;
  const stopper = new AbortController();
  const { signal } = stopper;
  const every = (name: string, step: () => Promise<unknown>) =>
    repeat(clock, interval, step, { onError: (error) => worker.onError(name, error) });
  const loops = [
    ...own.map((task) => every('upkeep', () => task(context, signal))),
    ...Object.entries(shared).map(([name, task]) =>
      every(name, () => store.queue.alone(name, interval / 2, () => task(context, signal))),
    ),
  ];
  return () => {
    stopper.abort();
    return Promise.all(loops.map((loop) => loop.stop()));
  };
}
