import * as z from 'zod';
import { newDeliveries, newGrant } from '../../core/api/requests.ts';
import { delivery, grant } from '../../core/api/resources.ts';
import { describeGrants, downloadByToken, grantAccess } from '../../features/delivery/documents.ts';
import { deliverAgain } from '../../features/delivery/operations.ts';
import {
  ADMINS,
  type App,
  byId,
  idempotent,
  OVERSEERS,
  pdfResponse,
  READERS,
  type RouteContext,
  route,
  SUBMITTERS,
} from '../app.ts';
import { sendPdf } from '../download.ts';

export function documentRoutes(app: App, site: RouteContext): void {
  const { context } = site;
  const pdf = { 200: pdfResponse, 206: pdfResponse };

  const artifact = { params: byId.extend({ name: z.string() }), response: pdf };
  app.get(
    '/v1/jobs/:id/artifacts/:name',
    route(READERS, 'Documents', 'Download a signed PDF. Operators and auditors need a grant', artifact),
    async (request, reply) =>
      sendPdf(request, reply, await downloadByToken(context, request.bearer, request.job, request.params.name)),
  );

  app.post(
    '/v1/jobs/:id/grants',
    route(ADMINS, 'Documents', 'Let one token read this job for a time', {
      params: byId,
      body: newGrant,
      response: { 201: grant },
    }),
    ({ bearer, job, body }) => grantAccess(context, bearer, job, body),
  );

  const grants = { params: byId, response: { 200: z.object({ grants: z.array(grant) }) } };
  app.get(
    '/v1/jobs/:id/grants',
    route(OVERSEERS, 'Documents', "A job's grants, with their reasons", grants),
    async ({ job }) => ({ grants: await describeGrants(context, job) }),
  );

  const sending = {
    params: byId,
    headers: idempotent,
    body: newDeliveries,
    response: { 202: z.object({ deliveries: z.array(delivery) }) },
  };
  app.post(
    '/v1/jobs/:id/deliveries',
    route(SUBMITTERS, 'Delivery', 'Send the same signed documents to a further recipient', sending),
    async ({ bearer, job, body, headers }) => {
      const recipients = 'recipients' in body ? body.recipients : [body];
      const terms = { idempotencyKey: headers['idempotency-key'], ownUrl: site.url() };
      return { deliveries: await deliverAgain(context, bearer, job, recipients, terms) };
    },
  );
}
