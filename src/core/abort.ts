import { setMaxListeners } from 'node:events';
import { type Clock, systemClock } from './clock.ts';

/** Waits for a caller's own code, but no longer than `signal` allows: a purge cannot depend on its good will. */
export async function unlessAborted<T>(signal: AbortSignal, call: () => T | Promise<T>): Promise<T> {
  signal.throwIfAborted();
  let abandon = () => {};
  const aborted = new Promise<never>((_, reject) => {
    abandon = () => reject(signal.reason);
  });
  signal.addEventListener('abort', abandon);
  try {
    return await Promise.race([(async () => call())(), aborted]);
  } finally {
    signal.removeEventListener('abort', abandon);
  }
}

export interface Abortable {
  signal?: AbortSignal | undefined;
}

interface Timeout {
  /** In milliseconds. */
  after: number;
  /** Gives the reason with which the work's signal aborts when the time is up. */
  reason?: () => unknown;
  /** Aborts the work's signal sooner, with its own reason. */
  signal?: AbortSignal | undefined;
  clock?: Clock;
}

/** Gives `work` a signal that aborts when its time is up, and waits for it. Work that ignores signals needs `unlessAborted`. */
export function withTimeout<T>(timeout: Timeout, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const { after, reason, signal, clock = systemClock } = timeout;
  return withController(signal, (limit) => {
    const cancel = clock.after(after, () => limit.abort(reason?.()));
    return (async () => work(limit.signal))().finally(cancel);
  });
}

/** Lends `work` a controller that `signal` aborts too. `AbortSignal.any` would leave something on a long-lived signal each time. */
export async function withController<T>(
  signal: AbortSignal | undefined,
  work: (controller: AbortController) => Promise<T>,
) {
  const controller = new AbortController();
  const passOn = () => controller.abort(signal?.reason);
  setMaxListeners(0, controller.signal);
  signal?.addEventListener('abort', passOn);
  if (signal?.aborted) passOn();
  try {
    return await work(controller);
  } finally {
    signal?.removeEventListener('abort', passOn);
  }
}
