import { eventsAfter } from '../../adapters/database/events.ts';
import { hashesAt } from '../../adapters/database/log.ts';
import type { Db } from '../../adapters/database/store.ts';
import type { Entry } from '../../core/evidence/log.ts';
import { leafHash } from '../../core/evidence/merkle.ts';
import { NotVerified } from '../../core/evidence/verifier.ts';

export type StoredEvent = Awaited<ReturnType<typeof eventsAfter>>[number];

const PAGE = 2000;

export async function* storedEvents(db: Db, tenant: string): AsyncGenerator<StoredEvent> {
  for (let after: number | undefined = 0; after !== undefined; ) {
    const page: StoredEvent[] = await eventsAfter(db, tenant, after, PAGE);
    yield* page;
    after = page.at(-1)?.sequence;
  }
}

/** Every entry of a tenant's log, a tile at a time. Throws at the first event that the tree does not vouch for. */
export async function* readEntries(
  db: Db,
  tenant: string,
  seen?: (event: StoredEvent) => void,
): AsyncGenerator<Entry[]> {
  const events = storedEvents(db, tenant);
  let event: StoredEvent | undefined = (await events.next()).value;
  let position = 0;
  for await (const leaves of hashesAt(db, tenant, 0)) {
    const entries: Entry[] = [];
    for (const leaf of leaves) {
      if (event?.position === position++) {
        if (!leafHash(event.body).equals(leaf)) throw new NotVerified(`Event ${event.position} was changed or moved.`);
        entries.push(event.body);
        seen?.(event);
        event = (await events.next()).value;
      } else entries.push(leaf);
    }
    yield entries;
  }
  if (event) throw new NotVerified(`The event in row ${event.sequence} is out of order, or was never in the log.`);
}
