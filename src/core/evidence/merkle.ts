import { hash } from 'node:crypto';

// The Merkle tree of RFC 6962 §2.1.

/** The leaves from `start` up to `end`. A proof is the hashes of some of these. */
export type Span = [start: number, end: number];

const node = Buffer.alloc(65, 1);

export const leafHash = (entry: string): Buffer => hash('sha256', `\0${entry}`, 'buffer');

function nodeHash(left: Buffer, right: Buffer): Buffer {
  node.set(left, 1);
  node.set(right, 33);
  return hash('sha256', node, 'buffer');
}

/** The largest power of two below `size`. */
function leftSize(size: number): number {
  let left = 1;
  while (2 * left < size) left *= 2;
  return left;
}

/** The root over complete subtrees, given from left to right and so from large to small. */
export function joined(subtrees: Buffer[]): Buffer {
  return subtrees.length === 0
    ? hash('sha256', '', 'buffer')
    : subtrees.reduceRight((right, left) => nodeHash(left, right));
}

/** Takes leaves one by one, and keeps only what it needs for the root. */
export class GrowingTree {
  size = 0;
  readonly #subtrees: Buffer[] = [];

  add(leaf: Buffer): void {
    let subtree = leaf;
    for (let left = this.size++; left % 2 === 1; left = (left - 1) / 2)
      subtree = nodeHash(this.#subtrees.pop() as Buffer, subtree);
    this.#subtrees.push(subtree);
  }

  get root(): Buffer {
    return joined(this.#subtrees);
  }
}

export function rootOf(leaves: Buffer[]): Buffer {
  const tree = new GrowingTree();
  for (const leaf of leaves) tree.add(leaf);
  return tree.root;
}

/** Descends from the root to the leaf at `index`, or until `isThere`. Gives where it stopped, and the siblings from there up. */
function descend(index: number, size: number, isThere: (span: Span) => boolean): [Span, ...Span[]] {
  const siblings: Span[] = [];
  let [start, end] = [0, size];
  while (!isThere([start, end])) {
    const middle = start + leftSize(end - start);
    siblings.unshift(index < middle ? [middle, end] : [start, middle]);
    [start, end] = index < middle ? [start, middle] : [middle, end];
  }
  return [[start, end], ...siblings];
}

/** §2.1.1. `index` must be below `size`. */
export const inclusionSpans = (index: number, size: number): Span[] =>
  descend(index, size, ([start, end]) => end - start === 1).slice(1);

const pathFrom = (earlier: number, size: number) => descend(earlier - 1, size, ([, end]) => end === earlier);

/** §2.1.2. `earlier` must not be above `size`. */
export function consistencySpans(earlier: number, size: number): Span[] {
  if (earlier === 0) return [];
  const path = pathFrom(earlier, size);
  return path[0][0] === 0 ? path.slice(1) : path;
}

export interface TreeHead {
  size: number;
  root: Buffer;
}

/** Joins `first`, which holds the leaf at `index`, with each sibling. Those that start at `limit` or later are left out. */
function climb(first: Buffer, index: number, spans: Span[], hashes: Buffer[], limit = Infinity): Buffer {
  return spans.reduce((subtree, [start], step) => {
    const sibling = hashes[step] as Buffer;
    if (start >= limit) return subtree;
    return start > index ? nodeHash(subtree, sibling) : nodeHash(sibling, subtree);
  }, first);
}

const matches = (spans: Span[], hashes: Buffer[]) =>
  spans.length === hashes.length && hashes.every(({ length }) => length === 32);

export function isIncluded(leaf: Buffer, index: number, proof: Buffer[], { size, root }: TreeHead): boolean {
  if (index >= size) return false;
  const spans = inclusionSpans(index, size);
  return matches(spans, proof) && climb(leaf, index, spans, proof).equals(root);
}

export function isConsistent(earlier: TreeHead, later: TreeHead, proof: Buffer[]): boolean {
  if (earlier.size > later.size || !matches(consistencySpans(earlier.size, later.size), proof)) return false;
  if (earlier.size === 0) return earlier.root.equals(joined([]));
  const [[start], ...spans] = pathFrom(earlier.size, later.size);
  const [first = earlier.root, ...hashes] = start === 0 ? [earlier.root, ...proof] : proof;
  const rootUpTo = (limit: number) => climb(first, earlier.size - 1, spans, hashes, limit);
  return rootUpTo(earlier.size).equals(earlier.root) && rootUpTo(later.size).equals(later.root);
}
