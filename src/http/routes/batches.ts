import * as z from 'zod';
import { page } from '../../core/api/requests.ts';
import { batch, batchDocumentPage, batchPage, limits, newBatch } from '../../core/api/resources.ts';
import { UsageError } from '../../core/errors.ts';
import { parseWith } from '../../core/json.ts';
import { checkBacklog } from '../../engine/admission.ts';
import { getBatch } from '../../engine/batches.ts';
import { batchesBefore } from '../../engine/queries/batches.ts';
import { checkEntitlements } from '../../engine/request.ts';
import { Upload } from '../../engine/upload.ts';
import { describeBatch, listBatchDocuments, progressTracker } from '../../features/batches/progress.ts';
import { isContainer } from '../../intake/files/types.ts';
import { partName } from '../../intake/uploads/parts.ts';
import { submitUploads } from '../../intake/uploads/submit.ts';
import { unpackUploads } from '../../intake/uploads/unpack.ts';
import { sealKind } from '../../kinds/seal/kind.ts';
import { batchSchema } from '../../kinds/seal/schema.ts';
import { type App, byId, paged, READERS, type RouteContext, route, SUBMITTERS } from '../app.ts';
import { readForm } from '../form.ts';
import { formOf } from '../openapi.ts';
import { optionsOf, terms } from './submissions.ts';

/** How many uploads are put on record in one commit. */
const PREPARED = 32;

export function batchRoutes(app: App, site: RouteContext): void {
  const { context } = site;
  const { maxBatchSize, maxFileSize, maxUploadSize } = context.settings;
  const progressOf = progressTracker(context);

  const making = {
    ...terms,
    ...formOf('batch', batchSchema, { file: 'A PDF. It can be repeated', '*': 'More PDFs, under any name' }),
    response: { 202: newBatch, 200: newBatch },
  };
  app.post('/v1/batches', route(SUBMITTERS, 'Batches', 'Seal many PDFs', making), async (request, reply) => {
    const { bearer } = request;
    await checkBacklog(context, bearer.tenant);
    const uploads: Upload[] = [];
    let used = 0;
    async function take(chunks: AsyncIterable<Buffer>) {
      if (used === uploads.length)
        uploads.push(...Array.from({ length: PREPARED }, () => new Upload(context, bearer.tenant).prepare()));
      const upload = uploads[used++] as Upload;
      return { upload, inputs: [await upload.take(chunks)] };
    }
    const members: Upload[] = [];
    let kept = new Set<Upload>();
    try {
      const { value, files, passwords } = await readForm(request, {
        field: 'batch',
        parse: (json) => parseWith(batchSchema, json, 'The batch'),
        take,
        limits: { files: maxBatchSize, fileBytes: maxFileSize, totalBytes: maxUploadSize },
      });
      const { documents = {}, unpack, ...shared } = value ?? {};
      const own = new Map(Object.entries(documents).map(([name, given]) => [partName(name), given]));
      const sent = files.map(({ filename: name, file }) => ({
        name,
        ...file,
        passwords,
        kind: sealKind,
        request: { ...shared, ...own.get(name) },
      }));
      for (const given of [shared, ...own.values()])
        checkEntitlements(context, bearer.tenant, sealKind.references({ ...shared, ...given }));
      if (sent.length === 0) throw new UsageError('The form has no file. Send each PDF as a file part.');
      if (unpack && sent.some(({ name, request }) => isContainer(name) && (request.key ?? request.supersedes)))
        throw new UsageError(
          '"key" and "supersedes" are for one document. Give them to a member, as in "a.zip/b.pdf".',
        );
      const left = new AbortController();
      reply.raw.once('close', () => left.abort(new UsageError('The client has left.')));
      const { submissions, skipped } = unpack
        ? await unpackUploads(context, sent, {
            tenant: bearer.tenant,
            requestFor: (name, container) => ({ ...container, ...own.get(name) }),
            onUpload: (upload) => members.push(upload),
            signal: left.signal,
          })
        : { submissions: sent, skipped: undefined };
      if (submissions.length === 0) throw new UsageError('No file of the form holds a PDF.');
      checkNames(
        [...own.keys()],
        [...sent, ...submissions].map(({ name }) => name),
      );

      const contents = submissions.map(({ name, inputs, request: { key, embed } }) => [
        name,
        inputs[0]?.sha256,
        [key, embed],
      ]);
      const { id, isNew } = await submitUploads(context, bearer, submissions, {
        ...optionsOf(site, request),
        contents,
      });
      if (isNew) kept = new Set(submissions.map(({ upload }) => upload));
      reply.code(isNew ? 202 : 200).header('location', `/v1/batches/${id}`);
      return { ...(await describeBatch(context, await getBatch(context, bearer.tenant, id))), skipped };
    } finally {
      for (const upload of [...uploads, ...members]) if (!kept.has(upload)) void upload.discard();
    }
  });

  app.get(
    '/v1/limits',
    route(READERS, 'Batches', 'How much an upload may hold', { response: { 200: limits } }),
    () => ({
      maxFileSize,
      maxUploadSize,
      maxBatchSize,
    }),
  );

  app.get(
    '/v1/batches',
    route(READERS, 'Batches', 'List batches, newest first', { querystring: page, response: { 200: batchPage } }),
    async ({ bearer, query }) => {
      const found = await context.store.read((db) => batchesBefore(db, bearer.tenant, query.after, query.limit + 1));
      const [rows, next] = paged(found, query.limit, ({ id }) => id);
      return { batches: await Promise.all(rows.map(progressOf)), next };
    },
  );

  app.get(
    '/v1/batches/:id',
    route(READERS, 'Batches', "A batch's progress", { params: byId, response: { 200: batch } }),
    async ({ bearer, params }) => describeBatch(context, await getBatch(context, bearer.tenant, params.id)),
  );

  const listing = {
    params: byId,
    querystring: page.extend({
      after: z.coerce.number().int().min(0).default(0),
      order: z
        .enum(['upload', 'failures'])
        .default('upload')
        .describe('With "failures", the rejected and the parked come first'),
    }),
    response: { 200: batchDocumentPage },
  };
  app.get(
    '/v1/batches/:id/documents',
    route(READERS, 'Batches', "Each document's result", listing),
    async ({ bearer, params, query }) => {
      const found = await listBatchDocuments(
        context,
        await getBatch(context, bearer.tenant, params.id),
        query.after,
        query.limit + 1,
        query.order,
      );
      const [documents, next] = paged(found, query.limit, () => query.after + query.limit);
      return { documents, next };
    },
  );
}

function checkNames(described: string[], sent: string[]): void {
  const names = new Set(sent);
  const absent = described.find((name) => !names.has(name));
  if (absent !== undefined) throw new UsageError(`The batch describes "${absent}", and no file has that name.`);
}
