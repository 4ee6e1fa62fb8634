/** Why a signature cannot be accepted. The message is a sentence for its report. */
export class Flaw extends Error {
  override readonly name = 'Flaw';
}

/** Runs `read` on untrusted data, and gives the flaw if it fails. A failing disk says nothing of the data. */
export function orFlaw<T>(read: () => T, otherwise = 'The signature is damaged and cannot be read.'): T | Flaw {
  try {
    return read();
  } catch (error) {
    if (error instanceof Error && 'syscall' in error) throw error;
    return error instanceof Flaw ? error : new Flaw(otherwise, { cause: error });
  }
}

/** What `read` makes of each item, leaving out those that it cannot read. */
export function readable<Item, T>(items: readonly Item[], read: (item: Item) => T): T[] {
  return items.map((item) => orFlaw(() => read(item))).filter((result): result is T => !(result instanceof Flaw));
}
