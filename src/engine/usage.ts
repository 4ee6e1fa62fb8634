import { lstat, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { MEASURING, type MeasureRow, putMeasures } from '../adapters/database/measures.ts';
import type { AttemptRow } from '../adapters/database/schema.ts';
import type { Context } from './context.ts';
import { getJob } from './queries/jobs.ts';

/**
 * Gives the task that records what attempts really use, which only their own host can see: the files in their temporary paths,
 * and how far this process has grown since it was last idle, shared among its attempts as they reserved.
 */
export function usageRecorder(): (context: Context) => Promise<void> {
  let idle = process.memoryUsage.rss();
  let recorded = '[]';
  return async (context) => {
    const { store, worker, clock, settings } = context;
    const resident = process.memoryUsage.rss();
    if (worker.leases.size === 0) idle = resident;
    const unpurged = await store.read((db) =>
      db.selectFrom('attempts').selectAll().where('purgedAt', 'is', null).execute(),
    );
    const ours = unpurged.filter(({ id }) => worker.leases.has(id));
    const reserved = ours.reduce((sum, { memoryBytes }) => sum + memoryBytes, 0);
    const usedPerByte = Math.max(resident - idle, 0) / Math.max(reserved, 1);

    const rows = new Map<string, MeasureRow>();
    function add(tenant: string, name: MeasureRow['name'], label: string, bytes: number): void {
      const value = Math.round(bytes) + (rows.get(`${tenant} ${name}`)?.value ?? 0);
      rows.set(`${tenant} ${name}`, { tenant, name, label, value });
    }
    for (const { tenant, memoryBytes } of ours) add(tenant, 'used_memory', worker.id, memoryBytes * usedPerByte);
    for (const attempt of unpurged.filter(({ hostId }) => hostId === worker.hostId)) {
      // Finding a temporary file takes a query and a key, and in a batch most are gone within moments.
      const hasLingered = attempt.endedAt !== null || clock.now() - attempt.startedAt > settings.lease;
      const paths = [attempt.directory, hasLingered ? await decryptTempFile(context, attempt) : null];
      for (const place of paths) if (place) add(attempt.tenant, 'used_disk', worker.hostId, await measureSize(place));
    }
    const measured = JSON.stringify([...rows.values()]);
    if (measured !== recorded && rows.size > 0)
      await store.write(({ db }) => putMeasures(db, 'set', [...rows.values()]), MEASURING);
    recorded = measured;
  };
}

async function decryptTempFile({ store, keyring }: Context, { jobId, draft }: AttemptRow): Promise<string | null> {
  return draft && keyring.jobKey(await store.read((db) => getJob(db, jobId))).decrypt(draft);
}

/** Follows no link. What vanishes meanwhile counts as nothing. */
async function measureSize(path: string): Promise<number> {
  const stats = await lstat(path).catch(() => undefined);
  if (!stats?.isDirectory()) return stats?.size ?? 0;
  let bytes = 0;
  for (const name of await readdir(path).catch(() => [])) bytes += await measureSize(join(path, name));
  return bytes;
}
