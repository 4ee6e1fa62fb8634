import { hash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { type Author, recordAction } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import { scopeOf } from '../../adapters/database/scope.ts';
import type { Db } from '../../adapters/database/store.ts';
import { JobError } from '../../core/errors.ts';
import { Refusal } from '../../core/refusal.ts';
import type { Context, Hooks } from '../../engine/context.ts';
import { unwrapKey } from '../../engine/details.ts';
import { getJob } from '../../engine/queries/jobs.ts';
import type { Outputs } from '../../engine/signing/outputs.ts';
import { listLinks, putLink } from './link-queries.ts';
import { refuseSending } from './mend.ts';

export interface Link {
  id: string;
  name: string;
  url: string;
  expiresAt: string;
}

export const LINK_PATH = '/d/';
const SHORTEST_LINK = 3_600_000;

interface Wanted {
  baseUrl: string;
  lifetime: number;
  /** A link's id decides its URL, so a message that is sent again has the same links. */
  files: { id: string; position: number; name: string }[];
}

/** Whether a link would find the job's PDFs. The last byte shows that the object is there, ours, and not cut short. */
export function isInVault({ vault, keyring }: Context, job: Job, { object }: Outputs): Promise<boolean> {
  return buffer(vault.read(unwrapKey(keyring, job, 'artifactKey').bytes, object, object.size - 1)).then(
    () => true,
    (error) => (error instanceof JobError && error.errorClass === 'internal' ? false : Promise.reject(error)),
  );
}

/** A link ends with its documents' period, but not so soon that nobody could use it. The deletion then waits for it. */
async function chooseExpiry(hooks: Hooks, db: Db, job: Job, lifetime: number, now: number): Promise<number> {
  const ended = { ...job, finishedAt: job.finishedAt ?? now };
  const dueAt = (await hooks.findArtifactsDue(db, ended)) ?? Infinity;
  return Math.min(now + lifetime, Math.max(dueAt, now + SHORTEST_LINK));
}

export async function makeLinks(
  { store, keyring, hooks }: Context,
  job: Job,
  { baseUrl, lifetime, files }: Wanted,
  author: Author,
): Promise<Link[]> {
  const secretOf = (id: string) => keyring.derived('link', id).toString('base64url');
  const expiresAt = await store.write(
    async (tx) => {
      const current = await getJob(tx.db, job.id);
      const refusal = refuseSending(current);
      if (refusal) return refusal;
      const expiresAt = await chooseExpiry(hooks, tx.db, current, lifetime, author.now);
      const made = new Set((await listLinks(tx.db, job.id)).map(({ id }) => id));
      for (const { id, position } of files) {
        const times = { createdAt: author.now, expiresAt, revokedAt: null };
        await putLink(tx, {
          id,
          ...scopeOf(job.tenant),
          jobId: job.id,
          position,
          hash: hash('sha256', secretOf(id)),
          ...times,
        });
        if (!made.has(id)) recordAction(tx, job, { action: 'link_made', subject: id }, author);
      }
      return expiresAt;
    },
    { locks: [job] },
  );
  if (expiresAt instanceof Refusal) throw expiresAt;
  return files.map(({ id, name }) => ({
    id,
    name,
    url: baseUrl + LINK_PATH + secretOf(id),
    expiresAt: new Date(expiresAt).toISOString(),
  }));
}
