import { type Expression, sql } from 'kysely';
import { type Author, eventRow } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import { insert, select, update } from '../../adapters/database/statements.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';
import type { ErrorClass } from '../../core/errors.ts';
import { CLASSES, type RetentionClass } from '../../core/model.ts';
import { Refusal } from '../../core/refusal.ts';
import type { State } from '../../core/states.ts';
import { assertTransition, isTerminal, type Step } from '../../core/states.ts';

export type JobPatch = Partial<Omit<Job, 'id' | 'state'>>;

/**
 * The only way that a job changes state. It takes `steps` in order, appends an event for each, and gives
 * the changed job. If `job` is out of date it changes nothing, and gives nothing.
 */
export async function advance(
  tx: Transaction,
  job: Job,
  steps: Step[],
  author: Author,
  patch: JobPatch = {},
): Promise<Job | undefined> {
  let state = job.state;
  for (const { to } of steps) {
    assertTransition(state, to);
    state = to;
  }
  const changes: Partial<Job> = { ...patch, state, updatedAt: author.now };
  if (isTerminal(state)) changes.finishedAt = author.now;
  if (state === 'rejected' && job.resultSha256 === null) changes.heldKey = null;
  if (state === 'committed' || state === 'rejected') changes.secrets = null;

  const fence = { id: job.id, state: job.state, epoch: job.epoch };
  if ((await update(tx.db, 'jobs', changes, fence)) === 0) return undefined;

  const changed = { ...job, ...changes };
  if (state !== job.state) tx.moved.push(changed);
  for (const [index, step] of steps.entries()) {
    tx.events.push(eventRow(changed, steps[index - 1]?.to ?? job.state, step, author));
  }
  return changed;
}

/** Accepts, and so enqueues, each new job whose key is free. Gives the newest job of each key. */
export async function acceptJobs(tx: Transaction, newJobs: Job[], author: Author, resubmit = true) {
  const keys = newJobs.map(({ keyDigest }) => keyDigest);
  const known = await jobsWithKeys(tx.db, keys);
  const newest = new Map(known.map((job) => [job.keyDigest, job]));
  const recorded = new Set(known.map(({ id }) => id));
  const fresh: Job[] = [];
  for (const newJob of newJobs) {
    const earlier = newest.get(newJob.keyDigest);
    if ((earlier && (earlier.heldKey || earlier.withdrawnAt || !resubmit)) || recorded.has(newJob.id)) continue;
    const job = { ...newJob, previousJobId: earlier?.id ?? null, supersededBy: earlier?.supersededBy ?? null };
    newest.set(job.keyDigest, job);
    fresh.push(job);
    tx.moved.push(job);
    tx.events.push(eventRow(job, null, { to: 'accepted', reasonCode: earlier ? 'resubmitted' : 'submitted' }, author));
  }
  await insert(tx.db, 'jobs', fresh);
  return newest;
}

/** Oldest first, and the holder of a key last whatever the clocks said. */
export async function jobsWithKeys(db: Db, keyDigests: string[]): Promise<Job[]> {
  const [keyDigest] = keyDigests;
  const jobs = await (keyDigests.length === 1
    ? select(db, 'jobs', { keyDigest })
    : db.selectFrom('jobs').selectAll().where('keyDigest', 'in', keyDigests).execute());
  return jobs.sort((a, b) => Number(a.heldKey !== null) - Number(b.heldKey !== null) || (a.id < b.id ? -1 : 1));
}

export function listCorrections(db: Db, supersedes: string): Promise<Job[]> {
  return db.selectFrom('jobs').selectAll().where('supersedes', '=', supersedes).orderBy('id').execute();
}

export function jobsWithInput(db: Db, tenant: string, sha256: string): Promise<Job[]> {
  return db
    .selectFrom('jobs')
    .selectAll()
    .where('inputSha256', '=', sha256)
    .where('tenant', '=', tenant)
    .orderBy('id')
    .execute();
}

export async function findJob(db: Db, id: string): Promise<Job | undefined> {
  return (await select(db, 'jobs', { id }))[0];
}

export async function getJob(db: Db, id: string): Promise<Job> {
  const job = await findJob(db, id);
  if (!job) throw new Error(`Job ${id} is not on record.`);
  return job;
}

interface JobFilter {
  tenant: string;
  state?: State | undefined;
  kind?: Job['kind'] | undefined;
  errorClass?: string | undefined;
  keyDigests?: string[] | undefined;
  search?: Search | undefined;
  subjectDigest?: string | undefined;
  open?: boolean | undefined;
  /** A feature's own condition. */
  also?: Expression<boolean> | undefined;
  since?: number | undefined;
  until?: number | undefined;
  newestFirst?: boolean;
}

/** Ids rise with time, so the last of one page leads to the next. */
export function jobsAfter(db: Db, filter: JobFilter, id: string | undefined, limit: number): Promise<Job[]> {
  const { newestFirst } = filter;
  const all = jobsMatching(db, filter).selectAll();
  return (id ? all.where('id', newestFirst ? '<' : '>', id) : all)
    .orderBy('id', newestFirst ? 'desc' : 'asc')
    .limit(limit)
    .execute();
}

