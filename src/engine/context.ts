import type { Author } from '../adapters/database/events.ts';
import type { Job } from '../adapters/database/schema.ts';
import type { Db, Store, Transaction } from '../adapters/database/store.ts';
import type { Keyring } from '../adapters/keys/keyring.ts';
import type { NamedSecrets } from '../adapters/secrets/named.ts';
import type { Signers } from '../adapters/signers/signers.ts';
import type { Pool } from '../adapters/threads/pool.ts';
import type { Vault } from '../adapters/vault/vault.ts';
import type { WorkRoot } from '../adapters/workspace/root.ts';
import type { Clock } from '../core/clock.ts';
import type { Settings } from '../core/settings/settings.ts';
import type { JobKind } from './kind.ts';
import type { Meter } from './meter.ts';
import type { Semaphore } from './semaphore.ts';
import type { Worker } from './worker.ts';

/** What the engine asks of the features. `app/open.ts` supplies them. */
export interface Hooks {
  /** Gives a retention policy as `name@version`. Throws a `JobError` if there is none of that name. */
  choosePolicy(context: Context, tenant: string, name?: string): Promise<string>;
  /** When a finished job's signed PDFs are to be deleted, if ever. */
  findArtifactsDue(db: Db, job: Job): Promise<number | null>;
  /** What is sent once a job is purged, and whether its outcome waits for that. */
  planDeliveries(context: Context, job: Job): { isAwaited: boolean; save(tx: Transaction, purged: Job): Promise<Job> };
  /** Called when a job gets subjects. */
  extendHolds(
    context: Context,
    tx: Transaction,
    job: Job,
    subjects: { digest: string }[],
    author: Author,
  ): Promise<void>;
  /** Called in the commit of a job that supersedes another. */
  supersede(context: Context, tx: Transaction, correction: Job): Promise<void>;
}

/** The parts of one open installation. A feature that has a part of its own adds it to this interface. */
export interface Context {
  data: string;
  settings: Settings;
  clock: Clock;
  store: Store;
  keyring: Keyring;
  signers: Signers;
  /** The certificates of `trustFile`, in DER. */
  trust: Buffer[];
  secrets: NamedSecrets;
  vault: Vault;
  kinds: Record<Job['kind'], JobKind>;
  hooks: Hooks;
  pool: Pool;
  root: WorkRoot;
  worker: Worker;
  meter: Meter;
  /** This process's memory budget. */
  memory: Semaphore;
  /** Lets one job at a time ask for disk space, so that none overtakes another. */
  diskLine: Semaphore;
}
