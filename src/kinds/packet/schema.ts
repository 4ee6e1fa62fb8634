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

const document = z.strictObject({
  id: label,
  file: z.string().min(1).optional(),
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
  fields: z.record(fieldName, z.union([text, z.boolean(), z.number().transform(String)])).default({}),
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
export function parsePacket(value: unknown, where: string): Packet {
  parseWith(z.object({ schemaVersion: packetShape.shape.schemaVersion }), value, where);
  return parseWith(packetSchema, value, where);
}

/** A packet's fields as a template and a mail name them. */
export function placeholdersIn({ fields }: Pick<Packet, 'fields'>): Packet['fields'] {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [normalised(name), value]));
}

/** A packet as it is written. */
export type PacketInput = z.input<typeof packetSchema>;
export type Packet = z.output<typeof packetSchema>;