export async function countMatching(db: Db, filter: JobFilter): Promise<number> {
  const counted = jobsMatching(db, filter).select(({ fn }) => fn.countAll().as('count'));
  return Number((await counted.executeTakeFirstOrThrow()).count);
}

function jobsMatching(db: Db, filter: JobFilter) {
  const { tenant, state, kind, errorClass, keyDigests, search, open, since, until } = filter;
  let query = db.selectFrom('jobs').where('tenant', '=', tenant);
  if (search) query = query.where('id', 'in', idsMatching(db, tenant, search));
  if (open || (state && state !== 'parked' && !isTerminal(state))) query = query.where('id', 'in', openIds(db, state));
  if (open === false) query = query.where('finishedAt', 'is not', null);
  // As a literal, so that the index of failed jobs can be chosen.
  if (state) query = query.where('state', '=', sql.lit(state));
  if (filter.subjectDigest) query = query.where('id', 'in', idsWithTerms(db, [filter.subjectDigest]));
  if (filter.also) query = query.where(filter.also);
  if (kind) query = query.where('kind', '=', kind);
  if (errorClass) query = query.where('errorClass', '=', errorClass as ErrorClass);
  if (keyDigests) query = query.where('keyDigest', 'in', keyDigests);
  if (since !== undefined) query = query.where('acceptedAt', '>=', since);
  if (until !== undefined) query = query.where('acceptedAt', '<', until);
  return query;
}

/** The tenant is compared as an expression, so that the index of open jobs is used and not the tenant's whole history. */
export async function countBacklog(db: Db, tenant: string): Promise<number> {
  const open = db
    .selectFrom('jobs')
    .where('finishedAt', 'is', null)
    .where('deadline', '>', 0)
    .where(sql`"tenant" || ''`, '=', tenant);
  return Number((await open.select(({ fn }) => fn.countAll().as('count')).executeTakeFirstOrThrow()).count);
}

/** A committed job is not among them: only its purge can end it. */
export function overdueJobs(db: Db, now: number, limit: number): Promise<Job[]> {
  return db
    .selectFrom('jobs')
    .selectAll()
    .where('finishedAt', 'is', null)
    .where('deadline', '<=', now)
    .where('state', '!=', sql.lit('committed'))
    .limit(sql.lit(limit))
    .execute();
}

export const bitOf = (name: RetentionClass): number => 1 << CLASSES.indexOf(name);

export const isDeleted = ({ deleted }: Job, name: RetentionClass): boolean => (deleted & bitOf(name)) !== 0;

export interface Search {
  text: string;
  /** Of the text, read as a business key. */
  keyDigests: string[];
  termDigests: string[];
}

const SHA256 = /^[0-9a-f]{64}$/;
const ID = /^[0-9a-f-]{36}$/;
/** Ids begin with their time, so it is the end that tells them apart. */
const END_OF_ID = /^[0-9a-f-]{8,35}$/;

export const idsWithTerms = (db: Db, digests: string[]) =>
  db.selectFrom('terms').select('jobId as id').where('digest', 'in', digests);

/** The whole id that `given` is the end of, as the dashboard shows it. Anything else is given back as it is. */
export async function expandId(
  db: Db,
  table: 'jobs' | 'batches' | 'deliveries' | 'holds' | 'tokens',
  tenant: string,
  given: string,
) {
  const end = given.toLowerCase().replace(/^…/, '');
  if (!END_OF_ID.test(end)) return given;
  const rows = db.selectFrom(table).select('id').where('tenant', '=', tenant);
  const [first, second] = await rows.where('id', 'like', `%${end}`).limit(2).execute();
  if (second) throw new Refusal(`Several ids end in ${end}. Give more of it.`, 'invalid');
  return first?.id ?? given;
}

/** A union, so that each way of matching uses its own index. Keys are stored as digests, and match only whole. */
function idsMatching(db: Db, tenant: string, { text, keyDigests, termDigests }: Search) {
  const ids = db.selectFrom('jobs').select('id');
  const byKey = ids.where('keyDigest', 'in', keyDigests).unionAll(idsWithTerms(db, termDigests));
  const lower = text.toLowerCase();
  if (SHA256.test(lower)) return byKey.unionAll(ids.where('inputSha256', '=', lower));
  if (ID.test(lower)) return byKey.unionAll(ids.where('id', '=', lower));
  if (END_OF_ID.test(lower)) return byKey.unionAll(ids.where('tenant', '=', tenant).where('id', 'like', `%${lower}`));
  return byKey;
}

/** Read from the index of open jobs, which spares a walk through the tenant's whole history. */
function openIds(db: Db, state: State | undefined) {
  const ids = db.selectFrom('jobs').select('id').where('finishedAt', 'is', null).where('deadline', '>', 0);
  return state ? ids.where('state', '=', state) : ids;
}
