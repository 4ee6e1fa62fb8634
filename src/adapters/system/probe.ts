const PROBE_LASTS = 1000;

/** Lets the many callers of a health check share each run of it, and its outcome for a second. */
export function sharedProbe(probe: () => Promise<unknown>): () => Promise<void> {
  let probing: Promise<void> | undefined;
  async function run(): Promise<void> {
    try {
      await probe();
    } finally {
      setTimeout(() => (probing = undefined), PROBE_LASTS).unref();
    }
  }
  return () => (probing ??= run());
}
