import { v7 as uuid } from 'uuid';
import type { Clock } from '../lifecycle/clock.ts';
import { JobError } from '../lifecycle/errors.ts';
import { renewLeases } from '../store/attempts.ts';
import type { Author } from '../store/events.ts';
import type { Store } from '../store/store.ts';
import { announceWorker, findWorker } from '../store/workers.ts';
import { isProvablyDead, processSpace } from '../system/liveness.ts';
import { repeat } from './duty.ts';

/** Leases are renewed, and other workers' are checked, this many times in a lease's length. */
export const BEATS_A_LEASE = 5;

export function fencedOut(): JobError {
  return new JobError('lease_lost', 'The job was taken over or ended elsewhere while this worker held it.');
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
  readonly leases = new Map<string, Lease>();
  /** The deliveries that it is sending. */
  readonly sends = new Set<string>();
  /** While true, nothing is admitted. */
  quarantined = false;
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #lease: number;

  constructor(store: Store, clock: Clock, lease: number) {
    this.#store = store;
    this.#clock = clock;
    this.#lease = lease;
  }

  author(): Author {
    return { actor: `worker:${this.id}`, now: this.#clock.now() };
  }

  /** Keeps the heartbeat going for as long as `work` runs. */
  async whileBeating<T>(work: () => Promise<T>): Promise<T> {
    await this.#beat();
    const stop = repeat(this.#clock, this.#lease / BEATS_A_LEASE, () => this.#beat());
    try {
      return await work();
    } finally {
      await stop();
    }
  }

  async sees(otherId: string): Promise<boolean> {
    const other = await this.#store.read((db) => findWorker(db, otherId));
    return other !== undefined && other.aliveUntil > this.#clock.now() && !isProvablyDead(other, this.processSpace);
  }

  async #beat(): Promise<void> {
    const held = [...this.leases].filter(([, { granted }]) => granted).map(([id]) => id);
    const standing = await this.#store.write(async (tx) => {
      const now = this.#clock.now();
      const aliveUntil = now + this.#lease;
      const self = { id: this.id, pid: process.pid, processSpace: this.processSpace, startedAt: now };
      await announceWorker(tx, { ...self, aliveUntil, wantedDiskBytes: 0, wantedSince: null });
      return new Set(await renewLeases(tx, held, aliveUntil));
    });
    for (const id of held) if (!standing.has(id)) this.leases.get(id)?.controller.abort(fencedOut());
  }
}
