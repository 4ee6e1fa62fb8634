import { LogChecker } from '../../evidence/log.ts';
import { rootOf } from '../../evidence/merkle.ts';
import { NotVerified } from '../../evidence/verifier.ts';
import { checkpointOf, lastCheckpoint, originOf } from '../../jobs/checkpoints.ts';
import type { Context } from '../../jobs/context.ts';
import { isTerminal } from '../../lifecycle/states.ts';
import type { AuditEvent } from '../../store/events.ts';
import { hashesAt, TILE, TreeReader } from '../../store/log.ts';
import type { Db } from '../../store/store.ts';
import { publicKeysOf } from '../keys.ts';
import { entriesOf, type StoredEvent } from './entries.ts';
import { earlierCheckpoints, type LogVerification, verdictOn } from './verdict.ts';
import { TermsChecker } from './verify-terms.ts';

/** Checks the events against the tree, the tree against its checkpoints, and each job's record against its events. */
export function verifyStore(context: Context, tenant: string, since: string | undefined): Promise<LogVerification> {
  return verdictOn(async () => {
    const given = earlierCheckpoints(since, await publicKeysOf(context));
    return context.store.snapshot(async (db) => {
      const last = await lastCheckpoint(context, db, tenant);
      const checker = new LogChecker(last ? [last, ...given] : given);
      const records = new RecordChecker(db, tenant);
      for await (const entries of entriesOf(db, tenant, (event) => records.see(event))) {
        for (const entry of entries) checker.add(entry);
        await records.compareSome();
      }
      await checkTiles(db, tenant);
      checker.end({ ...(await new TreeReader(db, tenant).head()), origin: originOf(context, tenant) });
      await records.compareRest();
      const { note } = await checkpointOf(context, db, tenant);
      return { events: checker.events, expired: checker.expired, checkpoint: note };
    });
  });
}

/** Proofs are read from the upper levels, which the root alone does not vouch for. */
async function checkTiles(db: Db, tenant: string): Promise<void> {
  let expected: Buffer | undefined;
  for (let level = 0; expected?.length !== 0; level++) {
    const [found, roots]: [Buffer[], Buffer[]] = [[], []];
    for await (const hashes of hashesAt(db, tenant, level)) {
      if (expected) found.push(...hashes);
      if (hashes.length === TILE) roots.push(rootOf(hashes));
    }
    if (expected?.equals(Buffer.concat(found)) === false) throw new NotVerified('The Merkle tree was changed.');
    expected = Buffer.concat(roots);
  }
}

const PAGE = 500;

/** Compares each job with its last transition. A fault is held back, since a dropped event explains it better. */
class RecordChecker {
  readonly #db: Db;
  readonly #open = new Map<string, AuditEvent>();
  readonly #ended: AuditEvent[] = [];
  readonly #terms: TermsChecker;
  #fault: string | undefined;

  constructor(db: Db, tenant: string) {
    this.#db = db;
    this.#terms = new TermsChecker(db, tenant);
  }

  see({ jobId, position, body }: StoredEvent): void {
    const event: AuditEvent = JSON.parse(body);
    if (jobId !== (event.jobId ?? '')) throw new NotVerified(`Event ${position} was moved to another job.`);
    this.#terms.see(event);
    if (event.to === null) return;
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
    const rows = await this.#db
      .selectFrom('jobs')
      .leftJoin('signatures', 'signatures.jobId', 'jobs.id')
      .select(['id', 'jobs.tenant', 'state', 'jobs.keyDigest', 'inputSha256', 'resultSha256', 'keyId', 'signature'])
      .select('finishedAt')
      .where('id', 'in', ids)
      .execute();
    const jobs = new Map(rows.map((job) => [job.id as string | null, job]));
    for (const { jobId, tenant, to, time, documentId, inputSha256, outputSha256, keyId } of events) {
      const job = jobs.get(jobId);
      const anchor = to && isTerminal(to) ? Date.parse(time) : null;
      const logged = [tenant, to, anchor, documentId, inputSha256, outputSha256, keyId, keyId !== null];
      const recorded = job && [
        job.tenant,
        job.state,
        job.finishedAt,
        job.keyDigest,
        job.inputSha256,
        job.resultSha256,
        job.keyId,
        job.signature !== null,
      ];
      if (`${logged}` !== `${recorded}`) this.#fault ??= `${jobId}`;
    }
  }
}
