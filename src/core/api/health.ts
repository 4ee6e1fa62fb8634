import * as z from 'zod';
import { STATES } from '../states.ts';
import { time } from './resources.ts';

export const ALERTS = [
  'plaintext_overdue',
  'cleanup_incident',
  'not_ready',
  'no_worker',
  'deadline_missed',
  'deadline_near',
  'delivery_stalled',
  'recipient_unreached',
  'job_parked',
  'deletion_overdue',
  'job_stalled',
] as const;

const light = z.enum(['green', 'red']);

export const alert = z.object({
  name: z.enum(ALERTS),
  jobId: z
    .string()
    .nullable()
    .describe("Null, like the next two, for `not_ready`, a drill's directory, or one that is on no job's record"),
  key: z
    .union([z.string(), z.array(z.string())])
    .nullable()
    .optional()
    .describe("The job's business key. No snapshot has it"),
  cause: z.string().optional().describe('Set if it stands for all jobs with this cause. `jobId` is then the first'),
  count: z.number().optional().describe('Of those jobs'),
  state: z.enum(STATES).nullable(),
  stalledTransition: z.string().nullable().describe('Such as "committed → purged"'),
  signaturePresent: z.boolean(),
  since: time,
  summary: z.string(),
  runbook: z.string().describe('Its procedure, as a path in the package'),
});

export const health = z.object({
  time,
  delivery: light.describe('Red while no work can be done, or a job or a message is late or stuck'),
  plaintext: light.describe('Red while something exists that should be gone'),
  firing: z.number().describe('Counts up to 1,000 of each name'),
  alerts: z.array(alert).describe('Up to 25 of each name, the gravest first'),
});

export const alertPage = z.object({ alerts: z.array(alert), next: z.string().nullable() });

export const alertSnapshot = health.extend({
  id: z.string(),
  raised: z.array(alert).describe('What is new, or has gained a signature'),
  resolved: z.array(alert).describe('What fired before, and no longer does'),
  repeats: z.number().describe('The evaluations in a row that found the same'),
  lastAt: time,
  sentAt: time.nullable(),
});

export const sample = z.object({
  time,
  delivered: z.number().describe('Jobs, since the previous sample'),
  rejected: z.number(),
  ageByState: z.partialRecord(z.enum(STATES), z.number()).describe('Seconds since the oldest job in it was accepted'),
  bytesReserved: z.number(),
  bytesUsed: z.number(),
});

export const samples = z.object({
  samples: z.array(sample),
  hasWorker: z.boolean().describe('Whether a worker is running. Without one, no sample is added'),
});

export type AlertName = (typeof ALERTS)[number];
export type Alert = z.output<typeof alert>;
export type Health = z.output<typeof health>;
export type AlertSnapshot = z.output<typeof alertSnapshot>;
export type Sample = z.output<typeof sample>;
