import { buffer } from 'node:stream/consumers';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import type { MultipartFile } from '@fastify/multipart';
import type { FastifyRequest } from 'fastify';
import { LARGEST_JSON } from '../adapters/system/files.ts';
import { codeOf, UsageError } from '../core/errors.ts';
import { parseJson } from '../core/json.ts';
import { Refusal } from '../core/refusal.ts';
import { partName } from '../intake/uploads/parts.ts';
import { httpError } from './problems.ts';

interface FormPlan<Value, File> {
  /** The field that holds JSON. It may come as a file, too. A later file of that name is a document. */
  field: string;
  /** Called as soon as that field has come, so that a mistake is refused before the uploads that follow it. */
  parse(json: unknown): Value;
  take(chunks: AsyncIterable<Buffer>, field: string): Promise<File>;
  limits: { files: number; fileBytes: number; totalBytes: number };
}

export interface Form<Value, File> {
  value: Value | undefined;
  /** Of the `password` fields. */
  passwords: string[];
  files: { field: string; filename: string; file: File }[];
}

/** How many files may be on their way to the disk while the next is read. */
const UNSETTLED_FILES = 16;
const MOST_PASSWORDS = 1000;

const tooLarge = (what: string, limit: number) =>
  new Refusal(`${what} may have ${limit.toLocaleString('en')} bytes at most.`, 'too_large');

/** Reads a multipart request as a stream. */
export async function readForm<Value, File>(
  request: FastifyRequest,
  plan: FormPlan<Value, File>,
): Promise<Form<Value, File>> {
  const { field, limits } = plan;
  if (!request.isMultipart())
    throw httpError(415, `Send multipart/form-data, with the JSON in a field named "${field}".`);
  if (Number(request.headers['content-length']) > limits.totalBytes + LARGEST_JSON)
    throw tooLarge('This request', limits.totalBytes);
  const form: Omit<Form<Value, File>, 'files'> = { value: undefined, passwords: [] };
  const files: Promise<Form<Value, File>['files'][number]>[] = [];
  const budget = { left: limits.totalBytes };

  const most = {
    parts: limits.files + MOST_PASSWORDS + 2,
    fieldSize: LARGEST_JSON,
    fileSize: Number.POSITIVE_INFINITY,
  };
  for await (const part of unlessMalformed(request.parts({ limits: most, preservePath: true }))) {
    if (part.fieldname === field && form.value === undefined) {
      const json = part.type === 'file' ? await readText(part) : part.value;
      if (part.type === 'field' && part.valueTruncated) throw tooLarge(`The field "${field}"`, LARGEST_JSON);
      form.value = plan.parse(typeof json === 'string' ? parseJson(json, `the field "${field}"`) : json);
    } else if (part.type === 'file') {
      if (files.length >= limits.files)
        throw new Refusal(`This request may have ${limits.files} files at most.`, 'too_large');
      const names = {
        field: partName(part.fieldname ?? ''),
        filename: partName(part.filename || part.fieldname || ''),
      };
      const taken = plan.take(bounded(part, limits, budget), names.field).then((file) => ({ ...names, file }));
      // A file that is no longer read would stop the whole stream, so its failure is met here.
      await Promise.race([taken, new Promise((resolve) => part.file.once('end', resolve))]);
      await files.at(-UNSETTLED_FILES);
      files.push(taken);
      taken.catch(() => {});
    } else if (part.fieldname === 'password') {
      if (form.passwords.push(String(part.value).slice(0, 1024)) > MOST_PASSWORDS)
        throw new Refusal(`This request may have ${MOST_PASSWORDS} passwords at most.`, 'too_large');
    } else if (part.fieldname === field) throw new UsageError(`The form has the field "${field}" twice. Send it once.`);
    // /docs sends an empty field for a file that was not chosen.
    else if (part.value !== '')
      throw new UsageError(
        `The form has a field that is not "${field}", "password" or a file. A file needs a filename.`,
      );
  }
  return { ...form, files: await Promise.all(files) };
}

async function* bounded(
  { file }: MultipartFile,
  { fileBytes, totalBytes }: FormPlan<unknown, unknown>['limits'],
  budget: { left: number },
) {
  let size = 0;
  for await (const chunk of unlessMalformed<Buffer>(file)) {
    size += chunk.length;
    budget.left -= chunk.length;
    if (size > fileBytes) throw tooLarge('A file', fileBytes);
    if (budget.left < 0) throw tooLarge('This request', totalBytes);
    yield chunk;
  }
}

async function readText(part: MultipartFile): Promise<string> {
  const limits = { files: 1, fileBytes: LARGEST_JSON, totalBytes: LARGEST_JSON };
  return legacyHookDecode(await buffer(bounded(part, limits, { left: LARGEST_JSON })), 'utf-8');
}

/** What goes wrong in reading a request is the client's doing. */
async function* unlessMalformed<T>(items: AsyncIterable<T>): AsyncGenerator<T> {
  try {
    yield* items;
  } catch (error) {
    if (codeOf(error) === 'FST_PARTS_LIMIT')
      throw new Refusal('The request has too many parts.', 'too_large', undefined, { cause: error });
    if (codeOf(error) === 'FST_INVALID_JSON_FIELD_ERROR')
      throw new UsageError('A field that is marked as JSON is not JSON, or is over 4 MiB.', { cause: error });
    if (codeOf(error) === 'FST_PROTO_VIOLATION')
      throw new UsageError('A part has a reserved name, such as "constructor". Give it another.', { cause: error });
    throw new UsageError('The multipart body is malformed, or ends too early. Send it again.', { cause: error });
  }
}
