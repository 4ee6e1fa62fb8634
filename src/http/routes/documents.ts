import { Readable } from 'node:stream';
import type { FastifyReply, FastifyRequest } from 'fastify';
import parseRange from 'range-parser';
import * as z from 'zod';
import { newDeliveries, newGrant, newLinks } from '../../core/api/requests.ts';
import { delivery, grant, link } from '../../core/api/resources.ts';
import { Refusal } from '../../core/refusal.ts';
import {
  createLinks,
  type Download,
  describeGrants,
  downloadByLink,
  downloadByToken,
  grantAccess,
  revoke,
} from '../../features/delivery/documents.ts';
import { LINK_PATH } from '../../features/delivery/links.ts';
import { deliverAgain } from '../../features/delivery/operations.ts';
import {
  ADMINS,
  type App,
  byId,
  idempotent,
  OPERATORS,
  OVERSEERS,
  pdfResponse,
  READERS,
  type RouteContext,
  route,
  SUBMITTERS,
} from '../app.ts';
import { dispositionOf } from '../disposition.ts';
import { factsOf, httpError } from '../problems.ts';

const EXPIRED = `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>This link no longer works</title>
<body style="max-width:34rem;margin:15vh auto;padding:0 1rem;font:1.1rem/1.5 system-ui,sans-serif">
<h1>This link no longer works</h1>
<p>Links to signed documents expire after a short time, to keep the documents private.</p>
<p>Reply to the message that the link came in, or contact its sender, and ask for a new one.</p>
</body></html>`;

export function documentRoutes(app: App, site: RouteContext): void {
  const { context } = site;
  const pdf = { 200: pdfResponse, 206: pdfResponse };

  const artifact = { params: byId.extend({ name: z.string() }), response: pdf };
  app.get(
    '/v1/jobs/:id/artifacts/:name',
    route(READERS, 'Documents', 'Download a signed PDF. Operators and auditors need a grant', artifact),
    async (request, reply) =>
      stream(request, reply, await downloadByToken(context, request.bearer, request.job, request.params.name)),
  );

  app.get(
    `${LINK_PATH}:secret`,
    route('anyone', 'Documents', 'Download by a link', { params: z.object({ secret: z.string() }), response: pdf }),
    async (request, reply) => {
      try {
        return await stream(request, reply, await downloadByLink(context, request.params.secret));
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        return (reply as FastifyReply).code(factsOf(error).status).type('text/html; charset=utf-8').send(EXPIRED);
      }
    },
  );

  const linking = { params: byId, body: newLinks.nullish(), response: { 200: z.object({ links: z.array(link) }) } };
  app.post('/v1/jobs/:id/links', route(SUBMITTERS, 'Documents', 'Make download links', linking), async (request) => ({
    links: await createLinks(context, request.bearer, request.job, site.url(), request.body ?? {}),
  }));

  const revoking = {
    params: byId,
    // Strict, or a misspelt `link` would revoke them all.
    querystring: z.strictObject({ link: z.string().optional() }),
    response: { 200: z.object({ revoked: z.number() }) },
  };
  app.delete(
    '/v1/jobs/:id/links',
    route(['submitter', ...OPERATORS], 'Documents', "Revoke a job's links, or one of them", revoking),
    async ({ bearer, job, query }) => ({ revoked: await revoke(context, bearer, job, query.link) }),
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

/** Sends a PDF, or one range of it (RFC 9110 §14). Several ranges get the whole. */
async function stream(
  { headers, method }: FastifyRequest,
  reply: FastifyReply,
  { name, size, sha256, open }: Download,
): Promise<FastifyReply> {
  const etag = `"${sha256}"`;
  const ranges =
    headers.range && (headers['if-range'] ?? etag) === etag
      ? parseRange(size, headers.range, { combine: true })
      : undefined;
  if (ranges === -1) {
    reply.header('content-range', `bytes */${size}`);
    throw httpError(416, 'The range is outside the file.');
  }
  const range = typeof ranges === 'object' && ranges.type === 'bytes' && ranges.length === 1 ? ranges[0] : undefined;
  const { start, end } = range ?? { start: 0, end: size - 1 };
  const chunks = method === 'HEAD' ? Readable.from([], { objectMode: false }) : await open(start, end + 1);
  if (range) reply.code(206).header('content-range', `bytes ${start}-${end}/${size}`);
  return reply
    .type('application/pdf')
    .headers({
      etag,
      'accept-ranges': 'bytes',
      'content-length': end + 1 - start,
      'content-disposition': dispositionOf(name, 'attachment'),
    })
    .send(chunks);
}
