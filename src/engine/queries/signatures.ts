import type { Author } from '../../adapters/database/events.ts';
import type { DocumentSignerCall, Job, SignerCall } from '../../adapters/database/schema.ts';
import { insert, update } from '../../adapters/database/statements.ts';
import type { Db, Transaction } from '../../adapters/database/store.ts';
import { advance } from './jobs.ts';

export interface Signed {
  statement: string;
  keyId: string;
  signature: string;
}

export function listDocumentSignerCalls(db: Db, jobId: string): Promise<DocumentSignerCall[]> {
  const calls = db.selectFrom('documentSignerCalls').selectAll().where('jobId', '=', jobId);
  return calls.orderBy('attempt').orderBy('position').execute();
}

export function listSignerCalls(db: Db, jobId: string): Promise<SignerCall[]> {
  return db.selectFrom('signerCalls').selectAll().where('jobId', '=', jobId).orderBy('attempt').execute();
}

/** The result's digest is written with the signature, and outlasts every deletion. */
export const isSigned = ({ resultSha256 }: Job): boolean => resultSha256 !== null;

/**
 * The one transaction in which a signature comes to exist. The fence stops a stale worker, and should
 * that ever fail, the table's constraint stops a second signature for the key.
 */
export async function commitSignature(
  tx: Transaction,
  job: Job,
  { keyId, signature, resultSha256 }: Omit<Signed, 'statement'> & { resultSha256: string },
  author: Author,
): Promise<Job | undefined> {
  const patch = { keyId, resultSha256, errorClass: null, reason: null };
  const committed = await advance(tx, job, [{ to: 'signed' }, { to: 'committed' }], author, patch);
  if (!committed) return undefined;
  const { id: jobId, tenant, schemaVersion, keyDigest, attempt } = job;
  await insert(tx.db, 'signatures', [
    { jobId, tenant, schemaVersion, keyDigest, attempt, signature, committedAt: author.now },
  ]);
  if (job.artifactKey !== null)
    await update(tx.db, 'objects', { state: 'kept' }, { jobId, role: 'artifact', state: 'staged' });
  return committed;
}

export function findSignature(db: Db, jobId: string): Promise<Signed | undefined> {
  return db
    .selectFrom('signatures')
    .innerJoin('signerCalls', (join) =>
      join.onRef('signerCalls.jobId', '=', 'signatures.jobId').onRef('signerCalls.attempt', '=', 'signatures.attempt'),
    )
    .select(['statement', 'keyId', 'signature'])
    .where('signatures.jobId', '=', jobId)
    .where('statement', '!=', '')
    .executeTakeFirst();
}

export async function keysThatSigned(db: Db): Promise<string[]> {
  const rows = await db.selectFrom('signerCalls').select('keyId').distinct().execute();
  return rows.map(({ keyId }) => keyId);
}
