import { codeOf, JobError } from '../lifecycle/errors.ts';
import { jobsWithInput } from '../store/jobs.ts';
import { statIfThere } from '../system/files.ts';
import type { Context } from './context.ts';

/** Puts a signed result at `path` by calling `publish`. It replaces an earlier file, unless that is a sealed original. */
export async function exportFile(context: Context, path: string, publish: (path: string) => Promise<void>) {
  const failed = (why: string) => new JobError('export_failed', `The result is signed, but ${why}.`);
  if (await isOriginal(context, path)) {
    throw failed('a sealed original has its name in --out, and is never replaced. Name another folder');
  }
  await publish(path).catch((error) => {
    throw failed(`could not be written to --out (${codeOf(error)})`);
  });
}

async function isOriginal({ pool, store, settings }: Context, path: string): Promise<boolean> {
  if (!statIfThere(path)) return false;
  const found = await pool.run('fingerprint', { path, maxSize: settings.maxFileSize }).catch(() => {});
  if (!found) return false;
  const jobs = await store.read((db) => jobsWithInput(db, settings.tenant, found.sha256));
  return jobs.some(({ resultSha256 }) => resultSha256 !== null && resultSha256 !== found.sha256);
}
