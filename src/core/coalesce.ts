/** Callers that arrive during one run of `work` share the next. */
export function inBatches<Item>(work: (items: Item[]) => Promise<void>): (item: Item) => Promise<void> {
  const inTurn = oneAtATime();
  let next: { items: Item[]; done: Promise<void> } | undefined;
  return (item) => {
    if (!next) {
      const items: Item[] = [];
      const done = inTurn(() => {
        next = undefined;
        return work(items);
      });

      next = { items, done };
    }
    next.items.push(item);
    return next.done;
  };
}

/** Gives a function that runs what it is given one at a time, in order. */
export function oneAtATime() {
  let last: Promise<unknown> = Promise.resolve();
  return <T>(work: () => Promise<T>): Promise<T> => {
    const turn = last.then(work);
    last = turn.catch(() => {});
    return turn;
  };
}
