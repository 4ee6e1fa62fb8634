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
