import * as z from 'zod';
import {
  count,
  handling,
  key,
  label,
  MOST,
  outputName,
  secret,
  signatureSchema,
  text,
} from '../../core/api/submission.ts';
import { parseWith } from '../../core/json.ts';
import { letterFormatOf } from '../../core/letters/letter.ts';
import type { Fields } from '../../core/letters/scope.ts';
import { normalised } from '../../core/pdf/forms/names.ts';
import { parseRanges } from './ranges.ts';

const PACKET_SCHEMA_VERSION = 1;

/** It stays as it is written, since a form may have two names that differ only in a space. */
const fieldName = z
  .string()
  .max(1000)
  .refine((name) => label.safeParse(name).success, 'expected 1 to 200 characters');

const pages = z
  .union([z.string(), count.transform(String)])
  .refine((given) => parseRanges(given), 'expected pages such as "1-2", "3" or "4, 6-"');

const value = z.union([text, z.boolean(), z.number().transform(String), z.null()]);

/** A letter calls an item that is a plain value `{.}`. */
const item = z.union([z.record(label, value), value.transform((plain) => ({ '.': plain }))]);

const fields = z.record(
  fieldName,
  z.union([...value.options, z.array(item).max(MOST)], {
    error: `expected text of up to 10,000 characters, a number, true, false, null, or a list of up to ${MOST} items`,
  }),
);

const document = z.strictObject({
  id: label,
  file: z.string().min(1).optional(),
  letter: z.string().refine(letterFormatOf, 'expected the name of a .md or .docx file').optional(),
  images: z.record(label, z.string().min(1)).optional(),
  paper: z
    .string()
    .trim()
    .toLowerCase()
    .pipe(z.enum(['a4', 'letter'], { error: 'expected "A4" or "Letter"' }))
    .optional(),
  fields: fields.optional(),
  sha256: z
    .string()
    .trim()
    .toLowerCase()
    .regex(/^[0-9a-f]{64}$/, 'expected 64 hexadecimal digits')
    .optional(),
  mediaType: z.enum(['application/pdf', 'image/png', 'image/jpeg']).optional(),
  pages: count.optional(),
  alt: text.optional(),
  password: secret.optional(),
});

const output = z.strictObject({
  name: outputName,
  merge: z.array(label).min(1).max(MOST).optional(),
  split: label.optional(),
  total: count.optional(),
  parts: z
    .array(z.strictObject({ number: count, pages }))
    .min(1)
    .max(MOST)
    .optional(),
  every: count.optional(),
});

/** docs/packets.md describes each field. A new one must have no default, or replays of earlier packets would conflict. */
export const packetShape = z.strictObject({
  $schema: z.string().optional(),
  schemaVersion: z.literal(PACKET_SCHEMA_VERSION, {
    error: `this version of Chancery knows only schema version ${PACKET_SCHEMA_VERSION}, written as a number`,
  }),
  key,
  documents: z.array(document).min(1).max(MOST),
  expect: z.strictObject({ documents: z.array(label) }).optional(),
  outputs: z.array(output).min(1).max(MOST).optional(),
  template: label.optional(),
  fields: fields.default({}),
  flatten: z.boolean().default(false),
  allow: z.array(z.enum(['xfa', 'signature', 'calculation'])).default([]),
  signature: signatureSchema.default({}),
  protect: secret.optional(),
  ...handling,
});

export const packetSchema = packetShape.superRefine(({ documents, outputs = [] }, context) => {
  const mistake = (message: string, ...path: (string | number)[]) =>
    context.addIssue({ code: 'custom', message, path });
  const ids = documents.map(({ id }) => id);
  const names = outputs.map(({ name }) => name.toLowerCase());
  for (const [index, id] of ids.entries()) {
    if (ids.indexOf(id) < index) mistake('another document has this id', 'documents', index, 'id');
  }
  for (const [index, { file, letter, ...rest }] of documents.entries()) {
    if (file !== undefined && letter !== undefined) mistake('expected either "file" or "letter"', 'documents', index);
    for (const name of letterFormatOf(letter ?? '') === 'markdown' ? [] : (['images', 'paper'] as const)) {
      if (rest[name] !== undefined) mistake('only a letter in Markdown has this', 'documents', index, name);
    }
  }
  for (const [index, { name, merge, split, parts, every, total }] of outputs.entries()) {
    const here = ['outputs', index];
    if (names.indexOf(name.toLowerCase()) < index) mistake('another output has this name', ...here, 'name');
    if (!merge === !split) mistake('expected either "merge" or "split"', ...here);
    if (split && !parts === !every) mistake('a split needs either "parts" or "every"', ...here);
    if (merge && (parts ?? every ?? total)) mistake('a merge has no parts', ...here);
    if (split && !ids.includes(split)) mistake('no document has this id', ...here, 'split');
    for (const [at, id] of merge?.entries() ?? []) {
      if (!ids.includes(id)) mistake('no document has this id', ...here, 'merge', at);
    }
  }
});

/** The version is read first, since another version's fields would only look like mistakes. */
export function checkSchemaVersion(value: unknown, where: string): void {
  parseWith(z.object({ schemaVersion: packetShape.shape.schemaVersion }), value, where);
}

export function parsePacket(value: unknown, where: string): Packet {
  checkSchemaVersion(value, where);
  return parseWith(packetSchema, value, where);
}

/** A packet's or a document's fields as a template, a letter and a mail name them. */
export function placeholdersIn({ fields = {} }: { fields?: Fields | undefined }): Fields {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [normalised(name), value]));
}

/** A packet as it is written. */
export type PacketInput = z.input<typeof packetSchema>;
export type Packet = z.output<typeof packetSchema>;
export type PacketDocument = Packet['documents'][number];
