import { LARGEST_JSON } from '../../adapters/system/files.ts';
import { history } from '../../app/history.ts';
import { newVerification, timeline, verification } from '../../core/api/inspection.ts';
import { verifyEvidenceOrReceipt } from '../../core/evidence/receipt.ts';
import { NotVerified } from '../../core/evidence/verifier.ts';
import { listPublicKeys } from '../../features/audit/verify-store.ts';
import { type App, byId, jobAt, READERS, type RouteContext, route } from '../app.ts';

export function inspectionRoutes(app: App, site: RouteContext): void {
  const { context } = site;

  app.get(
    '/v1/jobs/:id/timeline',
    route(READERS, 'Jobs', 'A job, with its attempts, signer calls, events and retention', {
      params: byId,
      response: { 200: timeline },
    }),
    async (request) => {
      const { manifest: documents, events, ...rest } = await history(context, await jobAt(site, request));
      return { ...rest, documents, events: events.map((event) => ({ ...event })) };
    },
  );

  const verifying = route(READERS, 'Audit', "Verify evidence or a receipt against this installation's keys", {
    body: newVerification,
    response: { 200: verification },
  });
  app.post('/v1/verifications', { ...verifying, bodyLimit: LARGEST_JSON }, async ({ body }) => {
    const keys = await listPublicKeys(context);
    try {
      // Some editors put a byte order mark first.
      return { verified: true, reason: null, statement: verifyEvidenceOrReceipt(body.evidence.trim(), keys) };
    } catch (error) {
      if (!(error instanceof NotVerified)) throw error;
      return { verified: false, reason: error.message, statement: null };
    }
  });
}
