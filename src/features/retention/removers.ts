import { hash } from 'node:crypto';
import { lstat, rm, rmdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { CopyRow } from '../../adapters/database/audit-schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import { isMountPoint } from '../../adapters/system/mounts.ts';
import { sync } from '../../adapters/vault/folder.ts';
import { isoOrNull, isoTime } from '../../core/clock.ts';
import { codeOf } from '../../core/errors.ts';
import type { Context } from '../../engine/context.ts';
import { pathDigest, sourceDigestOf } from '../../engine/details.ts';
import { abandonedBefore } from '../../engine/garbage.ts';
import { getAttempt, listAttempts } from '../../engine/queries/attempts.ts';
import { getJob, jobsWithInput } from '../../engine/queries/jobs.ts';
import { markDeleted } from '../../engine/queries/objects.ts';
import { tenantSecret } from '../delivery/endpoints.ts';
import { notHeld } from './excuses.ts';
import { IN_OWN_FOLDER } from './exports.ts';
import { exportsWith } from './queries.ts';

/** A layer's answer: that the copy is gone, and perhaps how; or the code of why it is not. */
export type Answer = { gone: true; reasonCode?: string } | { gone: false; error: string };

export type Remover = (context: Context, copy: CopyRow, signal?: AbortSignal) => Promise<Answer>;

const GONE = { gone: true } as const;
const ORIGINAL = { gone: true, reasonCode: 'became_an_original' } as const;

export const fromVault: Remover = async (context, { jobId, place }) => {
  const { store, vault, clock } = context;
  // An attempt's object has its id. One that has been fenced out, and does not know it yet, may still store it.
  const attempts = await store.read((db) => listAttempts(db, jobId));
  if (attempts.some(({ id, endedAt }) => id === place && endedAt === null)) return { gone: false, error: 'not_purged' };
  const [id, abandonedAt] = [`${place}`, abandonedBefore(context)];
  await vault.blobs.remove(id);
  await store.write((tx) => markDeleted(tx, [id], clock.now(), abandonedAt), { locks: [id], journal: 'later' });
  return GONE;
};

/** Only reconciliation purges. */
export const fromWorkspace: Remover = async ({ store }, { place }) => {
  const { purgedAt, purgeError } = await store.read((db) => getAttempt(db, `${place}`));
  return purgedAt === null ? { gone: false, error: purgeError ?? 'not_purged' } : GONE;
};

/** Removes a file only while it has the very bytes that we wrote there. Anything else is the user's own. */
export const fromExports: Remover = async ({ store, keyring, pool }, copy) => {
  const { jobId, tenant, place, volume, sha256 } = copy;
  if (place === null) return ORIGINAL;
  const { decrypt } = keyring.jobKey(await store.read((db) => getJob(db, jobId)));
  const path = decrypt(place);
  const stats = await lstat(path).catch(
    (error) => ['ENOENT', 'ENOTDIR'].includes(codeOf(error)) || Promise.reject(error),
  );
  const found =
    stats !== true && stats.isFile() ? await pool.run('fingerprint', { path, maxSize: Infinity }) : undefined;
  if (!found || found.sha256 !== sha256) {
    if (volume !== null && !isMountPoint(decrypt(volume))) return { gone: false, error: 'not_mounted' };
    await removeOwnFolder(copy, path);
    return { gone: true, reasonCode: stats === true ? 'not_found' : 'replaced' };
  }
  const users = await store.read((db) => jobsWithInput(db, tenant, found.sha256));
  if (users.some((job) => sourceDigestOf(keyring, job) === pathDigest(keyring, path))) return ORIGINAL;
  if (await store.read((db) => isShared(db, copy))) return { gone: true, reasonCode: 'another_jobs' };
  await rm(path, { force: true });
  // Another of the job's files may have taken the folder with it.
  await sync(dirname(path)).catch((error) => codeOf(error) === 'ENOENT' || Promise.reject(error));
  await removeOwnFolder(copy, path);
  return GONE;
};

/** A folder that holds anything else stays. */
async function removeOwnFolder({ id }: CopyRow, path: string): Promise<void> {
  if (id.endsWith(IN_OWN_FOLDER)) await rmdir(dirname(path)).catch(() => {});
}

/** Whether another job wrote the same bytes to the same path, and must keep them. An id ends with its path's digest. */
async function isShared(db: Db, { id, jobId, hostId, sha256 }: CopyRow): Promise<boolean> {
  const twins = exportsWith(db, hostId, [`${sha256}`]).where('id', 'like', `%${id.slice(jobId.length)}`);
  const kept = twins.where((is) =>
    is.or([is('startedAt', 'is', null), is('place', 'is', null), is.not(notHeld('copies'))]),
  );
  return (await kept.select('id').executeTakeFirst()) !== undefined;
}

/** Asks by webhook. A 2xx answer is the acknowledgement. */
export function fromOutside(url: string): Remover {
  return async (
    context,
    { id, jobId, tenant, layer, class: retentionClass, sha256, place, dueAt, startedAt },
    signal,
  ) => {
    const { store, keyring, settings, clock } = context;
    const job = await store.read((db) => getJob(db, jobId));
    const identity = JSON.parse(keyring.jobKey(job).decrypt(`${place}`));
    const times = { anchor: isoOrNull(job.finishedAt), dueAt: isoOrNull(dueAt) };
    const data = { jobId, ...identity, layer, class: retentionClass, sha256, policy: job.policy, ...times };
    const { sendWebhook } = await import('../delivery/webhook.ts');
    const sent = await sendWebhook(settings.webhooks, {
      id: hash('sha256', id).slice(0, 32),
      url,
      secret: tenantSecret(context, tenant),
      payload: { type: 'deletion.requested', timestamp: isoTime(startedAt ?? 0), data },
      now: clock.now(),
      signal: signal ?? new AbortController().signal,
    });
    return sent.outcome === 'accepted' ? GONE : { gone: false, error: sent.error };
  };
}
