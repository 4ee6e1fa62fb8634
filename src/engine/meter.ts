import type { AuditEvent } from '../adapters/database/events.ts';
import {
  type CounterIncrement,
  type HistogramName,
  MEASURING,
  type MeasureRow,
  putMeasures,
} from '../adapters/database/measures.ts';
import type { Committed, Store } from '../adapters/database/store.ts';
import { isTerminal } from '../core/states.ts';

/** Upper bounds, in seconds. */
export const BUCKETS: Record<HistogramName, number[]> = {
  commit_time: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10],
  batch_time: [1, 5, 15, 60, 300, 900, 3600, 14_400, 86_400],
};

export function observation(tenant: string, name: HistogramName, milliseconds: number): MeasureRow[] {
  const bound = BUCKETS[name].find((seconds) => milliseconds <= 1000 * seconds) ?? '+Inf';
  return [
    { tenant, name, label: String(bound), value: 1 },
    { tenant, name, label: 'sum', value: Math.round(1000 * Math.max(milliseconds, 0)) },
  ];
}

/** Counts what this process commits. The sums reach the database now and then, so no job pays a statement for them. */
export class Meter {
  readonly #store: Store;
  readonly #pendingSteps = new Map<string, MeasureRow>();

  constructor(store: Store) {
    this.#store = store;
    store.watch((committed) => this.#take(committed));
  }

  count(...[tenant, name, label]: CounterIncrement): void {
    this.add([{ tenant, name, label, value: 1 }]);
  }

  add(rows: MeasureRow[]): void {
    for (const row of rows) {
      const key = `${row.tenant} ${row.name} ${row.label}`;
      this.#pendingSteps.set(key, { ...row, value: row.value + (this.#pendingSteps.get(key)?.value ?? 0) });
    }
  }

  /** What cannot be written is kept for the next time. */
  async flush(): Promise<void> {
    const rows = [...this.#pendingSteps.values()];
    this.#pendingSteps.clear();
    if (rows.length > 0)
      await this.#store.write(({ db }) => putMeasures(db, 'add', rows), MEASURING).catch(() => this.add(rows));
  }

  #take({ events, moved, counted, took }: Committed): void {
    if (events.length > 0) this.add(observation('', 'commit_time', took));
    for (const occurrence of counted) this.count(...occurrence);
    for (const { tenant, state } of moved) if (isTerminal(state)) this.count(tenant, 'outcomes', state);
    for (const { body } of events) {
      if (body.includes('"errorClass":null')) continue;
      const { tenant, to, errorClass }: AuditEvent = JSON.parse(body);
      if (to === 'accepted') this.count(tenant, 'retries', `${errorClass}`);
      if (to === 'rejected') this.count(tenant, 'rejections', `${errorClass}`);
    }
  }
}
