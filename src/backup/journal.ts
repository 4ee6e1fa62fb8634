import { text } from 'node:stream/consumers';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import pMap from 'p-map';
import { lock, random, unlock } from '../keys/box.ts';
import { isOutage, JobError } from '../lifecycle/errors.ts';
import { factOf, setFact } from '../store/facts.ts';
import type { Transaction } from '../store/store.ts';
import type { Blobs } from '../vault/blobs.ts';
import { type Changes, changesIn } from './changes.ts';

const LARGEST_ENTRY = 2 ** 30;

/**
 * What has happened since the oldest backup, kept outside the database. An entry is durable before its transaction
 * commits, so nothing that was acknowledged is missing. It is named TIME.ID.PREVIOUS-ID, so one whose transaction
 * failed is a dead end in the chain, and one that was lost is a break.
 */
export class Journal {
  readonly #open: () => Promise<Blobs>;
  readonly #key: Buffer;
  #blobs: Promise<Blobs> | undefined;

  constructor(open: () => Promise<Blobs>, key: Buffer) {
    this.#open = open;
    this.#key = key;
  }

  /** Does nothing while there is no backup to replay it on. */
  async record(tx: Transaction, workerId: string, now: number): Promise<void> {
    const head = tx.events.length + tx.noted.length > 0 ? await factOf(tx.db, 'journalHead') : undefined;
    if (head === undefined) return;
    const [time, previous] = head.split('.');
    const name = [String(Math.max(now, Number(time) + 1)).padStart(15, '0'), random(8).toString('hex'), previous].join(
      '.',
    );
    const entry = deflateRawSync(JSON.stringify(await changesIn(tx, workerId)), { level: 1 });
    await (await this.#place()).put(name, [Buffer.from(lock(this.#key, entry, name))]).catch((error) => {
      throw isOutage(error)
        ? error
        : new JobError('unavailable', 'The journal cannot be written. Check journalFolder.');
    });
    await setFact(tx.db, 'journalHead', name);
  }

  /** The names of the entries after `head`, in order. Nothing, unless `head` and all that follow are there. */
  async after(head: string): Promise<string[] | undefined> {
    const names = await this.#names();
    // A crash can tear the newest entries, whose transactions then never committed.
    while (names.length > 0 && !(await this.read(names.at(-1) as string))) names.pop();
    const byId = new Map(names.map((name) => [name.split('.')[1], name]));
    const chain: string[] = [];
    for (let name = names.at(-1); name !== undefined; name = byId.get(name.split('.')[2])) {
      if (name === head) return chain.reverse();
      chain.push(name);
    }
    return undefined;
  }

  /** Nothing if it is damaged, or another installation's. */
  async read(name: string): Promise<Changes | undefined> {
    try {
      const box = await text((await this.#place()).get(name, 0, LARGEST_ENTRY));
      return JSON.parse(inflateRawSync(unlock(this.#key, box, name)).toString());
    } catch (error) {
      if (isOutage(error)) throw error;
      return undefined;
    }
  }

  /** Takes over the entries that it lacks, so that the same backup can be restored again. */
  async adopt(other: Journal): Promise<void> {
    const [from, to, known] = [await other.#place(), await this.#place(), new Set(await this.#names())];
    const lacking = (await other.#names()).filter((name) => !known.has(name));
    await pMap(lacking, (name) => to.put(name, from.get(name, 0, LARGEST_ENTRY)), { concurrency: 8 });
  }

  async removeBefore(time: number): Promise<void> {
    const blobs = await this.#place();
    const old = (await this.#names()).filter((name) => Number.parseInt(name, 10) < time);
    await pMap(old, (name) => blobs.remove(name), { concurrency: 8 });
  }

  async #names(): Promise<string[]> {
    return (await (await this.#place()).list()).filter((name) => /^\d{15}\.\w+\.\w+$/.test(name)).sort();
  }

  #place(): Promise<Blobs> {
    this.#blobs ??= this.#open();
    return this.#blobs;
  }
}
