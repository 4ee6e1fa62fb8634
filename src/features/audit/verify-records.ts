import { type KeyObject, verify } from 'node:crypto';
import type { AuditEvent } from '../../adapters/database/events.ts';
import type { Db } from '../../adapters/database/store.ts';
import type { Keyring } from '../../adapters/keys/keyring.ts';
import { keyIdOf, preAuthenticationEncoding } from '../../core/evidence/envelope.ts';
import { NotVerified } from '../../core/evidence/verifier.ts';
import { isTerminal } from '../../core/states.ts';
import { decryptStatement } from '../../engine/sign-once.ts';
import type { StoredEvent } from './entries.ts';
import { TermsChecker } from './verify-terms.ts';

const PAGE = 500;

type Recorded = Awaited<ReturnType<typeof loadRecords>>[number];

function loadRecords(db: Db, ids: (string | null)[]) {
  return db
    .selectFrom('jobs')
    .leftJoin('signatures', 'signatures.jobId', 'jobs.id')
    .leftJoin('signerCalls', (join) =>
      join.onRef('signerCalls.jobId', '=', 'signatures.jobId').onRef('signerCalls.attempt', '=', 'signatures.attempt'),
    )
    .select(['id', 'jobs.tenant', 'kind', 'state', 'finishedAt', 'policy', 'wrappedKey', 'jobs.keyDigest'])
    .select([
      'inputSha256',
      'resultSha256',
      'jobs.keyId',
      'signerCalls.keyId as envelopeKeyId',
      'statement',
      'signature',
    ])
    .where('id', 'in', ids)
    .execute();
}

function agrees(
  job: Recorded,
  { tenant, to, time, policy, documentId, inputSha256, outputSha256, keyId }: AuditEvent,
): boolean {
  const finishedAt = to && isTerminal(to) ? Date.parse(time) : null;
  const logged = {
    tenant,
    state: to,
    finishedAt,
    policy,
    keyDigest: documentId,
    inputSha256,
    resultSha256: outputSha256,
    keyId,
    envelopeKeyId: keyId,
  };
  const isSame = Object.entries(logged).every(([column, value]) => job[column as keyof Recorded] === value);
  return isSame && (keyId === null) === (job.signature === null);
}

/** Compares each job with its last transition. A fault is held back, since a dropped event explains it better. */
export class RecordChecker {
  readonly #db: Db;
  readonly #keyring: Keyring;
  readonly #keys: Map<string | null, KeyObject>;
  readonly #open = new Map<string, AuditEvent>();
  readonly #ended: AuditEvent[] = [];
  readonly #terms: TermsChecker;
  #fault: string | undefined;

  constructor(db: Db, tenant: string, keyring: Keyring, keys: KeyObject[]) {
    this.#db = db;
    this.#keyring = keyring;
    this.#keys = new Map(keys.map((key) => [keyIdOf(key), key]));
    this.#terms = new TermsChecker(db, tenant);
  }

  see({ jobId, position, body }: StoredEvent): void {
    const event: AuditEvent = JSON.parse(body);
    if (jobId !== (event.jobId ?? '')) throw new NotVerified(`Event ${position} was moved to another job.`);
    this.#terms.see(event);
    if (event.to === null) return;
    event.policy ??= this.#open.get(jobId)?.policy;
    if (isTerminal(event.to)) {
      this.#open.delete(jobId);
      this.#ended.push(event);
    } else this.#open.set(jobId, event);
  }

  async compareSome(): Promise<void> {
    if (this.#ended.length >= PAGE) await this.#compare(this.#ended.splice(0));
  }

  async compareRest(): Promise<void> {
    const rest = [...this.#ended, ...this.#open.values()];
    while (rest.length > 0) await this.#compare(rest.splice(-PAGE));
    if (this.#fault) throw new NotVerified(`The record of job ${this.#fault} differs from its events.`);
    await this.#terms.compare();
  }

  async #compare(events: AuditEvent[]): Promise<void> {
    const ids = events.map(({ jobId }) => jobId);
    const jobs = new Map((await loadRecords(this.#db, ids)).map((job) => [job.id, job]));
    for (const event of events) {
      const job = jobs.get(`${event.jobId}`);
      if (!job || !agrees(job, event) || !this.#isSignatureSound(job)) this.#fault ??= `${event.jobId}`;
    }
  }

  /** A signer of the user's own may be unknown to this process. */
  #isSignatureSound(job: Recorded): boolean {
    const key = this.#keys.get(job.keyId);
    if (!key) return true;
    try {
      const signed = preAuthenticationEncoding(Buffer.from(decryptStatement(this.#keyring, job, job.statement ?? '')));
      return verify(null, signed, key, Buffer.from(job.signature ?? '', 'base64'));
    } catch {
      // The statement does not open under the job's key.
      return false;
    }
  }
}
