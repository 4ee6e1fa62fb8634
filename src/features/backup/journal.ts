import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { deflateRaw, inflateRawSync } from 'node:zlib';
import pMap, { pMapIterable } from 'p-map';
import { getFact } from '../../adapters/database/facts.ts';
import type { Db, Store } from '../../adapters/database/store.ts';
import type { Blobs } from '../../adapters/vault/blobs.ts';
import { decrypt, encrypt, random } from '../../core/encryption.ts';
import { codeOf, isOutage, JobError } from '../../core/errors.ts';
import { type Entry, parseEntries } from './entries.ts';

const LARGEST_ENTRY = 2 ** 30;

/**
 * Each holds the name of the newest entry, so that a lost end shows. They are replaced in turn, so a crash leaves one,
 * and they sort before the entries, so a copy that was cut short has them.
 */
const END_MARKS = ['0-end-a', '0-end-b'];

/** The head of a journal that has no file yet. */
export const EMPTY_JOURNAL = '0.start';
/** Begins the id of a file whose entries waited in the queue while a process of format version 1 added its own. */
const LATE = 'late';
const AT_ONCE = { concurrency: 32 };

const deflate = promisify(deflateRaw);
const timeOf = (name: string): number => Number.parseInt(name, 10);
const idOf = (name: string): string => name.split('.')[1] ?? '';
const isOfVersion1 = (name: string): boolean => /^[0-9a-f]{16}$/.test(idOf(name));

/** What a restore can replay on a backup. */
export interface Replay {
  /** In order. Empty if an entry is missing among them. */
  names: string[];
  /** False if entries are lost, or may be. */
  isWhole: boolean;
}

declare module '../../engine/context.ts' {
  interface Context {
    journal: Journal;
  }
}

/**
 * What has happened since the oldest backup, kept outside the database as a chain of files. Each is named
 * TIME.ID.PREVIOUS-ID, so one whose transaction failed is a dead end in the chain, and one that was lost is a break.
 */
export class Journal {
  readonly #open: () => Promise<Blobs>;
  readonly #key: Buffer;
  #blobs: Promise<Blobs> | undefined;
  #hasUnmarked = false;

  constructor(open: () => Promise<Blobs>, key: Buffer) {
    this.#open = open;
    this.#key = key;
  }

  /** Adds a file of entries, given as JSON, and gives its name. `afters` are the heads that queued ones committed under. */
  async append(head: string, entries: string[], afters: string[], now: number): Promise<string> {
    const isLate = isOfVersion1(head) && afters.some((after) => after !== head);
    const time = String(Math.max(now, timeOf(head) + 1)).padStart(15, '0');
    const name = [time, (isLate ? LATE : 'v2') + random(8).toString('hex'), idOf(head)].join('.');
    await this.#put(name, await deflate(`[${entries.join()}]`, { level: 1 }));
    this.#hasUnmarked = true;
    return name;
  }

  /**
   * The entries of these files, in the order of their commits, without those whose ids are `known`. It stops at a file
   * that cannot be read. `onFile` is told of each file that it has given.
   */
  async *entriesIn(names: string[], known: string[], onFile: (name: string) => void): AsyncGenerator<Entry> {
    const given = new Set(known);
    const lateFiles = names.filter((name) => idOf(name).startsWith(LATE));
    const late = (await pMap(lateFiles, async (name) => (await this.read(name)) ?? [], AT_ONCE)).flat();
    const mayRepeat = new Set([...known, ...late.map(({ id }) => id)]);
    for await (const [name, entries] of pMapIterable(
      names,
      async (name) => [name, await this.read(name)] as const,
      AT_ONCE,
    )) {
      if (!entries) return;
      const overtaken = isOfVersion1(name) ? late.filter(({ after = name }) => after < name) : [];
      for (const entry of [...overtaken, ...entries]) {
        if (entry.id === undefined || !given.has(entry.id)) yield entry;
        if (entry.id !== undefined && mayRepeat.has(entry.id)) given.add(entry.id);
      }
      onFile(name);
    }
  }

  /** Throws an outage that names the cause if a journal is being kept, and cannot take a write. */
  async check(db: Db): Promise<void> {
    if ((await getFact(db, 'journalHead')) !== undefined) await this.checkStorage();
  }

