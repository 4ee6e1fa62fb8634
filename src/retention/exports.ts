import type { Context } from '../jobs/context.ts';
import { deletedError } from '../jobs/details.ts';
import { getJob } from '../store/jobs.ts';
import { isDeleted } from '../store/retention.ts';
import type { Job } from '../store/schema.ts';
import { putNoted } from '../store/tables.ts';
import { newCopy } from './manifest.ts';

export interface Export {
  path: string;
  sha256: string | null;
}

/** Puts a file in its job's manifest before it exists, unless the job's deletion has begun. */
export async function recordExport(
  { store, keyring, worker }: Context,
  job: Job,
  { path, sha256 }: Export,
): Promise<void> {
  const { hostId } = worker;
  const id = `${job.id}.export.${keyring.derived('export', hostId, path).toString('hex', 0, 12)}`;
  const copy = newCopy(job, 'artifacts', 'export', { id, place: keyring.jobKey(job).lock(path), sha256, hostId });
  const isTooLate = await store.write(async (tx) => {
    if (job.finishedAt !== null && isDeleted(await getJob(tx.db, job.id), 'artifacts')) return true;
    await putNoted(tx, 'copies', copy);
    return false;
  }, job.id);
  if (isTooLate) throw deletedError(job);
}
