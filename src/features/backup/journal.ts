import { text } from 'node:stream/consumers';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import pMap from 'p-map';
import { getFact, setFact } from '../../adapters/database/facts.ts';
import type { Db, Store, Transaction } from '../../adapters/database/store.ts';
import type { Blobs } from '../../adapters/vault/blobs.ts';
import { decrypt, encrypt, random } from '../../core/encryption.ts';
import { codeOf, isOutage, JobError } from '../../core/errors.ts';
import { type Changes, changesIn } from './changes.ts';

const LARGEST_ENTRY = 2 ** 30;

/**
 * Each holds the name of the newest entry, so that a lost end shows. They are replaced in turn, so a crash leaves one,
 * and they sort before the entries, so a copy that was cut short has them.
 */
const END_MARKS = ['0-end-a', '0-end-b'];

const timeOf = (name: string): number => Number.parseInt(name, 10);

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
 * What has happened since the oldest backup, kept outside the database. An entry is durable before its transaction
 * commits, so nothing that was acknowledged is missing. It is named TIME.ID.PREVIOUS-ID, so one whose transaction
 * failed is a dead end in the chain, and one that was lost is a break.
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

  /** Does nothing while there is no backup to replay it on. */
  async record(tx: Transaction, workerId: string, now: number): Promise<void> {
    const head = tx.events.length + tx.journalRows.length > 0 ? await getFact(tx.db, 'journalHead') : undefined;
    if (head === undefined) return;
    const time = String(Math.max(now, timeOf(head) + 1)).padStart(15, '0');
    const name = [time, random(8).toString('hex'), head.split('.')[1]].join('.');
    await this.#put(name, deflateRawSync(JSON.stringify(await changesIn(tx, workerId)), { level: 1 }));
    await setFact(tx.db, 'journalHead', name);
    this.#hasUnmarked = true;
  }

  /** Throws an outage that names the cause if a journal is being kept, and cannot take a write. */
  async check(db: Db): Promise<void> {
    if ((await getFact(db, 'journalHead')) !== undefined) await (await this.#place()).check();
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
  async read(name: string): Promise<Changes | undefined> {
    const entry = await this.#get(name);
    return entry && JSON.parse(inflateRawSync(entry).toString());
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
    await pMap(names, copy, { concurrency: 8 });
  }

  async removeBefore(time: number): Promise<void> {
    const blobs = await this.#place();
    const names = await this.#names();
    const old = names.filter((name) => timeOf(name) < time);
    await pMap(old, (name) => blobs.remove(name), { concurrency: 8 });
    if (old.length === names.length) for (const mark of END_MARKS) await blobs.remove(mark);
  }

  async #mark(end: string): Promise<void> {
    for (const mark of END_MARKS) {
      if (`${(await this.#get(mark)) ?? ''}` >= end) continue;
      await (await this.#place()).remove(mark);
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
  const byId = new Map(names.map((name) => [name.split('.')[1], name]));
  const chain: string[] = [];
  // Taken out as they are met, so that no names can make a loop.
  for (let id = last?.split('.')[1], name = byId.get(id); name !== undefined; name = byId.get(id)) {
    chain.push(name);
    byId.delete(id);
    id = name.split('.')[2];
  }
  return chain.reverse();
}
