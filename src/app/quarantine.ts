import { recordAction } from '../adapters/database/events.ts';
import { isoOrNull } from '../core/clock.ts';
import { Refusal } from '../core/refusal.ts';
import { authorOf, type Caller, localCaller, recordAs } from '../engine/caller.ts';
import type { Context } from '../engine/context.ts';
import { recordPurge } from '../engine/outcomes.ts';
import { strandedAttempts, updateAttempt } from '../engine/queries/attempts.ts';
import { getJob } from '../engine/queries/jobs.ts';
import { openQuarantines, releaseQuarantines } from '../engine/queries/quarantines.ts';
import { reconcile } from '../engine/reconcile.ts';

/** A purge that failed, after which its host admits no work until it is released; or one that a lost host still owes. */
export interface Incident {
  /** Null for a directory that is on no job's record. */
  jobId: string | null;
  /** Null with SQLite, where there is one host. */
  host: string | null;
  since: string | null;
  /** The system's error code, or `host_lost`. */
  error: string | null;
  /** Where plaintext may still be. Empty once a later purge has succeeded. */
  remaining: string[];
}

export interface Quarantine {
  /** Tries each purge again, and gives the incidents that have not been released. */
  list(): Promise<Incident[]>;
  /** Releases the incidents whose plaintext is gone, and gives the others. */
  release(): Promise<{ released: number; remaining: Incident[] }>;
  /** Records that a lost host's storage is gone, so that its jobs can end. Gives the number of incidents closed. */
  attest(host: string): Promise<number>;
}

export function quarantineOperations(context: Context, caller = localCaller(context)): Quarantine {
  const { store, worker } = context;

  async function list(): Promise<Incident[]> {
    const strays = await reconcile(context);
    const stray = { jobId: null, host: worker.hostId || null, since: null, error: null };
    return [...(await recordedIncidents(context)), ...strays.map((path) => ({ ...stray, remaining: [path] }))];
  }

  return {
    list,
    async release() {
      await reconcile(context);
      const released = await store.write(async (tx) => {
        const count = await releaseQuarantines(tx, authorOf(context, caller));
        if (count > 0)
          recordAs(context, tx, caller, { action: 'quarantine_released', reasonCode: `incidents:${count}` });
        return count;
      });
      return { released, remaining: await list() };
    },
    attest: (host) => attest(context, caller, host),
  };
}

async function recordedIncidents({ store, keyring }: Context): Promise<Incident[]> {
  const quarantined = await store.read(openQuarantines);
  const lost = (await store.read(strandedAttempts))
    .filter(({ id }) => !quarantined.some(({ attemptId }) => attemptId === id))
    .map((row) => ({ ...row, since: row.endedAt }));
  const incidents = [...quarantined, ...lost].map(async (row) => {
    const job = await store.read((db) => getJob(db, row.jobId));
    const places = [row.directory, row.draft && keyring.jobKey(job).decrypt(row.draft)].filter(
      (place) => place !== null,
    );
    const remaining = row.purgedAt === null ? places : [];
    return { jobId: job.id, host: row.hostId || null, since: isoOrNull(row.since), error: row.purgeError, remaining };
  });
  return Promise.all(incidents);
}

async function attest(context: Context, caller: Caller, host: string): Promise<number> {
  const { store, worker } = context;
  await reconcile(context);
  const known = await store.read((db) =>
    db.selectFrom('workers').select('id').where('hostId', '=', host).executeTakeFirst(),
  );
  if (!known) throw new Refusal('No host has that id. See "chancery quarantine list".', 'not_found');
  if (host === worker.hostId || (await store.read((db) => worker.peers(db))).some(({ hostId }) => hostId === host))
    throw new Refusal(`Host ${host} is running, and purges its own storage.`);
  // This releases signatures.
  await store.flushJournal();
  return store.write(async (tx) => {
    const author = authorOf(context, caller);
    const rows = (await strandedAttempts(tx.db)).filter(({ hostId }) => hostId === host);
    for (const row of rows) {
      const job = await getJob(tx.db, row.jobId);
      await updateAttempt(tx, row.id, { attestedBy: author.actor });
      recordAction(tx, job, { action: 'storage_attested_gone', subject: row.id, reasonCode: `host:${host}` }, author);
      await recordPurge(context, tx, { row, job, purgeError: undefined });
    }
    const ids = rows.map(({ id }) => id);
    if (ids.length > 0) await releaseQuarantines(tx, author, ids);
    return rows.length;
  });
}
