import { authorOf, localCaller } from '../jobs/caller.ts';
import type { Context } from '../jobs/context.ts';
import { reconcile } from '../jobs/reconcile.ts';
import { isoTime } from '../lifecycle/clock.ts';
import { getJob } from '../store/jobs.ts';
import { openQuarantines, releaseQuarantines } from '../store/quarantines.ts';

/** A purge that failed. No work is admitted until it is released. */
export interface Incident {
  /** Null for a directory that is on no job's record. */
  jobId: string | null;
  since: string | null;
  /** The system's error code. */
  error: string | null;
  /** Where plaintext may still be. Empty once a later purge has succeeded. */
  remaining: string[];
}

export interface Quarantine {
  /** Tries each purge again, and gives the incidents that have not been released. */
  list(): Promise<Incident[]>;
  /** Releases the incidents whose plaintext is gone, and gives the others. */
  release(): Promise<{ released: number; remaining: Incident[] }>;
}

export function quarantineOperations(context: Context): Quarantine {
  const { store, keyring } = context;

  async function list(): Promise<Incident[]> {
    const strays = await reconcile(context);
    const recorded = (await store.read(openQuarantines)).map(async (row) => {
      const job = await store.read((db) => getJob(db, row.jobId));
      const places = [row.directory, row.draft && keyring.jobKey(job).unlock(row.draft)].filter(
        (place) => place !== null,
      );
      return {
        jobId: job.id,
        since: isoTime(row.since),
        error: row.purgeError,
        remaining: row.purgedAt === null ? places : [],
      };
    });
    return [
      ...(await Promise.all(recorded)),
      ...strays.map((path) => ({ jobId: null, since: null, error: null, remaining: [path] })),
    ];
  }

  return {
    list,
    async release() {
      await reconcile(context);
      const released = await store.write((tx) => releaseQuarantines(tx, authorOf(context, localCaller(context))));
      return { released, remaining: await list() };
    },
  };
}
