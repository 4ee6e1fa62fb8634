import * as z from 'zod';
import { designShape } from '../../core/pdf/brand/design.ts';
import { name } from '../../core/settings/settings.ts';
import { wordsSchema } from './words.ts';

/** docs/templates.md describes each field. */
export const templateSchema = z.strictObject({
  $schema: z.string().optional(),
  schemaVersion: z.literal(1, { error: 'this version of Chancery knows only schema version 1' }).optional(),
  name,
  version: z.union([name, z.int().min(0).transform(String)], {
    error: 'expected a number, or letters, digits, dots and dashes',
  }),
  owner: z.string().trim().min(1).max(200),
  reviewBy: z
    .string()
    .trim()
    .pipe(z.iso.date({ error: 'expected a date as YYYY-MM-DD' })),
  logo: z
    .union([z.string().min(1), z.instanceof(Uint8Array)], { error: 'expected the path of a PNG or JPEG file' })
    .optional(),
  font: z
    .union([z.string().min(1), z.instanceof(Uint8Array)], { error: 'expected the path of a font file' })
    .optional(),
  ...designShape,
  words: wordsSchema.optional(),
});

export type TemplateInput = z.input<typeof templateSchema>;
