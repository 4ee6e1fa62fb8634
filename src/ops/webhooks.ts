import { v7 as uuid } from 'uuid';
import { newEndpoint } from '../api/requests.ts';
import type { Endpoint } from '../api/resources.ts';
import { asWebhookSecret, targetsIn, targetsOf, tenantSecret } from '../delivery/endpoints.ts';
import { checkWebhookUrl } from '../delivery/recipients.ts';
import { localCaller, recordAs } from '../jobs/caller.ts';
import type { Context } from '../jobs/context.ts';
import { orThrow } from '../jobs/service/idempotency.ts';
import { random } from '../keys/box.ts';
import { isoTime } from '../lifecycle/clock.ts';
import { Refusal } from '../lifecycle/refusal.ts';
import { endpointsOf, removeEndpoint } from '../store/deliveries.ts';
import { scopeOf } from '../store/scope.ts';
import { putNoted } from '../store/tables.ts';
import { parseWith } from '../system/json.ts';

export interface Webhooks {
  /** The endpoint is told of every job's outcome. Adding its URL again gives the same one. */
  add(url: string): Promise<Endpoint & { secret: string }>;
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
    async add(given) {
      const { url } = parseWith(newEndpoint, { url: given }, 'The endpoint');
      checkWebhookUrl(settings.webhooks, url);
      const added = orThrow(
        await store.write(async (tx) => {
          const targets = await targetsIn(tx.db, context, tenant);
          const known = targets.find((target) => target.url === url);
          if (known) return known;
          if (targets.length >= MOST_ENDPOINTS)
            return new Refusal(`A tenant may have ${MOST_ENDPOINTS} endpoints. Remove one.`);
          const [id, createdAt, secret] = [uuid(), clock.now(), asWebhookSecret(random(32))];
          const target = keyring.lockerFor(id).lock(JSON.stringify({ url, secret }));
          await putNoted(tx, 'endpoints', { id, ...scopeOf(tenant), target, createdAt, removedAt: null });
          recordAs(context, tx, caller, { action: 'endpoint_added', subject: id });
          return { id, url, secret, createdAt };
        }),
      );
      return { ...added, createdAt: isoTime(added.createdAt) };
    },
    list: async () =>
      (await targetsOf(context, tenant)).map(({ id, url, createdAt }) => ({ id, url, createdAt: isoTime(createdAt) })),
    async remove(id) {
      const found = await store.write(async (tx) => {
        if ((await endpointsOf(tx.db, tenant)).some((endpoint) => endpoint.id === id))
          recordAs(context, tx, caller, { action: 'endpoint_removed', subject: id });
        return removeEndpoint(tx, tenant, id, clock.now());
      });
      if (!found) throw new Refusal('This tenant has no such endpoint.', 'not_found');
    },
    secret: () => tenantSecret(context, tenant),
  };
}
