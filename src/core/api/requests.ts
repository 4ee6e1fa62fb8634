import * as z from 'zod';
import { DELIVERY_EVENTS, DELIVERY_STATUSES, ROLES } from '../model.ts';
import { httpUrl } from '../settings/service.ts';
import { STATES } from '../states.ts';
import { recipientSchema } from './submission.ts';

// What the HTTP API takes, besides a packet and a seal.

const DAY = 86_400;
const seconds = (most: number) => z.int().min(1).max(most).describe('Seconds');
const password = z.string().min(1).max(1024);
const time = z.iso.datetime({ offset: true });

const CURSOR = 'expected the `next` of the page before';

export const page = z.object({
  after: z.uuid(CURSOR).optional(),
  limit: z.coerce.number().int().min(1).max(500).default(100),
});

export const eventFilter = page.extend({ after: z.base64url(CURSOR).max(100).optional() }).strict();

export const jobFilter = page
  .extend({
    state: z.enum(STATES).optional(),
    kind: z.enum(['seal', 'packet']).optional(),
    errorClass: z.string().max(100).optional(),
    key: z
      .union([z.string(), z.array(z.string())])
      .optional()
      .describe('A business key: a string, a JSON array, or repeated once a part'),
    search: z
      .string()
      .trim()
      .min(1)
      .max(2000)
      .optional()
      .describe(
        "A key or a whole part of one, a reference, an address, a subject, an input's SHA-256, or a job's id or its last eight characters",
      ),
    subject: z.string().max(200).optional(),
    open: z.stringbool().optional().describe('Whether the job is still without an outcome'),
    reached: z.stringbool().optional().describe('Whether all its required recipients have been reached'),
    since: time.optional(),
    until: time.optional(),
    order: z.enum(['newest', 'oldest']).default('newest'),
    count: z.stringbool().optional().describe('Whether to give `total`'),
  })
  .strict();

export const resubmission = z.strictObject({
  password: password.optional().describe('Tried on every document'),
  passwords: z.record(z.string(), password).optional().describe('By document id'),
  protect: password.optional().describe('Needed again if the packet gave it as a password'),
});

export const recovery = z.strictObject({
  password: password.optional().describe('What opens the original'),
  secret: z.string().min(1).max(200).optional().describe('Or the name of a secret that holds it'),
});

export const newLinks = z.strictObject({
  expiresIn: seconds(365 * DAY).optional(),
  outputs: z.array(z.string()).min(1).optional(),
});
export const newDeliveries = z.union(
  [z.strictObject({ recipients: z.array(recipientSchema).min(1).max(100) }), recipientSchema],
  {
    // Of its own, a union says only "Invalid input", so the mistakes of the form that was meant are named.
    error: (issue) =>
      issue.code === 'invalid_union'
        ? issue.errors['recipients' in Object(issue.input) ? 0 : 1]
            ?.map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message))
            .join('; ')
        : undefined,
  },
);
/** An empty one, as from a variable that is not set, must not stand for everybody. */
const scope = z.string().min(1, 'is empty; name one, or leave it out').max(2000).optional();
export const deliveryFilter = z.strictObject({
  batch: scope,
  job: scope,
  status: z.enum([...DELIVERY_STATUSES, 'not-downloaded']).optional(),
});
export const deliverySelection = deliveryFilter
  .extend({ ids: z.array(z.string().max(100)).min(1).max(1000).optional() })
  .refine((given) => Object.values(given).some(Boolean), 'expected ids, a batch, a job or a status');
export const resending = z.strictObject({ to: z.string().optional().describe('A corrected address') });
export const withdrawal = z.strictObject({ reason: z.string().trim().min(1).max(1000) });

export const newGrant = z.strictObject({
  tokenId: z.string(),
  reason: z.string().trim().min(1).max(1000),
  expiresIn: seconds(DAY),
});
export const newEndpoint = z.strictObject({
  url: httpUrl.max(2000),
  events: z.array(z.enum(DELIVERY_EVENTS)).optional().describe('What it is told of, besides outcomes'),
});
export const newToken = z.strictObject({
  role: z.enum(ROLES),
  label: z.string().max(200).optional(),
  expiresIn: seconds(3650 * DAY).optional(),
});

export const callback = z.looseObject({
  id: z.string().min(1).max(500).describe("The provider's own id for this callback"),
  messageId: z
    .string()
    .max(500)
    .regex(/^\P{Cc}*$/u, 'expected no control characters')
    .describe("The mail's Message-ID, or the delivery's id"),
  status: z.enum(['delivered', 'bounced']),
});
