import * as z from 'zod';
import type { Image } from '../images/image.ts';
import type { Typeface } from '../text/typeface.ts';
import type { Colour } from './paint.ts';
import { BUILT_IN, hasStrayBrace, namesIn } from './placeholders.ts';

const pageText = z
  .string()
  .max(1000)
  .refine((text) => !hasStrayBrace(text), 'A placeholder is written {name}. Write {{ or }} for a brace');

const documentText = pageText.refine(
  (text) => !namesIn(text).some((name) => name === 'page' || name === 'pages'),
  '{page} and {pages} can stand only in the header, the footer and the watermark',
);

const band = z.union([
  pageText,
  z.strictObject({ left: pageText.optional(), center: pageText.optional(), right: pageText.optional() }),
]);

/** The fields of a template that say how it looks. */
export const designShape = {
  /** A string is centred. */
  header: band.optional(),
  footer: band.optional(),
  cover: z.strictObject({ title: documentText.min(1), lines: z.array(documentText).max(30).optional() }).optional(),
  watermark: z
    .union([pageText, z.strictObject({ text: pageText, opacity: z.number().gt(0).max(1).optional() })])
    .optional(),
  title: documentText.optional(),
  language: z
    .string()
    .regex(/^[a-z]{2,3}(-[a-z0-9]{1,8})*$/i, 'Expected a language tag, such as en-GB')
    .optional(),
  /** Scales each page's content so that the header and footer cover nothing. Without it they are drawn over it. */
  shrink: z.boolean().default(true),
  /** Of the rules, the cover and the watermark. */
  colour: z
    .string()
    .regex(/^#[0-9a-f]{6}$/i, 'Expected a colour such as #1f3a5f')
    .optional(),
};

export type Design = z.output<z.ZodObject<typeof designShape>>;

/** The names of the fields that a packet must give. */
export function placeholdersOf(design: Design): string[] {
  return namesUsedBy(design).filter((name) => !BUILT_IN.includes(name));
}

/** The names of the fields that would show. Of the built-in names, a field outranks only `date`. */
export function fieldsUsedBy(design: Design): string[] {
  return namesUsedBy(design).filter((name) => name === 'date' || !BUILT_IN.includes(name));
}

function namesUsedBy(design: Design): string[] {
  return [...new Set([...drawnTextsOf(design), design.title ?? ''].flatMap(namesIn))];
}

export function drawnTextsOf({ header, footer, cover, watermark }: Design): string[] {
  return textsIn([header, footer, cover, watermark]);
}

function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return value && typeof value === 'object' ? Object.values(value).flatMap(textsIn) : [];
}

/** A template made ready to draw with. Any number of documents can use it. */
export interface Brand {
  design: Design;
  typeface: Typeface;
  colour: Colour;
  logo: Image | undefined;
}
