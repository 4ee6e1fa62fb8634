import type { PolicyRow } from '../../adapters/database/audit-schema.ts';
import { recordOperation } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import { scopeOf } from '../../adapters/database/scope.ts';
import type { Db } from '../../adapters/database/store.ts';
import { putRows } from '../../adapters/database/tables.ts';
import type { Policy } from '../../core/api/retention.ts';
import { isoOrNull } from '../../core/clock.ts';
import { invalid } from '../../core/errors.ts';
import { CLASSES, type RetentionClass } from '../../core/model.ts';
import { DAY } from '../../core/settings/amounts.ts';
import { authorOf, type Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { periodInWords, shortPeriod } from './periods.ts';
import { listPolicies } from './queries.ts';

type Periods = Pick<PolicyRow, 'name' | 'version' | RetentionClass> & { addedAt: number | null };

/** Nothing that was signed is deleted until someone says when. */
const BUILT_IN: Periods = {
  name: 'default',
  version: 0,
  inputs: 30 * DAY,
  artifacts: null,
  events: null,
  addedAt: null,
};

export const referenceTo = ({ name, version }: Periods): string => `${name}@${version}`;

export async function allPolicies(db: Db, tenant: string): Promise<Periods[]> {
  return [BUILT_IN, ...(await listPolicies(db, tenant))];
}

/** Gives `name@version` for a name, which means its newest version. */
export async function choosePolicy({ store }: Context, tenant: string, wanted = BUILT_IN.name): Promise<string> {
  const policies = await store.read((db) => allPolicies(db, tenant));
  const found = policies.findLast((policy) => [policy.name, referenceTo(policy)].includes(wanted.toLowerCase()));
  if (found) return referenceTo(found);
  throw invalid(`There is no retention policy "${wanted}". See "chancery retention policies list".`);
}

export function dueAtOf(policies: Periods[], job: Job, name: RetentionClass): number | null {
  const period = policies.find((policy) => referenceTo(policy) === job.policy)?.[name] ?? null;
  return period === null || job.finishedAt === null ? null : job.finishedAt + period;
}

export const findArtifactsDue = async (db: Db, job: Job): Promise<number | null> =>
  dueAtOf(await allPolicies(db, job.tenant), job, 'artifacts');

/** Adds the next version, unless the newest has these periods. Earlier jobs keep theirs. */
export async function addPolicy(
  context: Context,
  caller: Caller,
  wanted: Omit<Periods, 'version' | 'addedAt'>,
): Promise<Policy> {
  const added = await context.store.write(async (tx) => {
    const newest = (await listPolicies(tx.db, caller.tenant)).findLast(({ name }) => name === wanted.name);
    if (newest && CLASSES.every((name) => newest[name] === wanted[name])) return newest;
    const author = authorOf(context, caller);
    const row = { ...scopeOf(caller.tenant), ...wanted, version: (newest?.version ?? 0) + 1, addedAt: author.now };
    await putRows(tx.db, 'policies', [row]);
    const auditAction = { action: 'policy_added', subject: referenceTo(row), reasonCode: periodsOf(row) } as const;
    recordOperation(tx, caller.tenant, auditAction, author);
    return row;
  });
  return describePolicy(added);
}

/** As the log has them, which `audit verify` compares with. There a minute is `m`. */
export const periodsOf = (policy: Periods): string =>
  CLASSES.map((name) => `${name}:${shortPeriod(policy[name]).replace('min', 'm')}`).join(' ');

export function describePolicy({ name, version, inputs, artifacts, events, addedAt }: Periods): Policy {
  const spelt = (spell: (period: number | null) => string) => ({
    inputs: spell(inputs),
    artifacts: spell(artifacts),
    events: spell(events),
  });
  return { name, version, ...spelt(shortPeriod), inWords: spelt(periodInWords), addedAt: isoOrNull(addedAt) };
}
