import { v7 as uuid } from 'uuid';
import { scopeOf } from '../adapters/database/scope.ts';
import type { Transaction } from '../adapters/database/store.ts';
import type { Chunks } from '../adapters/vault/blobs.ts';
import { random } from '../core/encryption.ts';
import type { Context } from './context.ts';
import type { Uploaded } from './queries/objects.ts';
import { abandonObject, declareObjects } from './queries/objects.ts';

/** The uploads of a job that does not exist yet. Each is on record before its first byte is written. */
export class Upload {
  readonly jobId = uuid();
  readonly key: Buffer;
  readonly #context: Context;
  readonly #tenant: string;
  readonly #objectIds: string[] = [];
  readonly #writes: Promise<unknown>[] = [];
  #spare: Promise<string> | undefined;

  constructor(context: Context, tenant: string, key = random(32)) {
    this.key = key;
    this.#context = context;
    this.#tenant = tenant;
  }

  /** Puts the next object on record ahead of its bytes, so that many can share a commit. */
  prepare(): this {
    this.#spare = this.#declare();
    this.#spare.catch(() => {});
    return this;
  }

  take(chunks: Chunks): Promise<Uploaded> {
    const declared = this.#spare ?? this.#declare();
    this.#spare = undefined;
    const write = declared.then((objectId) => this.#context.vault.put(this.key, objectId, chunks));
    this.#writes.push(write.catch(() => {}));
    return write;
  }

  async discardIn(tx: Transaction): Promise<void> {
    for (const id of this.#objectIds) await abandonObject(tx, id);
  }

  /** If this fails too, the uploads are collected as abandoned. */
  async discard(): Promise<void> {
    await Promise.allSettled([...this.#writes, this.#spare]);
    if (this.#objectIds.length > 0)
      await this.#context.store
        .write((tx) => this.discardIn(tx), { locks: this.#objectIds, journal: 'never' })
        .catch(() => {});
  }

  async #declare(): Promise<string> {
    const { store, clock } = this.#context;
    const id = uuid();
    this.#objectIds.push(id);
    await store.write(
      (tx) => declareObjects(tx, { id: this.jobId, ...scopeOf(this.#tenant), epoch: 0 }, 'input', [id], clock.now()),
      { locks: [id], journal: 'never' },
    );
    return id;
  }
}
