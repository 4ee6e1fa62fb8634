import { hash } from 'node:crypto';

export const LEASE = 500;
const EPOCH = Date.UTC(2030, 0, 1);

/** The schedule that is running. The product reaches it through machine.ts. */
export let world: World;

/**
 * Virtual time, and the only source of chance. Whatever a process waits for is a step in one queue, and a step's
 * promises all settle before the next is taken. So the seed alone decides the order.
 */
export class World {
  now = EPOCH;
  /** The process whose step is being taken. */
  current;
  readonly processes = [];
  /** The chance of each fault, each time that it could happen. */
  rates = new Map();
  readonly counts = {};
  readonly trace: string[] | undefined;
  ids = 0;
  steps = 0;
  isInTransaction = false;
  journalLock;
  masterKeys = [1];
  /** The backups' volume, by path. */
  readonly files = new Map();
  /** What the channels were handed. */
  readonly messages = [];
  /** Set by a step after which the promises are to be checked at once. */
  isCritical = false;
  /** The next is last. */
  readonly #steps = [];
  #state: number;
  #digest: Buffer;

  constructor(seed: number, trace?: string[]) {
    this.#digest = hash('sha256', String(seed), 'buffer');
    this.#state = this.#digest.readInt32BE();
    this.trace = trace;
    world = this;
  }

  /** A Weyl sequence through MurmurHash3's finalizer. */
  random(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  /** At most 32. They come from a sequence of their own. */
  bytes(length: number): Buffer {
    this.#digest = hash('sha256', this.#digest, 'buffer');
    return Buffer.from(this.#digest.subarray(0, length));
  }

  between = (least: number, most: number) => least + Math.floor(this.random() * (most - least + 1));
  chance = (rate: number) => this.random() < rate;
  pick = (items) => items[this.between(0, items.length - 1)];

  note(what: string): void {
    this.trace?.push(`${String(this.now - EPOCH).padStart(7)} ${this.current?.name ?? 'world'}: ${what}`);
  }

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
    this.note(`[${what}]`);
  }

  strikes(fault: string): boolean {
    const isStruck = this.rates.has(fault) && this.chance(this.rates.get(fault));
    if (isStruck) this.count(fault);
    return isStruck;
  }

  /** A step with no owner is the world's own, and is never paused or lost. Gives the function that cancels it. */
  after(delay: number, label: string, run: () => void, owner = this.current): () => void {
    const step = { at: this.now + Math.ceil(delay), label, run, owner };
    this.#queue(step);
    return () => {
      step.run = undefined;
    };
  }

  wait(label: string, longest = 4): Promise<void> {
    return new Promise((resolve) => this.after(this.between(0, longest), label, resolve));
  }

  step(): void {
    const step = this.#steps.pop();
    const { owner, run, label } = step;
    if (!run || owner?.isDead) return;
    this.now = Math.max(this.now, step.at);
    this.current = owner;
    // An idle process is struck less often, as little would come of it.
    if (owner && owner.pausedUntil <= this.now && (owner.isBusy() || this.chance(0.2))) {
      if (this.strikes('crash')) return void owner.crash();
      if (this.strikes('pause')) owner.pausedUntil = this.now + this.between(LEASE / 2, 3 * LEASE);
    }
    // What fell due during a pause happens in any order.
    if (owner?.pausedUntil > this.now)
      return void this.#queue({ ...step, at: owner.pausedUntil + this.between(0, 9), run: () => step.run?.() });
    this.note(label);
    this.steps++;
    run();
  }

  #queue(step): void {
    this.#steps.splice(this.#steps.findLastIndex(({ at }) => at > step.at) + 1, 0, step);
  }
}

export const clock = {
  now: () => world.now,
  after: (delay, callback) => world.after(delay, 'timer', callback),
};
