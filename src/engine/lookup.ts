import { resolve } from 'node:path';
import * as z from 'zod';
import type { Job } from '../adapters/database/schema.ts';
import { readJson, statIfThere } from '../adapters/system/files.ts';
import { key } from '../core/api/submission.ts';
import { orUndefined } from '../core/errors.ts';
import { parseWith } from '../core/json.ts';
import { Refusal } from '../core/refusal.ts';
import type { Caller } from './caller.ts';
import type { Context } from './context.ts';
import { decryptDetails, unreadableKey } from './details.ts';
import type { Search } from './queries/jobs.ts';
import { expandId, findJob, jobsWithInput, jobsWithKeys } from './queries/jobs.ts';
import { termOf } from './terms.ts';

/** A string is tried as a job id, as a business key, as a file, and as the end of an id, in that order. */
export type JobRef = string | { id: string } | { key: string | readonly string[] } | { file: string };

/** Another tenant's job is refused in the same words as one that does not exist. */
export async function lookUpJob(context: Context, { tenant }: Caller, ref: JobRef): Promise<Job> {
  for (const way of typeof ref === 'string' ? [{ id: ref }, { key: ref }, { file: ref }] : [ref]) {
    const job = await find(context, tenant, way);
    if (job?.tenant === tenant) return job;
  }
  const end = typeof ref === 'string' ? ref : 'id' in ref && ref.id;
  const job = end && (await context.store.read(async (db) => findJob(db, await expandId(db, 'jobs', tenant, end))));
  if (job && job.tenant === tenant) return job;
  throw new Refusal('No job has that id, key or file.', 'not_found');
}

async function find(context: Context, tenant: string, ref: Exclude<JobRef, string>): Promise<Job | undefined> {
  const { store, keyring } = context;
  if ('id' in ref) return store.read((db) => findJob(db, ref.id));
  if ('key' in ref) return (await store.read((db) => jobsWithKeys(db, keyDigestsOf(context, tenant, ref.key)))).at(-1);
  const path = resolve(ref.file);
  if (/\.json$/i.test(path) && statIfThere(path))
    return find(context, tenant, parseWith(z.object({ key }), readJson(path, 'the packet'), ref.file));
  const jobs = await jobsOfFile(context, tenant, path);
  if (!jobs) return find(context, tenant, { key: unreadableKey(path) });
  const ofPath = jobs.filter((job) => decryptDetails(keyring, job).path === path);
  const held = ({ heldKey }: Job) => heldKey !== null;
  return ofPath.findLast(held) ?? jobs.findLast(held) ?? jobs.at(-1);
}

/** The jobs whose input has the bytes of the file at `path`. Nothing if that cannot be read. */
export async function jobsOfFile({ pool, store, settings }: Context, tenant: string, path: string) {
  const found =
    statIfThere(path) && (await pool.run('fingerprint', { path, maxSize: settings.maxFileSize }).catch(() => {}));
  return found ? store.read((db) => jobsWithInput(db, tenant, found.sha256)) : undefined;
}

export function keyDigestsOf({ keyring }: Context, tenant: string, key: string | readonly string[]): string[] {
  const normalised = (parts: readonly string[]) => parts.map((part) => part.normalize('NFC'));
  return spellingsOf(key).map((parts) => keyring.digest(tenant, normalised(parts)));
}

/** The dashboard shows a key of several parts with " / " between them, so it can be typed like that too. */
export function searchFor(context: Context, tenant: string, text: string): Search {
  return {
    text,
    keyDigests: [text, text.split(' / '), text.split('/')].flatMap((key) => keyDigestsOf(context, tenant, key)),
    termDigests: (['word', 'subject'] as const).map((role) => termOf(context, tenant, role, text).digest),
  };
}

/** A key of several parts can be typed as a JSON array. */
function spellingsOf(key: string | readonly string[]): (readonly string[])[] {
  if (typeof key !== 'string') return [key];
  const parts: unknown = orUndefined(() => JSON.parse(key));
  return Array.isArray(parts) ? [[key], parts.map(String)] : [[key]];
}
