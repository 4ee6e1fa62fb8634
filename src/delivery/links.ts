import { hash } from 'node:crypto';
import type { Context } from '../jobs/context.ts';
import { type Author, recordDeed } from '../store/events.ts';
import { putLink } from '../store/links.ts';
import type { Job } from '../store/schema.ts';
import { scopeOf } from '../store/scope.ts';

export interface Link {
  id: string;
  name: string;
  url: string;
  expiresAt: string;
}

export const LINK_PATH = '/d/';

interface Wanted {
  baseUrl: string;
  lifetime: number;
  /** A link's id decides its URL, so a message that is sent again has the same links. */
  files: { id: string; position: number; name: string }[];
}

export async function makeLinks(
  { store, keyring }: Context,
  job: Job,
  { baseUrl, lifetime, files }: Wanted,
  author: Author,
): Promise<Link[]> {
  const expiresAt = author.now + lifetime;
  const secretOf = (id: string) => keyring.derived('link', id).toString('base64url');
  await store.write(async (tx) => {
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
      recordDeed(tx, job, { action: 'link_made', subject: id }, author);
    }
  });
  return files.map(({ id, name }) => ({
    id,
    name,
    url: baseUrl + LINK_PATH + secretOf(id),
    expiresAt: new Date(expiresAt).toISOString(),
  }));
}