  async checkStorage(): Promise<void> {
    await (await this.#place()).check();
  }

  /** Takes in the queue, with what a process left there when it died, and marks the end. */
  async catchUp(store: Store): Promise<void> {
    await store.flushJournal();
    await this.markEnd(store);
  }

  /** Marks the end, if this process has moved it. It is no part of a transaction, which would wait twice as long. */
  async markEnd(store: Store): Promise<void> {
    if (!this.#hasUnmarked) return;
    this.#hasUnmarked = false;
    try {
      const head = await store.read((db) => getFact(db, 'journalHead'));
      if (head !== undefined) await this.#mark(head);
    } catch (error) {
      this.#hasUnmarked = true;
      throw error;
    }
  }

  /** What follows `head`. Without `needsMark`, the journal may be from a release that did not mark its end. */
  async after(head: string, needsMark: boolean): Promise<Replay> {
    const end = await this.markedEnd();
    const names = await this.#names();
    // A crash can tear the newest entries, whose transactions then never committed.
    while (names.length > 0 && !(await this.read(names.at(-1) as string))) names.pop();
    const chain = chainTo(names.at(-1), names);
    const start = chain.indexOf(head);
    if (start === -1) return { names: [], isWhole: false };
    const reachesEnd = end === undefined ? !needsMark : timeOf(end) <= timeOf(head) || chain.includes(end);
    return { names: chain.slice(start + 1), isWhole: reachesEnd };
  }

  /** The entries that lead to `name` without a break, oldest first. */
  async upTo(name: string | undefined): Promise<string[]> {
    return chainTo(name, await this.#names());
  }

  async markedEnd(): Promise<string | undefined> {
    const marks = await Promise.all(END_MARKS.map((mark) => this.#get(mark)));
    return marks
      .flatMap((name) => name?.toString() ?? [])
      .sort()
      .at(-1);
  }

  /** Nothing if it is damaged, or another installation's. */
  async read(name: string): Promise<Entry[] | undefined> {
    const entry = await this.#get(name);
    return entry && parseEntries(inflateRawSync(entry).toString());
  }

  /** Takes over the entries that it lacks or has torn. The end is marked first, so half a copy never passes for whole. */
  async adopt(other: Journal): Promise<void> {
    const [from, to] = [await other.#place(), await this.#place()];
    if (from.location === to.location) return;
    const [marked, names, known] = [await other.markedEnd(), await other.#names(), new Set(await this.#names())];
    while (names.length > 0 && !(await other.read(names.at(-1) as string))) names.pop();
    const end = marked ?? names.at(-1);
    if (end !== undefined) await this.#mark(end);
    const copy = async (name: string) => {
      const entry = known.has(name) && (await this.#get(name)) ? undefined : await other.#get(name);
      if (!entry) return;
      if (known.has(name)) await to.remove(name);
      await this.#put(name, entry);
    };
    await pMap(names, copy, AT_ONCE);
  }

  async removeBefore(time: number): Promise<void> {
    const blobs = await this.#place();
    const names = await this.#names();
    const old = names.filter((name) => timeOf(name) < time);
    await pMap(old, (name) => blobs.remove(name), AT_ONCE);
    if (old.length === names.length) for (const mark of END_MARKS) await blobs.remove(mark);
  }

  async #mark(end: string): Promise<void> {
    for (const mark of END_MARKS) {
      if (`${(await this.#get(mark)) ?? ''}` >= end) continue;
      await (await this.#place()).remove(mark, 'readable');
      await this.#put(mark, end);
    }
  }

  async #put(name: string, content: Buffer | string): Promise<void> {
    const blobs = await this.#place();
    try {
      await blobs.put(name, [Buffer.from(encrypt(this.#key, content, name))]);
    } catch (error) {
      if (isOutage(error)) throw error;
      // Another process is marking the end too.
      if (codeOf(error) === 'EEXIST' && END_MARKS.includes(name)) return;
      // Or each try on a full volume would leave an empty file.
      await blobs.remove(name).catch(() => {});
      throw new JobError(
        'unavailable',
        `The journal cannot be written (${codeOf(error)}). Check journalFolder, or free it with "chancery backups remove".`,
        { cause: error },
      );
    }
  }

  async #get(name: string): Promise<Buffer | undefined> {
    try {
      return decrypt(this.#key, await text((await this.#place()).get(name, 0, LARGEST_ENTRY)), name);
    } catch (error) {
      if (isOutage(error)) throw error;
      return undefined;
    }
  }

  async #names(): Promise<string[]> {
    return (await (await this.#place()).list()).filter((name) => /^\d{15}\.\w+\.\w+$/.test(name)).sort();
  }

  #place(): Promise<Blobs> {
    this.#blobs ??= this.#open();
    return this.#blobs;
  }
}

function chainTo(last: string | undefined, names: string[]): string[] {
  const byId = new Map<string | undefined, string>(names.map((name) => [idOf(name), name]));
  const chain: string[] = [];
  // Taken out as they are met, so that no names can make a loop.
  for (let id = last && idOf(last), name = byId.get(id); name !== undefined; name = byId.get(id)) {
    chain.push(name);
    byId.delete(id);
    id = name.split('.')[2];
  }
  return chain.reverse();
}
