import { dirname, resolve } from 'node:path';
import { canonicalPath } from '../../adapters/system/files.ts';
import { findOpenForWriting } from '../../adapters/system/writers.ts';
import { type ErrorClass, kindOf } from '../../core/errors.ts';
import type { Settings } from '../../core/settings/settings.ts';
import type { Source, Sources } from '../files/sources.ts';
import { type Skipped, typeOf } from '../files/types.ts';
import { Rota, readStamp } from './rota.ts';
import { type Ending, readEnding } from './whole.ts';

interface Entry {
  /** A file to seal, or one to tell of. */
  found: Source | Skipped;
  stamp: string;
  /** Since when it has had that stamp. It is our own clock, as a file server's may differ. */
  since: number;
  listedAt: number;
  ending?: Ending | undefined;
  failures?: ErrorClass[] | undefined;
}

/** A doubtful file must be still for this many times `watchSettleTime`. */
const DOUBT = 6;
/** What WinSCP, browsers, rsync and others call a file until it is whole. */
const TEMPORARY = /\.(filepart|part|partial|tmp|temp|crdownload|upload(ing)?)$|(^|\/)\.[^/]+$/i;
/** These come of the machine, and may pass with no change to the file. */
const mayPass = (failure: ErrorClass) => kindOf(failure) === 'transient' || failure === 'export_failed';

const keyOf = (found: Entry['found']) =>
  'reason' in found
    ? found.reason
    : [...found.rows, ...[...found.memberRows.values()].flat()]
        .flatMap(({ id }) => id ?? [])
        .concat([...found.memberRows.keys()])
        .join('\n');

/** Knows which of the files that are there have been dealt with, and which have come to rest since. */
export class Arrivals {
  readonly #settings: Settings;
  readonly #onSkip: (skipped: Skipped) => void;
  /** By absolute path. */
  readonly #entries = new Map<string, Entry>();
  /** Those that are looked at every time. */
  readonly #arriving = new Map<string, Entry>();
  readonly #failed = new Map<string, Entry>();
  readonly #rota = new Rota(this.#entries);
  #listedAt = 0;

  constructor(settings: Settings, onSkip: (skipped: Skipped) => void) {
    this.#settings = settings;
    this.#onSkip = onSkip;
  }

  /** What has gone is remembered for a while, since a mount that comes back has nothing new. */
  list({ sources, skipped }: Sources, changedFolders: Set<string>, now: number): void {
    this.#listedAt = now;
    for (const found of [...sources, ...skipped]) {
      const path = 'path' in found ? found.path : resolve(found.file);
      const known = this.#entries.get(path);
      if (!known || keyOf(known.found) !== keyOf(found)) {
        const entry = { found, stamp: readStamp(path), since: now, listedAt: now };
        this.#entries.set(path, entry);
        this.#arriving.set(path, entry);
        this.#failed.delete(path);
        continue;
      }
      Object.assign(known, { found, listedAt: now });
      if (changedFolders.size > 0 && changedFolders.has(dirname(path))) this.#look(path, known, now);
    }
    for (const [path, { listedAt }] of this.#entries) {
      const isGone = listedAt !== now;
      const isForgotten = now - listedAt > this.#settings.watchStallTime;
      if (isGone && (isForgotten || this.#arriving.has(path) || this.#failed.has(path)))
        for (const entries of [this.#entries, this.#arriving, this.#failed]) entries.delete(path);
    }
  }

  /** Notices files that were written over, which changes no folder. */
  patrol(now: number): void {
    this.#rota.turn(this.#settings.watchInterval, (path, entry) => {
      if (entry.listedAt === this.#listedAt) this.#look(path, entry, now);
    });
    this.#retry(({ failures, since }) => now - since > this.#settings.watchStallTime && !!failures?.some(mayPass));
  }

  /** For when a list or a password has changed, which mends no program. */
  retryFailed(): void {
    this.#retry(({ failures }) => !!failures?.some((failure) => failure !== 'exec_failed'));
  }

  /** Up to `most` files that are whole and at rest. They stay due until `settle` is told of them. */
  findReady(now: number, most: number): Source[] {
    const ready = new Map<Source, string>();
    for (const [path, entry] of this.#arriving) {
      if (ready.size === most) break;
      const isThere = this.#look(path, entry, now);
      const source = now - entry.since >= this.#settings.watchSettleTime && this.#judge(path, entry, isThere, now);
      if (source) ready.set(source, canonicalPath(path));
    }
    const open = ready.size > 0 ? findOpenForWriting(new Set(ready.values())) : new Set();
    for (const [source, place] of ready) {
      const entry = this.#arriving.get(source.path);
      if (!entry || !open.has(place)) continue;
      ready.delete(source);
      entry.since = now;
    }
    return [...ready.keys()];
  }

  /** Whether a file is still the one that was found ready. */
  isUnchanged({ path }: Source): boolean {
    return readStamp(path) === this.#entries.get(path)?.stamp;
  }

  settle({ path }: Source, failures: ErrorClass[] | undefined, now: number): void {
    const entry = this.#entries.get(path);
    this.#arriving.delete(path);
    if (entry && failures) this.#failed.set(path, Object.assign(entry, { failures, since: now }));
  }

  /** Gives a file that may be sealed. One that will not be is told of once, and looked at again when it changes. */
  #judge(path: string, entry: Entry, isThere: boolean, now: number): Source | undefined {
    const { watchSettleTime, watchStallTime } = this.#settings;
    const { found } = entry;
    const still = now - entry.since;
    const passOver = (reason: string, after: number) => {
      if (still < after) return undefined;
      this.#arriving.delete(path);
      this.#onSkip({ file: found.file, reason });
      return undefined;
    };
    if ('reason' in found) return passOver(found.reason, TEMPORARY.test(path) || !isThere ? watchStallTime : 0);
    if (!isThere) return passOver('It is not there yet, and is sealed when it comes.', watchStallTime);
    entry.ending ??= readEnding(path, typeOf(path) ?? 'pdf');
    if (entry.ending === 'partial')
      return passOver('It is cut short, and has stopped growing. It is sealed if the rest comes.', watchStallTime);
    return entry.ending === 'whole' || still >= DOUBT * watchSettleTime ? found : undefined;
  }

  /** Gives whether the file is there. */
  #look(path: string, entry: Entry, now: number): boolean {
    const stamp = readStamp(path);
    // A folder that no row covers is told of once, whatever goes on in it.
    if (stamp !== '' && stamp !== entry.stamp && !entry.found.file.endsWith('/')) {
      Object.assign(entry, { stamp, since: now, ending: undefined, failures: undefined });
      this.#arriving.set(path, entry);
      this.#failed.delete(path);
    }
    return stamp !== '';
  }

  #retry(isDue: (entry: Entry) => boolean): void {
    for (const [path, entry] of this.#failed) {
      if (!isDue(entry)) continue;
      this.#failed.delete(path);
      this.#arriving.set(path, entry);
    }
  }
}
