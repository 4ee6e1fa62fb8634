import * as z from 'zod';

/** What helps to fill a field. */
export const formField = z.object({
  name: z.string().describe('Its key in "fields"'),
  type: z.enum(['text', 'combo', 'list', 'checkBox', 'radio']),
  label: z.string().nullable().describe('What the form calls it for people'),
  options: z.array(z.object({ value: z.string(), label: z.string() })),
  values: z.array(z.string()).describe('What it holds now'),
  maxLength: z.number().nullable(),
  format: z.enum(['number', 'percent', 'date', 'time', 'special', 'custom']).nullable(),
  flags: z.array(z.enum(['required', 'readOnly', 'multiline', 'multiple', 'editable', 'calculated'])),
  pages: z.array(z.number()),
});

export type FormField = z.output<typeof formField>;
