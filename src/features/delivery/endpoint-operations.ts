import { v7 as uuid } from 'uuid';
import { scopeOf } from '../../adapters/database/scope.ts';
import { putRows } from '../../adapters/database/tables.ts';
import { newEndpoint } from '../../core/api/requests.ts';
import type { Endpoint } from '../../core/api/resources.ts';
import { isoTime } from '../../core/clock.ts';
import { random } from '../../core/encryption.ts';
import { parseWith } from '../../core/json.ts';
import type { DeliveryEvent } from '../../core/model.ts';
import { Refusal } from '../../core/refusal.ts';
import { localCaller, recordAs } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { orThrow } from '../../engine/idempotency.ts';
import { asWebhookSecret, listTargets, targetsIn, tenantSecret } from './endpoints.ts';
import { listEndpoints, removeEndpoint } from './queries.ts';
import { checkWebhookUrl } from './recipients.ts';

export interface Webhooks {
  /** The endpoint is told of every job's outcome. Adding its URL again gives the same one, with any new `events`. */
  add(url: string, options?: { events?: DeliveryEvent[] | undefined }): Promise<Endpoint & { secret: string }>;
  list(): Promise<Endpoint[]>;
  remove(id: string): Promise<void>;
  /** What signs the messages to a recipient whose URL is no endpoint. */
  secret(): string;
}

const MOST_ENDPOINTS = 20;

export function webhookOperations(context: Context, caller = localCaller(context)): Webhooks {
  const { tenant } = caller;
  const { store, keyring, clock, settings } = context;
  return {
    async add(given, options) {
      const { url, events } = parseWith(newEndpoint, { ...options, url: given }, 'The endpoint');
      checkWebhookUrl(settings.webhooks, url);
      const added = orThrow(
        await store.write(async (tx) => {
          const targets = await targetsIn(tx.db, context, tenant);
          const known = targets.find((target) => target.url === url);
          if (known && (!events || String(events) === String(known.events))) return known;
          if (!known && targets.length >= MOST_ENDPOINTS)
            return new Refusal(`A tenant may have ${MOST_ENDPOINTS} endpoints. Remove one.`);
          const { id = uuid(), createdAt = clock.now(), secret = asWebhookSecret(random(32)) } = known ?? {};
          const target = keyring.cipherFor(id).encrypt(JSON.stringify({ url, secret, events }));
          await putRows(tx.db, 'endpoints', [{ id, ...scopeOf(tenant), target, createdAt, removedAt: null }]);
          recordAs(context, tx, caller, { action: 'endpoint_added', subject: id });
          return { id, url, secret, events: events ?? [], createdAt };
        }),
      );
      return { ...added, createdAt: isoTime(added.createdAt) };
    },
    list: async () =>
      (await listTargets(context, tenant)).map(({ id, url, events, createdAt }) => ({
        id,
        url,
        events,
        createdAt: isoTime(createdAt),
      })),
    async remove(id) {
      const found = await store.write(async (tx) => {
        if ((await listEndpoints(tx.db, tenant)).some((endpoint) => endpoint.id === id))
          recordAs(context, tx, caller, { action: 'endpoint_removed', subject: id });
        return removeEndpoint(tx, tenant, id, clock.now());
      });
      if (!found) throw new Refusal('This tenant has no such endpoint.', 'not_found');
    },
    secret: () => tenantSecret(context, tenant),
  };
}
