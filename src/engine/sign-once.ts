import { hash } from 'node:crypto';
import type { Job } from '../adapters/database/schema.ts';
import { insert } from '../adapters/database/statements.ts';
import type { Keyring } from '../adapters/keys/keyring.ts';
import { JobError } from '../core/errors.ts';
import { preAuthenticationEncoding } from '../core/evidence/envelope.ts';
import { jointDigest, type Statement } from '../core/evidence/statement.ts';
import { faultInStatement } from '../core/evidence/verifier.ts';
import type { Attempt } from './attempt.ts';
import type { Context } from './context.ts';
import type { UnsignedResult } from './kind.ts';
import { commitSignature, findSignature, listSignerCalls, type Signed } from './queries/signatures.ts';

/** Makes the bytes to sign durable, signs them, and commits. The signature is seen by nobody before that. */
export async function signOnce(
  context: Context,
  attempt: Attempt,
  { describe, store }: UnsignedResult,
  earlier: Statement | undefined,
): Promise<Signed> {
  const { worker, clock, keyring } = context;
  const { signal, job } = attempt;
  const signer = context.signers.evidence;
  const { keyId } = signer;
  const fresh = describe({ jobId: job.id, tenant: job.tenant, time: new Date(clock.now()).toISOString(), keyId });
  const resultSha256 = resultOf(fresh);
  // An earlier attempt's statement is signed again, unless the key or the result has been replaced since.
  const statement = JSON.stringify(
    earlier?.predicate.keyId === keyId && resultOf(earlier) === resultSha256 ? earlier : fresh,
  );
  const fault = faultInStatement(statement);
  if (fault) throw new JobError('validation_failed', `The evidence would not verify (${fault}), so it was not signed.`);
  const idempotencyKey = hash('sha256', statement);
  const call = { jobId: job.id, tenant: job.tenant, schemaVersion: job.schemaVersion, attempt: job.attempt };
  const stored = context.kinds[job.kind].hasPrivateStatement ? keyring.jobKey(job).encrypt(statement) : statement;

  // A signer outside keeps its own record, which a restored one must agree with.
  const journal = context.signers.isOwnEvidenceKey ? 'later' : undefined;
  await attempt.save(
    async (tx) => {
      await store?.(tx);
      await insert(tx.db, 'signerCalls', [
        { ...call, keyId, idempotencyKey, statement: stored, calledAt: clock.now() },
      ]);
    },
    { journal },
  );
  const bytes = await signer.sign(preAuthenticationEncoding(Buffer.from(statement)), { idempotencyKey, signal });
  const signature = Buffer.from(bytes).toString('base64');
  await attempt.write(async (tx, current) => {
    const committed = await commitSignature(tx, current, { keyId, signature, resultSha256 }, worker.author());
    if (committed?.supersedes) await context.hooks.supersede(context, tx, committed);
    return committed;
  }, 'later');
  return { statement, keyId, signature };
}

const resultOf = ({ subject }: Statement) => jointDigest(subject.map(({ digest }) => digest.sha256));

/** A private statement is stored encrypted, as base64, and any other as its JSON. */
export function decryptStatement(keyring: Keyring, job: Pick<Job, 'id' | 'wrappedKey'>, stored: string): string {
  return /^[\w+/-]/.test(stored) ? keyring.jobKey(job).decrypt(stored) : stored;
}

export async function findLastStatement({ store, keyring }: Context, job: Job): Promise<Statement | undefined> {
  const call = job.attempt > 0 ? (await store.read((db) => listSignerCalls(db, job.id))).at(-1) : undefined;
  return call && JSON.parse(decryptStatement(keyring, job, call.statement));
}

const RELEASED = ['purged', 'delivered'];

/** The job's committed evidence, once the journal has it. */
export async function findSigned({ store, keyring }: Context, job: Job): Promise<Signed | undefined> {
  const signed = await store.read((db) => findSignature(db, job.id));
  if (signed && !RELEASED.includes(job.state)) await store.flushJournal();
  return signed && { ...signed, statement: decryptStatement(keyring, job, signed.statement) };
}
