import type { Job } from '../adapters/database/schema.ts';
import { DRILL_TENANT } from '../adapters/database/scope.ts';
import type { State } from '../core/states.ts';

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
