import * as z from 'zod';
import { handling, key, secret, signatureSchema } from '../../core/api/submission.ts';

/** A seal over HTTP. */
export const sealSchema = z.strictObject({
  key: key.optional(),
  password: secret.optional(),
  embed: z.union([z.boolean(), signatureSchema]).optional(),
  ...handling,
});

export type Seal = z.output<typeof sealSchema>;

export const batchSchema = sealSchema
  .omit({ key: true, recipients: true, remindAfter: true, supersedes: true })
  .extend({
    unpack: z.boolean().optional().describe('Seal the PDFs in files that are named .zip or .eml'),
    documents: z
      .record(
        z.string(),
        sealSchema.pick({ key: true, password: true, reference: true, subjects: true, supersedes: true }),
      )
      .optional()
      .describe("By file name. A member's is its container's, a slash, and its path"),
  });
