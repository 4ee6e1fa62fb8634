import * as z from 'zod';
import { callback } from '../../core/api/requests.ts';
import { delivery } from '../../core/api/resources.ts';
import { recordCallback } from '../../features/delivery/callbacks.ts';
import { type App, type RouteContext, route } from '../app.ts';

export function callbackRoutes(app: App, { context }: RouteContext): void {
  const reporting = {
    body: callback,
    response: { 200: z.object({ duplicate: z.boolean(), finalStatus: delivery.shape.finalStatus }) },
  };
  app.post(
    '/v1/callbacks',
    route(['provider', 'admin'], 'Delivery', 'Report that a message was delivered, or bounced', reporting),
    ({ bearer, body }) => recordCallback(context, bearer, body),
  );
}
