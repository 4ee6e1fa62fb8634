import { dirname } from 'node:path';
import type { CopyRow } from '../../adapters/database/audit-schema.ts';
import type { Job } from '../../adapters/database/schema.ts';
import { select } from '../../adapters/database/statements.ts';
import type { Transaction } from '../../adapters/database/store.ts';
import { putRows } from '../../adapters/database/tables.ts';
import { canonicalPath } from '../../adapters/system/files.ts';
import { findMountPoint } from '../../adapters/system/mounts.ts';
import type { Context } from '../../engine/context.ts';
import { deletedError } from '../../engine/details.ts';
import { getJob, isDeleted } from '../../engine/queries/jobs.ts';
import { newCopy } from './manifest.ts';
import { exportsWith } from './queries.ts';

export interface Export {
  path: string;
  sha256: string | null;
  /** Whether its folder is named after its job's key, and so goes when it is empty. */
  hasOwnFolder?: boolean | undefined;
}

/** Ends the id of a copy that has a folder of its own. */
export const IN_OWN_FOLDER = '.folder';

/** Puts a file in its job's manifest before it exists, unless the job's deletion has begun. */
export async function recordExport(
  { store, keyring, worker }: Context,
  job: Job,
  { path, sha256, hasOwnFolder }: Export,
): Promise<void> {
  const { hostId } = worker;
  const digest = keyring.derived('export', hostId, path).toString('hex', 0, 12);
  const id = `${job.id}.export.${digest}${hasOwnFolder ? IN_OWN_FOLDER : ''}`;
  const { encrypt } = keyring.jobKey(job);
  const mountPoint = findMountPoint(dirname(path));
  const volume = mountPoint === undefined ? null : encrypt(mountPoint);
  const copy = newCopy(job, 'artifacts', 'export', { id, place: encrypt(path), volume, sha256, hostId });
  const isTooLate = await store.write(
    async (tx) => {
      if (job.finishedAt !== null && isDeleted(await getJob(tx.db, job.id), 'artifacts')) return true;
      if (job.finishedAt === null || (await select(tx.db, 'copies', { id })).length === 0)
        await putRows(tx.db, 'copies', [copy]);
      return false;
    },
    { locks: [job] },
  );
  if (isTooLate) throw deletedError(job);
}

/** An export that is given as an input is the user's own from then on, so its place is forgotten. */
export async function spareInputs({ keyring, worker }: Context, tx: Transaction, inputs: Export[]): Promise<void> {
  const digests = inputs.flatMap(({ sha256 }) => sha256 ?? []);
  const copies: CopyRow[] = [];
  while (digests.length > 0)
    copies.push(...(await exportsWith(tx.db, worker.hostId, digests.splice(0, 1000)).selectAll().execute()));
  if (copies.length === 0) return;
  const paths = new Set(inputs.map(({ path }) => canonicalPath(path)));
  for (const copy of copies) {
    const path = copy.place && keyring.jobKey(await getJob(tx.db, copy.jobId)).decrypt(copy.place);
    if (path && paths.has(canonicalPath(path)))
      await putRows(tx.db, 'copies', [{ ...copy, place: null, volume: null }]);
  }
}
