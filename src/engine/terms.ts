import type { Job, TermRow } from '../adapters/database/schema.ts';
import { insert, select } from '../adapters/database/statements.ts';
import type { Db, Transaction } from '../adapters/database/store.ts';
import type { Context } from './context.ts';
import type { Details } from './details.ts';
import type { JobRequest } from './kind.ts';
import { idsWithTerms } from './queries/jobs.ts';

// What jobs are found by. Each term is stored as a keyed digest, so it matches only whole, and cannot be read.

export type Term = Pick<TermRow, 'role' | 'digest'>;

const VERSION = /^v?\d+$/i;

export const termOf = ({ keyring }: Context, tenant: string, role: Term['role'], text: string): Term => ({
  role,
  digest: keyring.derived('term', tenant, role, text.trim().normalize('NFC').toLowerCase()).toString('hex', 0, 16),
});

/** A key of one part needs no term, since the job has its digest. */
export function termsOf(
  context: Context,
  tenant: string,
  { key = [], reference }: Details,
  request: JobRequest,
): Term[] {
  const { subjects = [], recipients = [] } = request;
  const words = [
    ...(key.length > 1 ? key : []),
    ...(reference ? [reference] : []),
    ...recipients.map(({ address }) => address),
  ];
  const series = key.length > 2 && VERSION.test(key.at(-1) ?? '') ? [JSON.stringify(key.slice(0, -1))] : [];
  const terms = (role: Term['role'], texts: string[]) => texts.map((text) => termOf(context, tenant, role, text));
  return [...terms('subject', subjects), ...terms('word', words), ...terms('series', series)];
}

/** Gives those that the job lacked. */
export async function addTerms({ db }: Transaction, job: Job, terms: Term[]): Promise<Term[]> {
  if (terms.length === 0) return [];
  const { id: jobId, tenant, schemaVersion } = job;
  const fresh = new Map(terms.map(({ role, digest }) => [digest, { jobId, tenant, schemaVersion, role, digest }]));
  for (const { digest } of await select(db, 'terms', { jobId })) fresh.delete(digest);
  await insert(db, 'terms', [...fresh.values()]);
  return [...fresh.values()];
}

export const listTerms = (db: Db, jobId: string, role: Term['role']): Promise<Term[]> =>
  select(db, 'terms', { jobId, role });

export function jobsWithTerms(db: Db, terms: Term[]): Promise<Job[]> {
  return db
    .selectFrom('jobs')
    .selectAll()
    .where(
      'id',
      'in',
      idsWithTerms(
        db,
        terms.map(({ digest }) => digest),
      ),
    )
    .orderBy('id')
    .execute();
}
