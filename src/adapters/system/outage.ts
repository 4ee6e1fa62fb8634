import { JobError, messageOf, UsageError } from '../../core/errors.ts';

/** A signer that was sound at the start and fails later can be mended, so its jobs wait for that. */
export function asOutage(error: unknown, reason = messageOf(error)): never {
  throw new JobError('unavailable', reason, { cause: error });
}

/** Stops a start as any unfit signer does, but may pass with no change to the settings, so a service tries again. */
export class SignerDown extends UsageError {}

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
