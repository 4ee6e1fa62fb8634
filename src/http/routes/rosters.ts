import { buffer } from 'node:stream/consumers';
import type { FastifyReply, FastifyRequest } from 'fastify';
import * as z from 'zod';
import type { Input } from '../../adapters/threads/input.ts';
import { sheetOutline } from '../../core/api/outline.ts';
import { roster } from '../../core/api/resources.ts';
import { UsageError } from '../../core/errors.ts';
import { parseWith } from '../../core/json.ts';
import { Refusal } from '../../core/refusal.ts';
import { SHEET_LIMITS } from '../../core/sheets/rows.ts';
import { checkBacklog } from '../../engine/admission.ts';
import { getBatch } from '../../engine/batches.ts';
import { Upload } from '../../engine/upload.ts';
import { describeBatch } from '../../features/batches/progress.ts';
import { Pattern } from '../../intake/roster/pattern.ts';
import { outlineSheet, type SheetOptions } from '../../intake/roster/sheet.ts';
import { inputOf } from '../../intake/uploads/parts.ts';
import { checkRoster, previewRow, submitRoster, type UploadedRoster } from '../../intake/uploads/roster.ts';
import { type App, idempotent, pdfResponse, type RouteContext, route, SUBMITTERS } from '../app.ts';
import { dispositionOf } from '../disposition.ts';
import { readForm } from '../form.ts';
import { formOf } from '../openapi.ts';

const ROWS = 'The roster, as CSV or .xlsx';

const rosterForm = formOf(
  'packet',
  z.looseObject({}).describe('A packet, with {Column} in any of its strings'),
  {
    rows: `${ROWS}. The example needs a column named ID`,
    document: 'The PDF whose id is "document", as in the example',
    '*': 'A shared document, named by its id; or one that rows choose, named by its path',
  },
  {
    json: { schemaVersion: 1, key: ['{ID}', 'example'], documents: [{ id: 'document' }] },
    required: ['packet', 'rows'],
  },
);

const sheetQuery = z.object({
  sheet: z.string().optional().describe("The workbook's sheet, by its name or number"),
  locale: z.string().optional().describe("Whose Excel shows the workbook's numbers and dates, such as en-GB"),
});

const outlineTerms = z.strictObject({
  expected: z
    .array(z.string())
    .optional()
    .describe('Names that columns may have. They help to find the sheet and its header'),
});

