import { type CallOptions, ChanceryError } from './connection.ts';

export interface WaitOptions extends CallOptions {
  /** The longest pause between two looks, in milliseconds. Default: 1000. */
  interval?: number | undefined;
}

const FIRST_PAUSE = 25;

/** Looks until `isDone`, ever less often. An answer with a Retry-After is waited out. */
export async function poll<Value>(
  look: () => Promise<Value>,
  isDone: (value: Value) => boolean,
  { signal, interval = 1000 }: WaitOptions = {},
): Promise<Value> {
  for (let pause = Math.min(FIRST_PAUSE, interval); ; pause = Math.min(2 * pause, interval)) {
    let asked = 0;
    try {
      const value = await look();
      if (isDone(value)) return value;
    } catch (error) {
      if (!(error instanceof ChanceryError) || error.retryAfter === undefined) throw error;
      asked = 1000 * error.retryAfter;
    }
    await sleep(Math.max(pause, asked), signal);
  }
}

function sleep(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const timer = setTimeout(() => {
      signal?.removeEventListener('abort', abort);
      resolve();
    }, milliseconds);
    function abort() {
      clearTimeout(timer);
      reject(signal?.reason);
    }
    signal?.addEventListener('abort', abort, { once: true });
  });
}
