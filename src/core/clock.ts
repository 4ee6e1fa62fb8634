/** The lifecycle's only source of time, so that tests can move it. */
export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Calls `callback` once after `delay`, unless the returned function is called. A `background` timer lets the process exit. */
  after(delay: number, callback: () => void, options?: { background: boolean }): () => void;
}

export const isoTime = (time: number): string => new Date(time).toISOString();
export const isoOrNull = (time: number | null): string | null => (time === null ? null : isoTime(time));

const LONGEST_TIMER = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: Date.now,
  after(delay, callback, options) {
    const timer = setTimeout(callback, Math.min(delay, LONGEST_TIMER));
    if (options?.background) timer.unref();
    return () => clearTimeout(timer);
  },
};

/** Resolves after `delay`, or as soon as `signal` aborts. */
export function sleep(clock: Clock, delay: number, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const cancel = clock.after(delay, wake);
    signal.addEventListener('abort', wake);
    function wake() {
      cancel();
      signal.removeEventListener('abort', wake);
      resolve();
    }
  });
}
