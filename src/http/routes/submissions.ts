import { buffer } from 'node:stream/consumers';
import type { FastifyReply, FastifyRequest } from 'fastify';
import * as z from 'zod';
import { describeJob } from '../../app/history.ts';
import { resubmission } from '../../core/api/requests.ts';
import { submitted } from '../../core/api/resources.ts';
import { UsageError } from '../../core/errors.ts';
import { parseWith } from '../../core/json.ts';
import { checkBacklog } from '../../engine/admission.ts';
import type { UploadedSubmission } from '../../engine/prepare.ts';
import { checkEntitlements } from '../../engine/request.ts';
import type { Submitted } from '../../engine/submit.ts';
import { Upload } from '../../engine/upload.ts';
import { bytesReader, matchParts, type PartReader, uploadReader } from '../../intake/uploads/parts.ts';
import { preview } from '../../intake/uploads/preview.ts';
import { resubmit } from '../../intake/uploads/resubmit.ts';
import { submitUpload } from '../../intake/uploads/submit.ts';
import { packetKind } from '../../kinds/packet/kind.ts';
import { type Packet, packetShape, parsePacket } from '../../kinds/packet/schema.ts';
import { sealKind } from '../../kinds/seal/kind.ts';
import { sealSchema } from '../../kinds/seal/schema.ts';
import { type App, byId, idempotent, pdfResponse, type RouteContext, route, SUBMITTERS } from '../app.ts';
import { dispositionOf } from '../disposition.ts';
import { type Form, readForm } from '../form.ts';
import { formOf } from '../openapi.ts';

export const terms = {
  headers: idempotent,
  querystring: z.object({
    resubmit: z.stringbool().optional().describe('Take the key of a job that was rejected without a signature'),
  }),
};
const response = {
  202: submitted.describe('A new job, which is durable'),
  200: submitted.describe('The job that has this key already'),
};
const packetForm = formOf(
  'packet',
  packetShape,
  {
    document: 'The PDF whose id is "document", as in the example',
    '*': 'One file a document, named by its id, and one for each image of a letter, named as the letter names it',
  },
  { json: { schemaVersion: 1, key: 'example', documents: [{ id: 'document' }] }, required: ['packet'] },
);
const MOST_DOCUMENTS = 1000;

type Submission = FastifyRequest<{ Querystring: { resubmit?: boolean }; Headers: { 'idempotency-key'?: string } }>;

export const optionsOf = (site: RouteContext, { query, headers }: Submission) => ({
  ...query,
  idempotencyKey: headers['idempotency-key'],
  ownUrl: site.url(),
});

export function submissionRoutes(app: App, site: RouteContext): void {
  const { context } = site;
  const { maxFileSize, maxUploadSize, maxPacketSize, maxPreviewSize } = context.settings;

  async function answer(reply: FastifyReply, { job, outcome, warnings }: Submitted & { warnings: string[] }) {
    reply.code(outcome === 'accepted' ? 202 : 200).header('location', `/v1/jobs/${job.id}`);
    const resource = await describeJob(context, job);
    return { ...resource, warnings: [...warnings, ...resource.warnings] };
  }
  async function receive(
    request: Submission,
    reply: FastifyReply,
    read: (upload: Upload) => Promise<Omit<UploadedSubmission, 'upload'>>,
  ) {
    const { bearer } = request;
    await checkBacklog(context, bearer.tenant);
    const upload = new Upload(context, bearer.tenant);
    try {
      return await answer(
        reply,
        await submitUpload(context, bearer, { ...(await read(upload)), upload }, optionsOf(site, request)),
      );
    } catch (error) {
      void upload.discard();
      throw error;
    }
  }
  const packetFor = (tenant: string) => (json: unknown) => {
    const packet = parsePacket(json, 'The packet');
    checkEntitlements(context, tenant, packetKind.references(packet));
    return packet;
  };

  app.post(
    '/v1/packets',
    route(SUBMITTERS, 'Submit', 'Make a packet', { ...terms, ...packetForm, response }),
    (request, reply) =>
      receive(request, reply, async (upload) => {
        const totalBytes = Math.min(maxPacketSize, maxUploadSize);
        const limits = { files: MOST_DOCUMENTS, fileBytes: maxFileSize, totalBytes };
        const form = await readForm(request, {
          field: 'packet',
          parse: packetFor(request.bearer.tenant),
          take: (chunks) => upload.take(chunks),
          limits,
        });
        const { packet, files } = await matched(form, uploadReader(context, upload));
        return { kind: packetKind, request: packet, inputs: files, passwords: form.passwords };
      }),
  );

  const sealForm = formOf('seal', sealSchema, { file: 'The PDF' }, { required: ['file'] });
  app.post(
    '/v1/seals',
    route(SUBMITTERS, 'Submit', 'Seal one PDF', { ...terms, ...sealForm, response }),
    (request, reply) =>
      receive(request, reply, async (upload) => {
        const limits = { files: 1, fileBytes: maxFileSize, totalBytes: Math.min(maxFileSize, maxUploadSize) };
        const parse = (json: unknown) => parseWith(sealSchema, json, 'The seal');
        const form = await readForm(request, { field: 'seal', parse, take: (chunks) => upload.take(chunks), limits });
        const { value: seal = {}, files, passwords } = form;
        if (files.length === 0) throw new UsageError('The form has no file. Send the PDF as a file part.');
        return { kind: sealKind, request: seal, inputs: files.map(({ file }) => file), passwords };
      }),
  );

  const again = { params: byId, body: resubmission.nullish(), response };
  app.post(
    '/v1/jobs/:id/resubmit',
    route(SUBMITTERS, 'Submit', "Make a new job of a rejected one's uploads", again),
    async ({ bearer, job, body }, reply) => answer(reply, await resubmit(context, bearer, job, body ?? {}, site.url())),
  );

  const previewing = {
    ...packetForm,
    querystring: z.object({ output: z.string().optional() }),
    response: { 200: pdfResponse },
  };
  app.post(
    '/v1/previews',
    route(SUBMITTERS, 'Submit', 'See a small packet, unsigned and watermarked. Nothing is stored', previewing),
    async (request, reply) => {
      const { tenant } = request.bearer;
      const limits = { files: MOST_DOCUMENTS, fileBytes: maxPreviewSize, totalBytes: maxPreviewSize };
      const form = await readForm(request, {
        field: 'packet',
        parse: packetFor(tenant),
        take: (chunks) => buffer(chunks),
        limits,
      });
      const left = new AbortController();
      reply.raw.once('close', () => left.abort(new UsageError('The client has left.')));
      try {
        const { name, bytes } = await preview(context, tenant, {
          ...(await matched(form, bytesReader(context, left.signal))),
          passwords: form.passwords,
          output: request.query.output,
          signal: left.signal,
        });
        reply.raw.once('close', () => bytes.fill(0));
        return reply.type('application/pdf').header('content-disposition', dispositionOf(name, 'inline')).send(bytes);
      } finally {
        for (const { file } of form.files) file.fill(0);
      }
    },
  );
}

function matched<File>({ value: packet, files }: Form<Packet, File>, read: PartReader<File>) {
  if (!packet) throw new UsageError('The form has no field named "packet".');
  return matchParts(packet, files, read);
}
