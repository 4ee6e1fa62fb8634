import leven from 'leven';

/** A name without its case and spacing, as people type it loosely. */
export const simplified = (name: string): string =>
  name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_\p{Default_Ignorable_Code_Point}-]/gu, '');

/** The one of `known` that `name` may be a slip for. */
export function nearest(name: string, known: Iterable<string>): string | undefined {
  const wanted = simplified(name);
  let [best, least]: [string | undefined, number] = [undefined, Math.max(2, wanted.length / 3) + 1];
  for (const candidate of known) {
    const other = simplified(candidate);
    const isPart = Math.min(other.length, wanted.length) > 2 && (other.includes(wanted) || wanted.includes(other));
    // Lengths that far apart cannot be near, and a long text is costly to compare.
    const edits = Math.abs(other.length - wanted.length) < least ? leven(wanted, other) : least;
    const distance = isPart ? Math.min(edits, 2) : edits;
    if (distance < least) [best, least] = [candidate, distance];
  }
  return best;
}

/** A sentence to put after a message, with a space before it, or nothing. */
export function didYouMean(name: string, known: Iterable<string>): string {
  const meant = nearest(name, known);
  return meant === undefined ? '' : ` Did you mean "${meant}"?`;
}
