import * as z from 'zod';
import { designShape } from '../../core/pdf/brand/design.ts';
import { name } from '../../core/settings/settings.ts';
import { wordsSchema } from './words.ts';

export const MOST_FONTS = 16;
/** In bytes. */
export const LARGEST = { logo: 8 * 2 ** 20, font: 32 * 2 ** 20, fonts: 48 * 2 ** 20 };

const font = z.union([z.string().min(1), z.instanceof(Uint8Array)], { error: 'expected the path of a font file' });

/** docs/templates.md describes each field. */
export const templateSchema = z.strictObject({
  $schema: z.string().optional(),
  schemaVersion: z.literal(1, { error: 'this version of Chancery knows only schema version 1' }).optional(),
  name,
  version: z.union([name, z.number().min(0).max(1e15).transform(String).pipe(name)], {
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
  font: font.optional(),
  fonts: z.array(font, { error: 'expected a list of font files' }).max(MOST_FONTS).optional(),
  ...designShape,
  words: wordsSchema.optional(),
});

export type TemplateInput = z.input<typeof templateSchema>;
