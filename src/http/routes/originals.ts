import type { Readable } from 'node:stream';
import type { FastifyReply, FastifyRequest } from 'fastify';
import * as z from 'zod';
import { describeOriginals, downloadOriginal, openResult } from '../../app/documents.ts';
import { recovery } from '../../core/api/requests.ts';
import { original } from '../../core/api/resources.ts';
import { getBatch } from '../../engine/batches.ts';
import { checkEntitlements, resolveSecret } from '../../engine/request.ts';
import { openArchive } from '../../features/audit/archive/write.ts';
import { type BundleRef, selectJobs } from '../../features/audit/bundle/select.ts';
import { openBundle } from '../../features/audit/bundle/write.ts';
import { findAccess, requireAccess } from '../../features/delivery/documents.ts';
import { type App, byId, fileResponse, pdfResponse, READERS, type RouteContext, route } from '../app.ts';
import { dispositionOf } from '../disposition.ts';
import { sendPdf } from '../download.ts';

export function originalRoutes(app: App, { context }: RouteContext): void {
  const listing = { params: byId, response: { 200: z.object({ originals: z.array(original) }) } };
  app.get(
    '/v1/jobs/:id/originals',
    route(READERS, 'Documents', "A job's inputs, and whether each is kept", listing),
    async ({ job }) => ({ originals: await describeOriginals(context, job) }),
  );

  const file = fileResponse('The file as it arrived', 'application/octet-stream');
  app.get(
    '/v1/jobs/:id/originals/:document',
    route(READERS, 'Documents', 'Download an original. Operators and auditors need a grant', {
      params: byId.extend({ document: z.string() }),
      response: { 200: file, 206: file },
    }),
    async (request, reply) => {
      const { bearer, job, params } = request;
      const { reasonCode } = await requireAccess(context, bearer, job);
      return sendPdf(request, reply, await downloadOriginal(context, bearer, job, params.document, reasonCode));
    },
  );

  app.post(
    '/v1/jobs/:id/result',
    route(READERS, 'Documents', "Derive a seal's PDF from its original. Operators and auditors need a grant", {
      params: byId,
      body: recovery.nullish(),
      response: { 200: pdfResponse },
    }),
    async ({ bearer, job, body }, reply) => {
      const { reasonCode } = await requireAccess(context, bearer, job);
      const refs = [body?.password && { password: body.password }, body?.secret].flatMap((ref) => ref || []);
      checkEntitlements(context, bearer.tenant, { passwords: refs, documentIds: [], signer: undefined });
      const secrets = refs.map((ref) => resolveSecret(context, ref, 'The request'));
      const gone = new AbortController();
      reply.raw.once('close', () => gone.abort());
      const { size, chunks } = await openResult(context, bearer, job, { secrets, signal: gone.signal }, reasonCode);
      return send(reply.header('content-length', size), 'result.pdf', 'application/pdf', chunks);
    },
  );

  async function sendBundle({ bearer }: FastifyRequest, reply: FastifyReply, ref: BundleRef) {
    const selection = await selectJobs(context, bearer, ref);
    const { chunks } = await openBundle(context, bearer, selection, (job) => findAccess(context, bearer, job));
    return send(reply, 'audit.zip', 'application/zip', chunks);
  }
  const response = { 200: fileResponse('A zip', 'application/zip') };
  const limit = 'Operators and auditors get documents only by a grant';
  app.get(
    '/v1/jobs/:id/bundle',
    // A HEAD would be recorded as a read.
    {
      ...route(READERS, 'Audit', `A job and its versions. ${limit}`, { params: byId, response }),
      exposeHeadRoute: false,
    },
    (request, reply) => sendBundle(request, reply, { id: request.job.id }),
  );
  app.get(
    '/v1/batches/:id/archive',
    {
      ...route(READERS, 'Batches', `A batch's results, their evidence and a report. ${limit}`, {
        params: byId,
        response,
      }),
      exposeHeadRoute: false,
    },
    async ({ bearer, params }, reply) => {
      const batch = await getBatch(context, bearer.tenant, params.id);
      const { chunks } = openArchive(context, bearer, batch, (job) => findAccess(context, bearer, job));
      return send(reply, `batch-${batch.id.slice(-8)}.zip`, 'application/zip', chunks);
    },
  );
  const body = z.strictObject({ subject: z.string().trim().min(1).max(1000) });
  app.post(
    '/v1/subjects/bundle',
    route(READERS, 'Audit', `A subject's jobs and their versions. ${limit}`, { body, response }),
    (request, reply) => sendBundle(request, reply, request.body),
  );
}

function send(reply: FastifyReply, name: string, type: string, chunks: Readable): FastifyReply {
  if (reply.raw.destroyed) chunks.destroy();
  return reply.type(type).header('content-disposition', dispositionOf(name, 'attachment')).send(chunks);
}
