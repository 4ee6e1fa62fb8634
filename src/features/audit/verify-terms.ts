import { isDeepStrictEqual } from 'node:util';
import type { AuditEvent } from '../../adapters/database/events.ts';
import type { Db } from '../../adapters/database/store.ts';
import { NotVerified } from '../../core/evidence/verifier.ts';
import { bitOf } from '../../engine/queries/jobs.ts';
import { periodsOf, referenceTo } from '../retention/policies.ts';
import { listHolds, listLayers, listPolicies } from '../retention/queries.ts';

/** Compares the rows that decide what is deleted, and when, with what the events say they are. */
export class TermsChecker {
  readonly #db: Db;
  readonly #tenant: string;
  readonly #policies = new Map<string, string | null>();
  readonly #holds = new Map<string, string>();
  readonly #layers = new Set<string>();
  #jobs = 0;

  constructor(db: Db, tenant: string) {
    this.#db = db;
    this.#tenant = tenant;
  }

  see({ action, subject = '', reasonCode, jobId, from, to }: AuditEvent): void {
    if (from === null && to !== null) this.#jobs++;
    if (action === 'policy_added') this.#policies.set(subject, reasonCode);
    if (action === 'hold_placed') this.#holds.set(subject, jobId ?? '');
    if (action === 'hold_released') this.#holds.delete(subject);
    if (action === 'layer_added') this.#layers.add(subject);
    if (action === 'layer_removed') this.#layers.delete(subject);
  }

  async compare(): Promise<void> {
    const [db, tenant] = [this.#db, this.#tenant];
    const { jobs } = await db
      .selectFrom('jobs')
      .select(({ fn }) => fn.countAll().as('jobs'))
      .where('tenant', '=', tenant)
      .where('deleted', '<', bitOf('events'))
      .executeTakeFirstOrThrow();
    const pairs = {
      jobs: [this.#jobs, Number(jobs)],
      'retention policies': [
        this.#policies,
        new Map((await listPolicies(db, tenant)).map((policy) => [referenceTo(policy), periodsOf(policy)])),
      ],
      'legal holds': [this.#holds, new Map((await listHolds(db, tenant)).map(({ id, jobId }) => [id, jobId]))],
      'outside layers': [this.#layers, new Set((await listLayers(db, tenant)).map(({ name }) => name))],
    };
    for (const [what, [logged, recorded]] of Object.entries(pairs))
      if (!isDeepStrictEqual(logged, recorded))
        throw new NotVerified(`The ${what} on record are not those that the events tell of.`);
  }
}
