import { dirname, resolve } from 'node:path';
import { statIfThere } from '../../adapters/system/files.ts';
import { UsageError } from '../../core/errors.ts';
import { isList, type ListRow } from '../files/list.ts';
import { findSources, type SealInput, type Search, type Source } from '../files/sources.ts';
import { Arrivals } from './arrivals.ts';
import { cpuTime, Rota, readStamp } from './rota.ts';
import { type Listing, NOTHING, type Sealer } from './sealer.ts';

/** The next listing waits for this many times the last one's cost, whether or not a folder says that it has changed. */
const PATIENCE = { idle: 300, changed: 4 };
const A_BATCH = 1000;

/** Ends a batch that has read a file which is no longer whole. Its other files are still due, and make the next one. */
class Overwritten extends Error {}

/**
 * Follows folders and lists by asking, since a network mount sends no events. Each folder's own stamp tells of a new
 * file soon. Whatever that misses, a listing from time to time finds.
 */
export class FileWatch {
  /** Raised whenever a list or the password file has changed, and come to rest. */
  revision = 0;
  readonly #sealer: Sealer;
  readonly #inputs: readonly SealInput[];
  readonly #search: Search;
  readonly #arrivals: Arrivals;
  /** The lists and the password file. */
  readonly #rules: string[];
  #rulesSeen = { stamp: '', since: 0 };
  #rulesRead: string | undefined;
  #listing = NOTHING;
  #lastListing = { at: 0, cpu: 0, time: 0 };
  /** Each one's stamp, by its absolute path. */
  readonly #folders = new Map<string, string>();
  readonly #rota = new Rota(this.#folders);
  readonly #changedFolders = new Set<string>();
  /** The inputs that are named as folders. One that is away keeps no other waiting. */
  readonly #roots: Set<SealInput>;
  #away: SealInput[] = [];

  constructor(sealer: Sealer, inputs: readonly SealInput[], search: Search) {
    const names = inputs.filter((input) => typeof input === 'string');
    this.#sealer = sealer;
    this.#inputs = inputs;
    this.#search = search;
    this.#arrivals = new Arrivals(sealer.context.settings, sealer.skip);
    this.#roots = new Set(names.filter((name) => statIfThere(name)?.isDirectory()));
    this.#rules = names
      .filter((name) => isList(name) && !this.#roots.has(name))
      .concat(sealer.options.passwordFile ?? []);
  }

  /** Nothing while a list or the password file is being saved, or cannot be read. */
  get senderRows(): ListRow[] | undefined {
    return this.#rulesRead === this.#stampRules() ? this.#listing.senderRows : undefined;
  }

  /** Refuses inputs that are wrong from the start. */
  async start(): Promise<void> {
    this.#rulesSeen = { stamp: this.#stampRules(), since: this.#now() };
    await this.#list();
  }

  /** Seals what has arrived. */
  async turn(): Promise<void> {
    const { context, signal } = this.#sealer;
    const { watchInterval, watchSettleTime } = context.settings;
    const stamp = this.#stampRules();
    if (stamp !== this.#rulesSeen.stamp) this.#rulesSeen = { stamp, since: this.#now() };
    // Half of a list may be a list too, with a row that lacks its id.
    if (this.#now() - this.#rulesSeen.since < watchSettleTime) return;

    this.#rota.turn(watchInterval, (folder, known) => {
      const current = readStamp(folder);
      if (current !== known) this.#changedFolders.add(folder);
      this.#folders.set(folder, current);
    });
    if (stamp !== this.#rulesRead) {
      await this.#list();
      this.#rulesRead = stamp;
      this.#arrivals.retryFailed();
      this.revision++;
    } else if (this.#isListingDue()) await this.#list();
    this.#arrivals.patrol(this.#now());

    while (!signal.aborted && this.senderRows) {
      const ready = this.#arrivals.findReady(this.#now(), A_BATCH);
      if (ready.length > 0) await this.#seal(ready);
      if (ready.length < A_BATCH) return;
    }
  }

  #isListingDue(): boolean {
    const { at, cpu, time } = this.#lastListing;
    const soonest = PATIENCE.changed * time;
    return this.#now() - at >= (this.#changedFolders.size > 0 ? soonest : Math.max(soonest, PATIENCE.idle * cpu));
  }

  async #list(): Promise<void> {
    const [cpu, time] = [cpuTime(), performance.now()];
    const away = [...this.#roots].filter((root) => !statIfThere(String(root)));
    for (const root of away.filter((root) => !this.#away.includes(root)))
      this.#sealer.options.onNotice?.(`The folder ${root} is not there. Waiting for it.`);
    this.#away = away;

    const folders = new Set(
      [...this.#roots]
        .map(String)
        .concat(this.#rules.map(dirname))
        .map((path) => resolve(path)),
    );
    const onFolder = (folder: string) => void folders.add(resolve(folder));
    const inputs = this.#inputs.filter((input) => !away.includes(input));
    const found = await findSources(inputs, { ...this.#search, onFolder });
    for (const { path } of found.sources) folders.add(dirname(path));
    for (const folder of this.#folders.keys()) if (!folders.has(folder)) this.#folders.delete(folder);
    // A new one may have changed since it was listed, so it starts with a stamp that it cannot have.
    for (const folder of folders) if (!this.#folders.has(folder)) this.#folders.set(folder, 'new');

    this.#listing = found;
    this.#arrivals.list(found, this.#changedFolders, this.#now());
    this.#changedFolders.clear();
    this.#lastListing = { at: this.#now(), cpu: cpuTime() - cpu, time: performance.now() - time };
  }

  async #seal(sources: Source[]): Promise<void> {
    const sealer = this.#sealer;
    const onRead = (source: Source) => {
      if (!this.#arrivals.isUnchanged(source)) throw new Overwritten();
    };
    try {
      const failures = await sealer.seal(this.#listing, sources, { onRead });
      for (const source of sources) this.#arrivals.settle(source, failures.get(source), this.#now());
    } catch (error) {
      if (error instanceof Overwritten) return;
      if (!(error instanceof UsageError)) throw error;
      // If a batch of nothing is refused too, the mistake is not about these files.
      await sealer.seal(NOTHING, []);
      const groups = byRows(sources);
      if (groups.length > 1) for (const group of groups) await this.#seal(group);
      else {
        for (const source of sources) {
          sealer.skip({ file: source.file, reason: error.message });
          this.#arrivals.settle(source, ['validation_failed'], this.#now());
        }
      }
    }
  }

  #stampRules(): string {
    return this.#rules.map(readStamp).join(' ');
  }

  #now(): number {
    return this.#sealer.context.clock.now();
  }
}

/** A mistake in one row of a list keeps no other row's files waiting. */
function byRows(sources: Listing['sources']): Source[][] {
  const groups = new Map<string, Source[]>();
  for (const source of sources) {
    const key = source.rows.map(({ where }) => where).join() || source.path;
    groups.set(key, [...(groups.get(key) ?? []), source]);
  }
  return [...groups.values()];
}
