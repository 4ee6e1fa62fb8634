import { invalid } from '../core/errors.ts';
import type { Context } from './context.ts';
import type { JobRequest } from './kind.ts';
import { jobsWithKeys, listCorrections } from './queries/jobs.ts';

/** The job that a request with `key` corrects, if any, and a warning if another corrects it already. */
export async function findSuperseded(
  { store, keyring }: Context,
  tenant: string,
  key: readonly string[],
  { supersedes, withdraw }: JobRequest,
): Promise<{ id: string; warning: string | undefined } | undefined> {
  if (!supersedes && withdraw) throw invalid('"withdraw" needs "supersedes", to say which job. Add it.');
  if (!supersedes) return undefined;
  const job = (await store.read((db) => jobsWithKeys(db, [keyring.digest(tenant, supersedes)]))).at(-1);
  if (!job) throw invalid('No job has the key that "supersedes" names. Correct it.');
  const keyDigest = keyring.digest(tenant, key);
  const corrections = await store.read((db) => listCorrections(db, job.id));
  const other = corrections.find(({ heldKey }) => heldKey !== null && heldKey !== keyDigest);
  const warning =
    other &&
    `Job ${other.id} supersedes job ${job.id} too, and is left as it is. To replace that one, name its key in "supersedes".`;
  return { id: job.id, warning };
}
