import { getFact, setFact } from '../../adapters/database/facts.ts';
import { RowChanges } from '../../adapters/database/row-changes.ts';
import type { EventRow, WorkerRow } from '../../adapters/database/schema.ts';
import { insert } from '../../adapters/database/statements.ts';
import type { Db, Store } from '../../adapters/database/store.ts';
import { type JournalKeeper, type OpenEntry, RunAgain } from '../../adapters/database/transaction.ts';
import { type Clock, sleep, systemClock } from '../../core/clock.ts';
import { inBatches } from '../../core/coalesce.ts';
import { random } from '../../core/encryption.ts';
import type { Entry } from './entries.ts';
import { EMPTY_JOURNAL, type Journal } from './journal.ts';
import { dequeue, findHeadAndOldPeer, listQueue } from './queries.ts';

const ENTRIES_A_FILE = 1000;
/** How long a flush that is not urgent may follow the one before it, in milliseconds. */
const PATIENCE = 250;

interface KeeperOptions {
  /** Whether entries may wait in the queue. Default: where transactions can overlap. */
  mayQueue?: boolean;
  /** This process's row, which a restored attempt refers to. */
  worker?(): WorkerRow | undefined;
  /** What a patient flush waits by. */
  timer?: Clock;
}

/**
 * Puts transactions in the journal, while a backup exists to replay them on.
 *
 * Where transactions overlap, none may wait for the journal's storage under its locks. So each commits its entry to a
 * queue in the database, which fixes their order, and any process then moves the queue into a file. Whoever is about to
 * acknowledge or release something waits for that.
 *
 * In SQLite the file is written before the commit. So it is while a process of format version 1 runs, which would
 * release what it finds committed, and knows of no queue.
 */
export class Keeper implements JournalKeeper {
  needsSolitude = false;
  fault: unknown;
  readonly #store: Store;
  readonly #journal: Journal;
  readonly #clock: Clock;
  readonly #options: KeeperOptions;
  readonly #mayQueue: boolean;
  /** As the last transaction found it. */
  #isKept: boolean | undefined;
  #flushedAt = -Infinity;
  #hasQueued = false;
  #company: { stop: AbortController; flushed: Promise<void> } | undefined;

  constructor(store: Store, journal: Journal, clock: Clock, options: KeeperOptions = {}) {
    this.#store = store;
    this.#journal = journal;
    this.#clock = clock;
    this.#options = options;
    this.#mayQueue = options.mayQueue ?? store.kind === 'postgres';
  }

  /** A transaction that is not alone goes by what the last one found, and is run again if that was out of date. */
  async begin(db: Db, isAlone: boolean): Promise<OpenEntry> {
    const ready = this.#survey(db);
    ready.catch(() => {});
    if (isAlone || this.#isKept === undefined) await ready;
    const [changes, isTracked] = [new RowChanges(), this.#isKept];

    const end = async (events: EventRow[], isWanted: boolean): Promise<boolean> => {
      if (!isWanted && events.length === 0) return false;
      const found = await ready;
      if (!isAlone && found.head !== undefined && (!isTracked || found.hasOldPeer)) throw new RunAgain();
      // Only a transaction that is alone begins or ends the journal.
      const head = isAlone ? await getFact(db, 'journalHead') : found.head;
      this.#isKept = head !== undefined;
      if (head === undefined) return false;
      const queues = this.#mayQueue && !found.hasOldPeer;
      if (events.length + changes.size === 0 && head !== EMPTY_JOURNAL) return this.#mayQueue;
      const entry = this.#entryOf(events, changes);
      if (!queues) await this.#writeQueue(db, head, JSON.stringify(entry));
      else {
        const place = { id: `${this.#clock.now()}.${random(8).toString('hex')}`, after: head };
        await insert(db, 'journalQueue', [{ ...place, body: JSON.stringify({ ...place, ...entry }) }]);
      }
      this.#hasQueued ||= queues;
      return queues;
    };
    return { db: isTracked ? changes.track(db) : db, ready, end };
  }

  async flush(isUrgent: boolean): Promise<void> {
    if (!this.#mayQueue) return;
    if (isUrgent) {
      // Those who were waiting for company go along.
      this.#company?.stop.abort();
      return this.#flush();
    }
    if (!this.#isKept) return;
    this.#company ??= this.#waitForCompany();
    return this.#company.flushed;
  }

  #waitForCompany() {
    const stop = new AbortController();
    const pause = Math.max(this.#flushedAt + PATIENCE - performance.now(), 0);
    const flushed = sleep(this.#options.timer ?? systemClock, pause, stop.signal).then(() => {
      this.#company = undefined;
      return this.#flush();
    });
    return { stop, flushed };
  }

  /** Its shared hold of the write lock keeps out a process of format version 1, which moves the head too. */
  readonly #flush = inBatches<void>(async () => {
    const store = this.#store;
    const hasQueued = this.#hasQueued;
    [this.#flushedAt, this.#hasQueued] = [performance.now(), false];
    try {
      if (hasQueued || (await store.read((db) => listQueue(db, 1))).length > 0)
        await store.transactAside((db) => this.#writeQueue(db), ['journal']);
      this.fault = undefined;
    } catch (error) {
      this.fault = error;
      throw error;
    }
  });

  async #survey(db: Db) {
    const found = await findHeadAndOldPeer(db, this.#clock.now());
    this.#isKept = found.head !== null;
    this.needsSolitude = this.#isKept && found.peer !== null;
    return { head: found.head ?? undefined, hasOldPeer: found.peer !== null };
  }

  #entryOf(events: EventRow[], changes: RowChanges): Entry {
    const rows = changes.list('rows');
    const worker = rows.attempts && this.#options.worker?.();
    return { events, rows: worker ? { ...rows, workers: [{ ...worker }] } : rows, removed: changes.list('removed') };
  }

  /** Moves the queue into files, and then `last`. */
  async #writeQueue(db: Db, given?: string, last?: string): Promise<void> {
    const readQueue = async () => (this.#mayQueue ? listQueue(db, ENTRIES_A_FILE) : []);
    let [head, queued] = await Promise.all([given ?? getFact(db, 'journalHead'), readQueue()]);
    for (;;) {
      const isEnd = queued.length < ENTRIES_A_FILE;
      const bodies = queued.map(({ body }) => body).concat(isEnd && last ? last : []);
      if (head !== undefined && bodies.length > 0) {
        const afters = queued.map(({ after }) => after);
        // A file is pruned by its time, so that is never before an entry's, whose clock may be a little ahead of ours.
        const time = Math.max(this.#clock.now(), ...queued.map(({ id }) => Number.parseInt(id, 10)));
        head = await this.#journal.append(head, bodies, afters, time);
        await setFact(db, 'journalHead', head);
      }
      if (queued.length > 0) await dequeue(db, queued);
      if (isEnd) return;
      queued = await readQueue();
    }
  }
}
