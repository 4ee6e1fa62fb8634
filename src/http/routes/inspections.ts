import { buffer } from 'node:stream/consumers';
import * as z from 'zod';
import { withCandidates } from '../../adapters/secrets/keys.ts';
import { inspectInput } from '../../app/inspect.ts';
import { inspection } from '../../core/api/outline.ts';
import { UsageError } from '../../core/errors.ts';
import { parseWith } from '../../core/json.ts';
import { inputOf } from '../../intake/uploads/parts.ts';
import { type App, type RouteContext, route, SUBMITTERS } from '../app.ts';
import { readForm } from '../form.ts';
import { formOf } from '../openapi.ts';

const terms = z.strictObject({ name: z.string().optional().describe("Default: the part's file name") });

export function inspectionRoutes(app: App, { context }: RouteContext): void {
  const { maxPreviewSize } = context.settings;
  const inspecting = {
    ...formOf(
      'inspection',
      terms,
      { file: 'A PDF, or a letter whose name ends in .md or .docx' },
      { required: ['file'] },
    ),
    response: { 200: inspection },
  };
  app.post(
    '/v1/inspections',
    route(SUBMITTERS, 'Submit', "List a PDF's form fields, or a letter's placeholders. Nothing is stored", inspecting),
    async (request, reply) => {
      const { value, files, passwords } = await readForm(request, {
        field: 'inspection',
        parse: (json) => parseWith(terms, json, 'The inspection'),
        take: buffer,
        limits: { files: 1, fileBytes: maxPreviewSize, totalBytes: maxPreviewSize },
      });
      const [part] = files;
      if (!part) throw new UsageError('The form has no file. Send the PDF or the letter as a file part.');
      const left = new AbortController();
      reply.raw.once('close', () => left.abort(new UsageError('The client has left.')));
      const [name, input, { signal }] = [value?.name ?? part.filename, inputOf(part.file), left];
      const keys = context.secrets.keysOf(request.bearer.tenant);
      return withCandidates(context.pool, [keys], { input, signal }, (fitting) =>
        inspectInput(context.pool, { name, input, passwords: [...passwords, ...fitting] }, signal),
      ).finally(() => part.file.fill(0));
    },
  );
}
