import { type RawBuilder, type SelectQueryBuilder, sql } from 'kysely';
import type { Tables } from '../../adapters/database/schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import type { RetentionClass } from '../../core/model.ts';
import { liveBackups } from '../backup/queries.ts';
import { listLayers } from './queries.ts';

// The counts of what `copiesOf` in manifest.ts would list. A test holds the two together.

type Jobs = SelectQueryBuilder<Tables, 'jobs', object>;

const STORED = sql`"objects" where "deletedAt" is null and`;
const IS_KEPT_ARTIFACT = sql`("role" = 'artifact' and "objects"."state" = 'kept')`;
/** The deletion of the artifacts has put such an object on record, under their class. */
const IS_ON_RECORD = sql`exists (select 1 from "copies" where "jobId" = "objects"."jobId" and "place" = "objects"."id")`;

/** The files of each class, as a table and the start of a condition. */
const FILES: Record<RetentionClass, RawBuilder<unknown>[]> = {
  inputs: [
    sql`"attempts" where "purgedAt" is null and`,
    sql`${STORED} ("role" = 'input' or not ${IS_KEPT_ARTIFACT} and not ${IS_ON_RECORD}) and`,
  ],
  artifacts: [
    sql`${STORED} ${IS_KEPT_ARTIFACT} and`,
    sql`"copies" where "layer" = 'export' and "deletedAt" is null and`,
  ],
  events: [],
};

/** The undeleted copies of one class, of jobs whose deletion of it has not begun. */
export async function countCopies(db: Db, tenant: string, name: RetentionClass, jobs: Jobs): Promise<number> {
  const [layers, backups] = await Promise.all([listLayers(db, tenant), liveBackups(db)]);
  const outside = layers.filter(({ classes }) => classes.includes(name)).length;
  const count = async (column: string) => {
    const counted = jobs.select(sql<number>`count(${sql.raw(column)})`.as('count'));
    return Number((await counted.executeTakeFirstOrThrow()).count);
  };
  const counts = await Promise.all([
    count(name === 'inputs' ? '"workingKey"' : '*').then((stored) => stored * (backups.length > 0 ? 2 : 1)),
    outside && count(name === 'artifacts' ? '"resultSha256"' : '*').then((existing) => existing * outside),
    ...FILES[name].map(async (files) => {
      // Most of these are none at all, which is quicker to see than to join.
      if ((await sql`select 1 from ${files} "tenant" = ${tenant} limit 1`.execute(db)).rows.length === 0) return 0;
      const { rows } = await sql<{
        count: number;
      }>`select count(*) as "count" from ${files} "jobId" in ${jobs.select('id')}`.execute(db);
      return Number(rows[0]?.count);
    }),
  ]);
  return counts.reduce((sum, each) => sum + each);
}
