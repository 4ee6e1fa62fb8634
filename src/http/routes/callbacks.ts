import * as z from 'zod';
import { callback } from '../../core/api/requests.ts';
import { delivery } from '../../core/api/resources.ts';
import { recordCallback, recordReports } from '../../features/delivery/callbacks.ts';
import { readPostmarkEvent, readSendGridEvent } from '../../features/delivery/provider-reports.ts';
import { receiveSns, snsMessage } from '../../features/delivery/sns.ts';
import { type App, type RouteContext, route } from '../app.ts';

const REPORTERS = ['provider', 'admin'] as const;
const response = { 200: z.object({ recorded: z.number(), duplicates: z.number(), ignored: z.number() }) };

export function callbackRoutes(app: App, { context }: RouteContext): void {
  const reporting = {
    body: callback,
    response: { 200: z.object({ duplicate: z.boolean(), finalStatus: delivery.shape.finalStatus }) },
  };
  app.post(
    '/v1/callbacks',
    route(REPORTERS, 'Delivery', 'Report that a message was delivered, or bounced', reporting),
    ({ bearer, body }) => recordCallback(context, bearer, body),
  );

  app.post(
    '/v1/callbacks/sendgrid',
    route(REPORTERS, 'Delivery', "Take a batch from SendGrid's event webhook", {
      body: z.array(z.unknown()),
      response,
    }),
    ({ bearer, body }) => recordReports(context, bearer, body.map(readSendGridEvent)),
  );

  app.post(
    '/v1/callbacks/postmark',
    route(REPORTERS, 'Delivery', "Take Postmark's bounce or delivery webhook", { body: z.looseObject({}), response }),
    ({ bearer, body }) => recordReports(context, bearer, [readPostmarkEvent(body)]),
  );

  // SNS labels its JSON as plain text, and sends its password only after a challenge for Basic authentication.
  app.register(async (scope: App) => {
    scope.addContentTypeParser('text/plain', { parseAs: 'string' }, scope.getDefaultJsonParser('error', 'error'));
    scope.addHook('onSend', async (_, reply) => {
      if (reply.statusCode === 401) reply.header('www-authenticate', 'Basic realm="Chancery"');
    });
    scope.post(
      '/v1/callbacks/ses',
      route(REPORTERS, 'Delivery', 'Take an event of Amazon SES from SNS', { body: snsMessage, response }),
      ({ bearer, body }) => receiveSns(context, bearer, body),
    );
  });
}
