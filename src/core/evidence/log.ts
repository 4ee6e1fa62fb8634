import type { Checkpoint } from './checkpoint.ts';
import { GrowingTree, leafHash } from './merkle.ts';
import { NotVerified } from './verifier.ts';

/** An event's canonical bytes, or the leaf hash that an expired one has left. */
export type Entry = string | Buffer;

/** Follows a log from its first entry, and says at the end whether a checkpoint attests exactly these. */
export class LogChecker {
  events = 0;
  expired = 0;
  readonly #tree = new GrowingTree();
  readonly #earlier: Checkpoint[];
  /** The positions of missing events that no later event has yet said were deleted. */
  readonly #unexplained = new Set<number>();

  /** The log must start with what each of the `earlier` checkpoints attests. */
  constructor(earlier: Checkpoint[]) {
    this.#earlier = earlier;
  }

  add(entry: Entry): void {
    if (typeof entry === 'string') {
      this.events++;
      if (entry.includes('"positions":'))
        for (const at of JSON.parse(entry).positions ?? []) this.#unexplained.delete(at);
    } else {
      this.expired++;
      this.#unexplained.add(this.#tree.size);
    }
    this.#tree.add(typeof entry === 'string' ? leafHash(entry) : entry);
    const { size } = this.#tree;
    if (this.#earlier.some((earlier) => earlier.size === size && !earlier.root.equals(this.#tree.root)))
      throw new NotVerified(`The first ${size} events are not those of the earlier checkpoint: the log was rewritten.`);
  }

  end({ origin, size, root }: Checkpoint): void {
    const [dropped] = this.#unexplained;
    if (this.#earlier.some((earlier) => earlier.origin !== origin))
      throw new NotVerified('The earlier checkpoint is of another tenant or installation.');
    if (size !== this.#tree.size)
      throw new NotVerified(`The checkpoint covers ${size} events, and there are ${this.#tree.size}.`);
    if (!root.equals(this.#tree.root))
      throw new NotVerified('The events do not match the checkpoint: one was changed, or they were reordered.');
    if (dropped !== undefined)
      throw new NotVerified(`Event ${dropped} was dropped: it is gone, and no deletion accounts for it.`);
    const longer = this.#earlier.find((earlier) => earlier.size > size);
    if (longer) throw new NotVerified(`The log has ${size} events, and the earlier checkpoint covers ${longer.size}.`);
  }
}
