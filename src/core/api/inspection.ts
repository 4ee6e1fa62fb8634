import * as z from 'zod';
import { statementSchema } from '../evidence/statement.ts';
import { errorClass, event, job, text, time } from './resources.ts';
import { manifest } from './retention.ts';

const signerCall = z.object({ attempt: z.number(), keyId: z.string(), calledAt: time });

const attempt = z.object({
  number: z.number().nullable().describe('Null where a recorded result was only reproduced'),
  workerId: z.string(),
  startedAt: time,
  memoryBytes: z.number().describe('What admission reserved'),
  endedAt: time.nullable(),
  errorClass,
  reason: text,
  purgeError: text,
  purgedAt: time.nullable(),
});

export const timeline = job.extend({
  attempts: z.array(attempt),
  signerCalls: z.array(signerCall),
  documentSignerCalls: z.array(signerCall).describe('One for each PDF that went to the signer'),
  signaturePresent: z.boolean(),
  events: z.array(event),
  retention: manifest,
});

export const newVerification = z.strictObject({
  evidence: z.string().describe('The text of an envelope or a receipt'),
});

export const verification = z.object({
  verified: z.boolean(),
  reason: text,
  withdrawn: z.boolean().describe('Whether its job has been withdrawn since. The signature stays valid'),
  supersededBy: text.describe('The job that corrects it, if any'),
  statement: statementSchema.nullable().describe('Null unless verified, and for the receipt of an unsigned job'),
});

export type Timeline = z.output<typeof timeline>;
export type Verification = z.output<typeof verification>;
