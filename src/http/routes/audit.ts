import { PassThrough } from 'node:stream';
import * as z from 'zod';
import { TreeReader } from '../../adapters/database/log.ts';
import { LARGEST_JSON } from '../../adapters/system/files.ts';
import { jobOperations } from '../../app/jobs.ts';
import { newVerification, verification } from '../../core/api/inspection.ts';
import { consistencySpans } from '../../core/evidence/merkle.ts';
import { receiptSchema, verifyEvidenceOrReceipt } from '../../core/evidence/receipt.ts';
import { NotVerified } from '../../core/evidence/verifier.ts';
import { Refusal } from '../../core/refusal.ts';
import { signCheckpoint } from '../../engine/checkpoints.ts';
import { findJob } from '../../engine/queries/jobs.ts';
import { auditOperations } from '../../features/audit/operations.ts';
import { listPublicKeys, verifyStore } from '../../features/audit/verify-store.ts';
import { type App, AUDITORS, byId, pdfResponse, READERS, type RouteContext, route } from '../app.ts';

const TYPES = { jsonl: 'application/x-ndjson', csv: 'text/csv; charset=utf-8' };

export function auditRoutes(app: App, { context }: RouteContext): void {
  app.get(
    '/v1/jobs/:id/receipt',
    route(READERS, 'Audit', "A job's evidence and events, with their proofs", {
      params: byId,
      response: { 200: receiptSchema },
    }),
    ({ bearer, params }) => jobOperations(context, bearer).receipt(params),
  );

  app.get(
    '/v1/jobs/:id/certificate',
    route(READERS, 'Audit', 'The receipt on one page', { params: byId, response: { 200: pdfResponse } }),
    async ({ bearer, params }, reply) => {
      const certificate = await jobOperations(context, bearer).certificate(params);
      return reply.type('application/pdf').send(certificate);
    },
  );

  const growth = {
    querystring: z.strictObject({
      since: z.coerce.number().int().min(0).default(0).describe("An earlier checkpoint's size"),
    }),
    response: {
      200: z.object({ checkpoint: z.string(), proof: z.array(z.string()).describe('Of consistency, in base64') }),
    },
  };
  app.get(
    '/v1/audit/checkpoint',
    route(READERS, 'Audit', 'A signed checkpoint', growth),
    ({ bearer: { tenant }, query }) =>
      context.store.read(async (db) => {
        const { note, size } = await signCheckpoint(context, db, tenant);
        if (query.since > size) throw new Refusal(`The log has only ${size} events.`, 'invalid');
        const proof = await new TreeReader(db, tenant).hashesOf(consistencySpans(query.since, size));
        return { checkpoint: note, proof: proof.map((hash) => hash.toString('base64')) };
      }),
  );

  const exporting = {
    querystring: z.strictObject({ format: z.enum(['jsonl', 'csv']).default('jsonl') }),
    response: {},
  };
  app.get(
    '/v1/audit/export',
    route(AUDITORS, 'Audit', 'The whole log, ending with a checkpoint', exporting),
    async ({ bearer, query: { format } }, reply) => {
      const body = new PassThrough();
      const audit = auditOperations(context, bearer.tenant);
      await audit.checkpoint();
      audit.write(body, format).then(
        () => body.end(),
        (error) => body.destroy(error),
      );
      return reply
        .type(TYPES[format])
        .header('content-disposition', `attachment; filename="audit.${format}"`)
        .send(body);
    },
  );

  const count = z.number().nullable();
  const text = z.string().nullable();
  const verifying = {
    body: z
      .strictObject({ since: z.string().optional().describe('An earlier checkpoint, receipt or webhook') })
      .nullish(),
    response: {
      200: z.object({ verified: z.boolean(), reason: text, events: count, expired: count, checkpoint: text }),
    },
  };
  app.post('/v1/audit/verify', route(AUDITORS, 'Audit', 'Verify the stored log', verifying), ({ bearer, body }) =>
    verifyStore(context, bearer.tenant, body?.since),
  );

  const checking = route(READERS, 'Audit', "Verify evidence or a receipt against this installation's keys", {
    body: newVerification,
    response: { 200: verification },
  });
  app.post('/v1/verifications', { ...checking, bodyLimit: LARGEST_JSON }, async ({ body }) => {
    const keys = await listPublicKeys(context);
    try {
      // Some editors put a byte order mark first.
      const { jobId, statement, standing } = verifyEvidenceOrReceipt(body.evidence.trim(), keys);
      // Whoever holds a job's evidence may learn that it no longer stands, whichever tenant it is of.
      const job = await context.store.read((db) => findJob(db, jobId));
      const withdrawn = Boolean(job?.withdrawnAt ?? standing?.withdrawn);
      const supersededBy = job?.supersededBy ?? standing?.supersededBy ?? null;
      return { verified: true, reason: null, withdrawn, supersededBy, statement };
    } catch (error) {
      if (!(error instanceof NotVerified)) throw error;
      return { verified: false, reason: error.message, withdrawn: false, supersededBy: null, statement: null };
    }
  });
}
