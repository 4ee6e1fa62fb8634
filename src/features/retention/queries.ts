import { sql } from 'kysely';
import type { HoldRow, LayerRow, PolicyRow } from '../../adapters/database/audit-schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import { CLASSES, type RetentionClass } from '../../core/model.ts';
import { bitOf } from '../../engine/queries/jobs.ts';

/** By name, and oldest first. */
export function listPolicies(db: Db, tenant: string): Promise<PolicyRow[]> {
  return db
    .selectFrom('policies')
    .selectAll()
    .where('tenant', '=', tenant)
    .orderBy('name')
    .orderBy('version')
    .execute();
}

export function listLayers(db: Db, tenant: string): Promise<LayerRow[]> {
  const layers = db.selectFrom('layers').selectAll().where('tenant', '=', tenant);
  return layers.where('removedAt', 'is', null).orderBy('name').execute();
}

export function listHolds(db: Db, tenant: string, jobIds?: string[]): Promise<HoldRow[]> {
  const holds = db.selectFrom('holds').selectAll().where('tenant', '=', tenant).where('releasedAt', 'is', null);
  return (jobIds ? holds.where('jobId', 'in', ['', ...jobIds]) : holds).orderBy('id').execute();
}

/** How many of a tenant's jobs, or whether one job, has each set of classes deleted. */
export function countDeleted(db: Db, tenant: string, jobId?: string) {
  const jobs = db.selectFrom('jobs').where('tenant', '=', tenant).where('deleted', '>', 0);
  return (jobId ? jobs.where('id', '=', jobId) : jobs)
    .select(({ fn }) => ['deleted', fn.countAll().as('jobs')])
    .groupBy('deleted')
    .execute();
}

/** The times until which unfinished messages and standing links may need these jobs' artifacts. */
export function listNeeds(db: Db, jobIds: string[]): Promise<{ jobId: string; until: number }[]> {
  const messages = db.selectFrom('deliveries').select(['jobId', 'giveUpAt as until']).where('finishedAt', 'is', null);
  const links = db.selectFrom('links').select(['jobId', 'expiresAt as until']).where('revokedAt', 'is', null);
  return messages
    .where('jobId', 'in', jobIds)
    .unionAll(links.where('jobId', 'in', jobIds))
    .execute();
}

/** The jobs of one policy that ended by `time`, and still have a class. */
export function jobsThatHave(db: Db, tenant: string, policy: string, name: RetentionClass, time: number) {
  const without = [...Array(2 ** CLASSES.length).keys()].filter((bits) => (bits & bitOf(name)) === 0);
  return db
    .selectFrom('jobs')
    .where('tenant', '=', tenant)
    .where('policy', '=', policy)
    .where('deleted', 'in', without)
    .where('finishedAt', '<=', time);
}

/** The copies whose deletion has begun, and whose layers have not acknowledged it. */
export const owedCopies = (db: Db) =>
  db.selectFrom('copies').where('startedAt', 'is not', null).where('deletedAt', 'is', null);

/** The files that were written to `--out` on a host with one of these digests, for any tenant. */
export const exportsWith = (db: Db, hostId: string, digests: string[]) =>
  db
    .selectFrom('copies')
    .where('layer', '=', sql.lit('export'))
    .where('sha256', 'in', digests)
    .where('hostId', '=', hostId)
    .where('deletedAt', 'is', null);
