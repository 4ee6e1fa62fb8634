import { deliveryFilter, deliverySelection, page, resending } from '../../core/api/requests.ts';
import { mended, recipientPage } from '../../core/api/resources.ts';
import { Refusal } from '../../core/refusal.ts';
import { describeRecipient, type Listed, listRecipients } from '../../features/delivery/listing.ts';
import { deliveryOperations } from '../../features/delivery/operations.ts';
import { type App, byId, OPERATORS, paged, READERS, type RouteContext, route } from '../app.ts';

const SENDERS = ['submitter', ...OPERATORS] as const;
const response = { 200: mended };

export function deliveryRoutes(app: App, { context }: RouteContext): void {
  const listing = { querystring: deliveryFilter.extend(page.shape), response: { 200: recipientPage } };
  app.get(
    '/v1/deliveries',
    route(READERS, 'Delivery', "Each recipient's status, oldest first", listing),
    async ({ bearer, query: { after, limit, ...filter } }) => {
      const found: Listed[] = [];
      for await (const one of listRecipients(context, bearer, filter, after, limit + 1))
        if (found.push(one) > limit) break;
      const [rows, next] = paged(found, limit, ({ row }) => row.id);
      return { deliveries: rows.map((one) => describeRecipient(context, one)), next };
    },
  );

  const again = { params: byId, body: resending.nullish(), response };
  app.post(
    '/v1/deliveries/:id/resend',
    route(SENDERS, 'Delivery', 'Send a message again, or to a corrected address', again),
    ({ bearer, params, body }) => {
      if (body?.to !== undefined && bearer.role === 'operator')
        throw new Refusal('An operator may resend only to the same address. Ask a submitter or an admin.', 'forbidden');
      return deliveryOperations(context, bearer).resend(params.id, body ?? {});
    },
  );

  const summaries = {
    resend: 'Send messages again',
    remind: 'Remind recipients who have not downloaded',
    dismiss: 'Accept that recipients were not reached, and end their alert',
  };
  for (const action of ['resend', 'remind', 'dismiss'] as const) {
    app.post(
      `/v1/deliveries/${action}`,
      route(SENDERS, 'Delivery', summaries[action], { body: deliverySelection, response }),
      ({ bearer, body }) => deliveryOperations(context, bearer)[action](body),
    );
  }
}
