import type { FastifyReply, FastifyRequest } from 'fastify';
import * as z from 'zod';
import { newLinks } from '../../core/api/requests.ts';
import { link } from '../../core/api/resources.ts';
import { Refusal } from '../../core/refusal.ts';
import { loadBrand } from '../../features/delivery/brand.ts';
import { createLinks, revoke } from '../../features/delivery/documents.ts';
import { LINK_PATH } from '../../features/delivery/links.ts';
import { noticePage } from '../../features/delivery/page.ts';
import { recordTransfer } from '../../features/delivery/progress.ts';
import { isRenewable, renew } from '../../features/delivery/renewal.ts';
import { downloadByLink, findVisit, hasPage, showDocuments, type Visit } from '../../features/delivery/visit.ts';
import type { Phrases } from '../../features/templates/words.ts';
import { type App, byId, OPERATORS, pdfResponse, type RouteContext, route, SUBMITTERS } from '../app.ts';
import { sendPdf } from '../download.ts';
import { traceOf } from '../log.ts';
import { answerFailure, sendPage, wantsHtml } from '../pages.ts';

export function linkRoutes(app: App, site: RouteContext): void {
  const { context } = site;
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

  // In a scope of its own, so that no other route takes a browser's form.
  app.register(async (scope) => readerRoutes(scope as App, site));
}

const params = z.object({ secret: z.string() });
const choice = z.object({
  file: z
    .string()
    .regex(/^\d{1,6}$/)
    .optional()
    .describe("Which of a mail's PDFs to give, instead of the page"),
});

function readerRoutes(app: App, { context }: RouteContext): void {
  const { store } = context;
  const recording = new Set<Promise<void>>();
  app.addHook('onClose', async () => void (await Promise.all(recording)));
  app.addContentTypeParser(
    'application/x-www-form-urlencoded',
    { parseAs: 'string', bodyLimit: 1000 },
    (_, body: string, done) => done(null, Object.fromEntries(new URLSearchParams(body))),
  );

  const tell = async (reply: FastifyReply, { job }: Visit, status: number, notice: keyof Phrases) =>
    sendPage(reply, status, noticePage(await loadBrand(context, job), notice));

  /** Answers for a link that has ended, and leaves one that works to `serve`. */
  async function follow(
    request: FastifyRequest<{ Params: { secret: string } }>,
    reply: FastifyReply,
    serve: (visit: Visit) => Promise<FastifyReply>,
  ): Promise<FastifyReply> {
    const visit = await store.read((db) => findVisit(context, db, request.params.secret));
    if (!visit) throw new Refusal('There is no such link.', 'not_found');
    try {
      if (!visit.ending) return await serve(visit);
      const mayRenew = await store.read((db) => isRenewable(context, db, visit));
      return await tell(reply, visit, 410, mayRenew ? 'renewable' : visit.ending);
    } catch (error) {
      return answerFailure(error, request, reply, await loadBrand(context, visit.job).catch(() => undefined));
    }
  }

  app.get(
    `${LINK_PATH}:secret`,
    route('anyone', 'Documents', "Download by a link. A mail's link gives a page if HTML is asked for", {
      params,
      querystring: choice,
      response: { 200: pdfResponse, 206: pdfResponse },
    }),
    (request, reply) =>
      follow(request, reply, async (visit) => {
        const file = hasPage(visit) ? request.query.file : undefined;
        if (hasPage(visit) && file === undefined && wantsHtml(request))
          return sendPage(reply, 200, await showDocuments(context, visit));
        const position = Number(file ?? visit.link.position);
        const download = await downloadByLink(context, visit, position);
        if (!download) return tell(reply, visit, 404, 'unknown');
        return sendPdf(request, reply, download, (transfer) => {
          if (!visit.message) return;
          const recorded: Promise<void> = transfer
            .then((sent) => recordTransfer(context, request.params.secret, visit, position, sent))
            .catch((error) => request.log.error(traceOf(error), 'download not recorded'))
            .finally(() => recording.delete(recorded));
          recording.add(recorded);
        });
      }),
  );

  const body = choice.extend({ renew: z.string().optional() }).nullish();
  app.post(
    `${LINK_PATH}:secret`,
    { config: { roles: 'anyone' }, schema: { hide: true, params, body } },
    async (request, reply) => {
      const { secret } = request.params;
      const { file, renew: isRenewal } = request.body ?? {};
      const renewal = isRenewal ? await renew(context, secret) : undefined;
      if (renewal?.wait === 0) return tell(reply, renewal.visit, 200, 'renewed');
      if (renewal)
        return tell(reply.header('retry-after', Math.ceil(renewal.wait / 1000)), renewal.visit, 429, 'renewedBefore');
      return follow(request, reply, async (visit) => {
        if (!hasPage(visit)) throw new Refusal('This link has no page. Fetch it with GET.', 'not_found');
        // The file itself comes by GET, which a phone's download manager can repeat and resume.
        return reply.redirect(file ? `${secret}?file=${file}` : secret, 303);
      });
    },
  );
}
