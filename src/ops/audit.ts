import type { Context } from '../jobs/context.ts';
import { type AuditEvent, eventsAfter } from '../store/events.ts';

export interface Audit {
  /** Every event, in the order of commit. `JSON.stringify` gives an event's canonical bytes. */
  export(): AsyncIterable<AuditEvent>;
}

const PAGE = 2000;

export function auditOperations({ store, settings }: Context, tenant = settings.tenant): Audit {
  return {
    async *export() {
      for (let after: number | undefined = 0; after !== undefined; ) {
        const from: number = after;
        const page = await store.read((db) => eventsAfter(db, tenant, from, PAGE));
        for (const { body } of page) yield JSON.parse(body);
        after = page.at(-1)?.sequence;
      }
    },
  };
}
