import * as z from 'zod';
import { formField } from '../pdf/forms/description.ts';

const placeholder = z.object({
  name: z.string(),
  isSection: z.boolean().describe('Whether it is written {#name}…{/name}'),
  within: z.array(z.string()).describe('The sections that it stands in, from the outermost'),
});

/** What a packet can or must give a document. */
export const inspection = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('form'), fields: z.array(formField) }),
  z.object({ kind: z.literal('letter'), placeholders: z.array(placeholder), images: z.array(z.string()) }),
]);

export type Inspection = z.output<typeof inspection>;

/** What a roster has to offer a packet. */
export const sheetOutline = z.object({
  sheets: z.array(z.string()).describe("A workbook's visible sheets. A CSV has none"),
  sheet: z.string().nullable().describe('The one that was read'),
  columns: z.array(z.object({ name: z.string(), example: z.string().describe('The start of its first cell') })),
  rows: z.number().describe('How many are below the header'),
});

export type SheetOutline = z.output<typeof sheetOutline>;