export function rosterRoutes(app: App, site: RouteContext): void {
  const { context } = site;
  const { maxBatchSize, maxFileSize, maxUploadSize, maxPreviewSize } = context.settings;

  async function receive<File extends Input>(
    request: FastifyRequest<{ Querystring: SheetOptions }>,
    reply: FastifyReply,
    limits: { fileBytes: number; totalBytes: number },
    take: (chunks: AsyncIterable<Buffer>) => Promise<File>,
  ): Promise<UploadedRoster<File>> {
    const left = new AbortController();
    reply.raw.once('close', () => left.abort(new UsageError('The client has left.')));
    let rows: Promise<Buffer> | undefined;
    const form = await readForm(request, {
      field: 'packet',
      parse: (json) => new Pattern(json, 'The packet'),
      async take(chunks, field) {
        if (field !== 'rows' || rows) return take(chunks);
        rows = buffer(sheetChunks(chunks));
        await rows;
        return undefined;
      },
      limits: { ...limits, files: maxBatchSize },
    });
    if (!form.value) throw new UsageError('The form has no field named "packet".');
    if (!rows) throw new UsageError('The form has no file part named "rows". Send the roster in it.');
    const { sheet, locale } = request.query;
    return {
      pattern: form.value,
      sheet: { name: 'The roster', bytes: await rows, sheet, locale },
      parts: form.files.flatMap(({ file, ...names }) => (file ? { ...names, file } : [])),
      passwords: form.passwords,
      ownUrl: site.url(),
      signal: left.signal,
    };
  }
  function receiveInMemory(request: FastifyRequest<{ Querystring: SheetOptions }>, reply: FastifyReply) {
    return receive(request, reply, { fileBytes: maxPreviewSize, totalBytes: maxPreviewSize }, async (chunks) => {
      const bytes = await buffer(chunks);
      reply.raw.once('close', () => bytes.fill(0));
      return inputOf(bytes);
    });
  }

  const making = {
    ...rosterForm,
    headers: idempotent,
    querystring: sheetQuery.extend({
      dryRun: z.stringbool().optional().describe('Render and check each packet, but sign, store and send nothing'),
    }),
    response: { 202: roster.describe('A new batch'), 200: roster.describe('No new batch was made') },
  };
  app.post(
    '/v1/rosters',
    route(SUBMITTERS, 'Batches', 'Make a packet for each key among the rows of a sheet', making),
    async (request, reply) => {
      const { bearer, query, headers } = request;
      if (query.dryRun) {
        const { packets, notices } = await checkRoster(context, bearer.tenant, await receiveInMemory(request, reply));
        return { batch: null, packets, warnings: notices };
      }
      await checkBacklog(context, bearer.tenant);
      const staging = new Upload(context, bearer.tenant);
      try {
        const given = await receive(
          request,
          reply,
          { fileBytes: maxFileSize, totalBytes: maxUploadSize },
          async (chunks) => {
            const stored = await staging.take(chunks);
            return { ...stored, ...context.vault.fileOf(staging.key, stored.objectId) };
          },
        );
        const terms = { idempotencyKey: headers['idempotency-key'], ownUrl: given.ownUrl };
        const { made, packets, notices } = await submitRoster(context, bearer, { ...given, staging }, terms);
        if (made) reply.code(made.isNew ? 202 : 200).header('location', `/v1/batches/${made.id}`);
        const batch = made ? await describeBatch(context, await getBatch(context, bearer.tenant, made.id)) : null;
        return { batch, packets, warnings: notices };
      } finally {
        await staging.discard();
      }
    },
  );

  const outlining = {
    ...formOf('roster', outlineTerms, { rows: ROWS }, { json: { expected: ['Name'] }, required: ['rows'] }),
    querystring: sheetQuery,
    response: { 200: sheetOutline },
  };
  app.post(
    '/v1/rosters/columns',
    route(SUBMITTERS, 'Batches', "List a roster's sheets and columns. Nothing is stored", outlining),
    async (request, reply) => {
      const { value, files } = await readForm(request, {
        field: 'roster',
        parse: (json) => parseWith(outlineTerms, json, 'The roster'),
        take: buffer,
        limits: { files: 1, fileBytes: SHEET_LIMITS.bytes, totalBytes: SHEET_LIMITS.bytes },
      });
      const [part] = files;
      if (!part) throw new UsageError('The form has no file part named "rows". Send the roster in it.');
      const left = new AbortController();
      reply.raw.once('close', () => left.abort(new UsageError('The client has left.')));
      const sheet = { ...request.query, name: 'The roster', bytes: part.file };
      return outlineSheet(context, sheet, value?.expected ?? [], left.signal);
    },
  );

  const previewing = {
    ...rosterForm,
    querystring: sheetQuery.extend({ row: z.coerce.number().int().min(1), output: z.string().optional() }),
    response: { 200: pdfResponse },
  };
  app.post(
    '/v1/rosters/previews',
    route(SUBMITTERS, 'Batches', "See one row's packet, unsigned and watermarked. Nothing is stored", previewing),
    async (request, reply) => {
      const { bearer, query } = request;
      const given = await receiveInMemory(request, reply);
      const { name, bytes } = await previewRow(context, bearer.tenant, given, query.row, query.output);
      reply.raw.once('close', () => bytes.fill(0));
      return reply.type('application/pdf').header('content-disposition', dispositionOf(name, 'inline')).send(bytes);
    },
  );
}

async function* sheetChunks(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > SHEET_LIMITS.bytes)
      throw new Refusal(`A roster may have ${SHEET_LIMITS.bytes / 2 ** 20} MiB at most.`, 'too_large');
    yield chunk;
  }
}
