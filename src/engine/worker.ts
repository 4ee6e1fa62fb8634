import { hostname } from 'node:os';
import { v7 as uuid } from 'uuid';
import type { SnapshotRow } from '../adapters/database/audit-schema.ts';
import type { Author } from '../adapters/database/events.ts';
import type { Job, WorkerRow } from '../adapters/database/schema.ts';
import { DRILL_TENANT, JOB_SCHEMA_VERSION } from '../adapters/database/scope.ts';
import { select } from '../adapters/database/statements.ts';
import type { Db, Store, Transaction } from '../adapters/database/store.ts';
import { isProvablyDead, processSpace } from '../adapters/system/liveness.ts';
import { VERSION } from '../adapters/system/version.ts';
import type { Clock } from '../core/clock.ts';
import { isOutage, JobError } from '../core/errors.ts';
import { repeat } from '../core/loop.ts';
import type { Settings } from '../core/settings/settings.ts';
import type { State } from '../core/states.ts';
import { HEARTBEATS_PER_LEASE } from './periodic.ts';
import { renewLeases } from './queries/attempts.ts';
import { announceWorker, liveWorkers } from './queries/workers.ts';

export function leaseLostError(): JobError {
  return new JobError('lease_lost', 'The job was taken over or ended elsewhere while this worker held it.');
}

export const SIGNING_OFF =
  'Signing is off: this installation was restored without its journal, and may have forgotten signatures. See "chancery override signing".';

/** Something that keeps a process from working. The reason names no person and no path. */
export interface Fault {
  reason: string;
  since: number;
}

interface Lease {
  controller: AbortController;
  /** False until the claim has been committed. */
  granted: boolean;
}

/** This process as the store knows it, and the leases that it holds. */
export class Worker {
  readonly id = uuid();
  readonly processSpace = processSpace();
  readonly hostId: string;
  readonly leases = new Map<string, Lease>();
  /** The deliveries that it is sending. */
  readonly sends = new Set<string>();
  readonly repairs = new Repairs();
  /** While true, nothing is admitted. */
  quarantined = false;
  /** The same, after a restore that may have forgotten signatures. It is true until the store has said otherwise. */
  isSigningOff = true;
  /** As its last check found them. Its heartbeat tells the others. */
  faults: Fault[] = [];
  readonly unsavedSnapshots = new Map<string, SnapshotRow>();
  /** Hears of a background task that failed. The service logs it. */
  onError: (during: string, error: unknown) => void = () => {};
  registration: Pick<WorkerRow, 'role' | 'diskBudget' | 'setup'> = { role: 'command', diskBudget: null, setup: null };
  /** As it last announced itself. */
  row: WorkerRow | undefined;
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #settings: Settings;
  #aliveUntil = 0;

  constructor(store: Store, clock: Clock, settings: Settings, hostId: string) {
    this.#store = store;
    this.#clock = clock;
    this.#settings = settings;
    this.hostId = hostId;
  }

  author(): Author {
    return { actor: `worker:${this.id}`, now: this.#clock.now() };
  }

  /** Keeps the heartbeat going for as long as `work` runs. */
  async withHeartbeat<T>(work: () => Promise<T>): Promise<T> {
    await this.#beat().catch((error) => {
      // A process of the service is on record since it registered, and waits an outage out.
      if (this.registration.role === 'command' || !isOutage(error)) throw error;
    });
    const heartbeat = repeat(this.#clock, this.#settings.lease / HEARTBEATS_PER_LEASE, () => this.#beat());
    try {
      return await work();
    } finally {
      await heartbeat.stop();
    }
  }

  /** Gives what `read` found while the others took this process for alive, from before it asked until now. */
  async whileAlive<T>(read: () => Promise<T>): Promise<T> {
    for (;;) {
      const until = this.#aliveUntil;
      const found = await read();
      if (this.#clock.now() < until) return found;
      await this.#beat();
    }
  }

  async isAlive(otherId: string, within?: Db): Promise<boolean> {
    const find = (db: Db) => select(db, 'workers', { id: otherId });
    const [other] = await (within ? find(within) : this.#store.read(find));
    return other !== undefined && this.believesAlive(other);
  }

  believesAlive(other: WorkerRow): boolean {
    return other.aliveUntil > this.#clock.now() && !isProvablyDead(other, this.processSpace);
  }

  /** The live processes, this one among them once it has beaten. */
  async peers(db: Db): Promise<WorkerRow[]> {
    return (await liveWorkers(db, this.#clock.now())).filter((other) => this.believesAlive(other));
  }

  /** Puts this process on record as alive for `lease`. With none, it has stopped. */
  async announce(tx: Transaction, lease = this.#settings.lease): Promise<number> {
    const now = this.#clock.now();
    this.row = {
      id: this.id,
      pid: process.pid,
      processSpace: this.processSpace,
      hostId: this.hostId,
      hostname: hostname(),
      version: VERSION,
      schemaVersion: JOB_SCHEMA_VERSION,
      queuesJournal: 1,
      memoryBudget: this.#settings.memoryBudget,
      ...this.registration,
      quarantined: this.quarantined ? 1 : 0,
      faults: this.faults.length > 0 ? JSON.stringify(this.faults) : null,
      startedAt: now,
      beatAt: now,
      aliveUntil: now + lease,
      wantedDiskBytes: 0,
      wantedSince: null,
    };
    await announceWorker(tx, this.row);
    return now + lease;
  }

  /** Puts on record that this process has stopped in good order. */
  async leave(): Promise<void> {
    await this.#store.write((tx) => this.announce(tx, 0), { locks: [this.id], journal: 'never' });
  }

  async #beat(): Promise<void> {
    const held = [...this.leases].filter(([, { granted }]) => granted).map(([id]) => id);
    const abort = (id: string, why: unknown) => this.leases.get(id)?.controller.abort(why);
    // Plaintext is not held under a lease that has run out, whether the store refuses or is silent.
    const letGo = () => {
      for (const [id, { granted }] of this.leases) if (granted) abort(id, leaseLostError());
    };
    const cancel = this.#clock.after(this.#settings.lease, letGo, { background: true });
    try {
      const { aliveUntil, standing } = await this.#store.write(
        async (tx) => {
          const aliveUntil = await this.announce(tx);
          return { aliveUntil, standing: new Set(await renewLeases(tx, held, aliveUntil)) };
        },
        { locks: [this.id], journal: 'never' },
      );
      this.#aliveUntil = aliveUntil;
      for (const id of held) if (!standing.has(id)) abort(id, leaseLostError());
    } catch (error) {
      if (this.#aliveUntil <= this.#clock.now()) letGo();
      throw error;
    } finally {
      cancel();
    }
  }
}

/** A worker runs for months, and nobody asks it. */
const MOST_JOBS = 100_000;

/** What this process has set about repairing, kept until `chancery reconcile` reports it. */
export class Repairs {
  #found = new Map<string, State>();
  #strays = 0;

  /** Takes the job as it was found. */
  note({ id, tenant, state }: Job): void {
    if (tenant !== DRILL_TENANT && !this.#found.has(id) && this.#found.size < MOST_JOBS) this.#found.set(id, state);
  }

  noteStray(): void {
    this.#strays++;
  }

  take(): { found: Map<string, State>; strays: number } {
    const taken = { found: this.#found, strays: this.#strays };
    [this.#found, this.#strays] = [new Map(), 0];
    return taken;
  }
}
