import * as z from 'zod';
import { ERROR_CLASSES } from '../errors.ts';
import {
  ACTIONS,
  DELIVERY_EVENTS,
  DELIVERY_PURPOSES,
  DELIVERY_STATES,
  DELIVERY_STATUSES,
  OPERATIONS,
  ROLES,
} from '../model.ts';
import { STATES } from '../states.ts';

// What the HTTP API gives back. The OpenAPI description and the client's types both come from here.

export const time = z.string().meta({ format: 'date-time' });
export const text = z.string().nullable();
const state = z.enum(STATES);
/** A union in the types and the description. A later release may have stored another name, and that must not fail an answer. */
const oneOf = <Name extends string>(names: Name[]) =>
  z.string().meta({ enum: names }) as z.ZodType as z.ZodType<Name, Name>;
export const errorClass = oneOf(ERROR_CLASSES).nullable();

const artifact = z.object({ name: z.string(), pages: z.number(), sha256: z.string(), size: z.number() });

export const delivery = z.object({
  id: z.string().describe('The webhook-id, or the local part of the Message-ID'),
  jobId: z.string(),
  channel: z.enum(['email', 'webhook']),
  address: text,
  name: text,
  purpose: z.enum(DELIVERY_PURPOSES).nullable().describe("Null for a recipient's first message, and for an outcome"),
  followsId: text.describe('The delivery that this one repeats, or tells of'),
  replacedBy: text.describe('The resend that has taken its place'),
  status: z.enum(DELIVERY_STATUSES),
  outputs: z.array(z.string()).nullable(),
  endpointId: text.describe("Set if this tells an endpoint of the job's outcome"),
  required: z.boolean(),
  state: z.enum(DELIVERY_STATES),
  attempts: z.number(),
  unknownSends: z.number().describe('Sends that may or may not have arrived'),
  error: text,
  smtpStatus: text.describe('The enhanced status code of the last answer, such as 5.1.1'),
  providerId: text.describe('What the mail server called the message'),
  finalStatus: z.enum(['delivered', 'bounced']).nullable().describe('What the provider reported'),
  createdAt: time,
  nextAttemptAt: time.nullable(),
  finishedAt: time.nullable(),
  sentAt: time.nullable(),
  bouncedAt: time.nullable(),
  downloadedAt: time.nullable().describe('When the recipient had all of every file'),
  withdrawnAt: time.nullable(),
  dismissedAt: time.nullable(),
});

export const job = z.object({
  id: z.string(),
  kind: z.enum(['seal', 'packet']),
  state,
  errorClass,
  reason: text,
  key: z.union([z.string(), z.array(z.string())]).nullable(),
  reference: text,
  inputSha256: text,
  resultSha256: text,
  keyId: text.describe('The key of the committed signature, if there is one'),
  previousJobId: text,
  supersedes: text,
  supersededBy: text.describe('The newest signed job that corrects this one'),
  withdrawnAt: time.nullable(),
  withdrawalReason: text,
  reached: z
    .boolean()
    .nullable()
    .describe('Whether all required recipients have been reached. Null if it has none yet'),
  acceptedAt: time,
  updatedAt: time,
  deadline: time,
  documents: z.array(z.object({ id: z.string(), sha256: text, size: z.number().nullable() })),
  artifacts: z.array(artifact),
  losses: z
    .array(z.object({ document: z.string(), loss: z.string() }))
    .describe('What the artifacts lack of each document'),
  warnings: z.array(z.string()).describe('Each loss in words, and whatever else the sender should know'),
  deliveries: z.array(delivery),
});

const next = text.describe('The `after` of the next page, if there is one');

export const submitted = job.extend({
  warnings: job.shape.warnings.describe("The job's, and those about the submission"),
});
export const jobPage = z.object({
  jobs: z.array(job),
  next,
  total: z.number().optional().describe('The jobs on all pages, if `count` was asked for'),
});

const deleted = z
  .boolean()
  .describe("Whether the job's documents, names and addresses have been erased or have expired");

export const recipient = delivery.extend({
  ...job.pick({ key: true, reference: true, supersededBy: true }).shape,
  deleted,
});
export const recipientPage = z.object({ deliveries: z.array(recipient), next });
export const mended = z.object({
  deliveries: z.array(recipient).describe('The messages that are on their way, or the recipients that were dismissed'),
  repeated: z
    .array(z.string())
    .describe('Of those, the ids that an earlier request made. Nothing new was sent for them'),
  skipped: z.array(z.object({ id: z.string(), reason: z.string() })),
});

export const batch = z.object({
  id: z.string(),
  createdAt: time,
  finishedAt: time.nullable(),
  total: z.number(),
  delivered: z.number(),
  rejected: z.number(),
  withdrawn: z.number().describe('Of the delivered and the rejected, those that have been withdrawn'),
  unresolved: z.number().describe('Of the rejected, those that have been neither withdrawn nor reached since'),
  open: z.number(),
});

export const limits = z.object({
  maxFileSize: z.number().describe('The bytes of one file'),
  maxUploadSize: z.number().describe('The bytes of one request'),
  maxBatchSize: z.number().describe('The documents of one batch'),
});

export const newBatch = batch.extend({
  skipped: z
    .array(z.object({ name: z.string(), reason: z.string() }))
    .optional()
    .describe('With "unpack": the members that are no PDFs'),
});

export const batchDocument = z.object({
  name: z.string(),
  jobId: z.string().describe('For a key_conflict, the job that holds the key'),
  state,
  errorClass,
  reason: text,
  resultSha256: text,
  replayed: z.boolean(),
  reachedSince: z.boolean().describe('Whether it was rejected for a message that has since arrived'),
  withdrawnAt: time.nullable(),
  deleted,
});

export const rosterEntry = z.object({
  rows: z.array(z.number()).describe('The numbers of its rows, as a spreadsheet shows them'),
  name: z.string().nullable().describe("Its name among the batch's documents. Null if the rows make no packet"),
  jobId: z.string().nullable(),
  errorClass: batchDocument.shape.errorClass,
  reason: z.string().nullable(),
  replayed: z.boolean().describe('Whether its key had this very packet already'),
  recipients: z.array(z.string()).optional().describe('In a dry run: the addresses that it would be sent to'),
  warnings: z.array(z.string()).optional().describe('In a dry run'),
});

export const roster = z.object({
  batch: batch.nullable().describe('Null in a dry run, and if no row makes a packet'),
  packets: z.array(rosterEntry),
  warnings: z.array(z.string()),
});

export const batchPage = z.object({ batches: z.array(batch), next });
export const batchDocumentPage = z.object({ documents: z.array(batchDocument), next });

export const event = z.looseObject({
  jobId: text.describe('Null for what concerns no one job'),
  from: state.nullable(),
  to: state.nullable(),
  action: oneOf([...new Set([...ACTIONS, ...OPERATIONS])])
    .optional()
    .describe('Of an event that is no transition'),
  errorClass,
  time,
  actor: z.string(),
});
export const eventPage = z.object({ events: z.array(event), next });

export const link = z.object({ id: z.string(), name: z.string(), url: z.string(), expiresAt: time });
export const original = z.object({
  id: z.string().describe("A packet's id for the document. A seal's is original.pdf"),
  sha256: z.string(),
  size: z.number(),
  state: z.enum(['kept', 'not_kept', 'deleted']),
});
export type Original = z.infer<typeof original>;

export const grant = z.object({
  id: z.string(),
  tokenId: z.string(),
  reason: z.string(),
  createdAt: time,
  expiresAt: time,
});
export const endpoint = z.object({
  id: z.string(),
  url: z.string(),
  events: z.array(z.enum(DELIVERY_EVENTS)),
  createdAt: time,
});

export const token = z.object({
  id: z.string(),
  tenant: z.string(),
  role: z.enum(ROLES),
  label: text,
  person: z.literal(true).optional().describe('Someone who signs in through OpenID Connect. The label is their name'),
  createdAt: time,
  expiresAt: time.nullable(),
  revokedAt: time.nullable(),
});

export const template = z.object({
  name: z.string(),
  version: z.string(),
  digest: z.string(),
  owner: z.string(),
  reviewBy: z.string(),
  overdue: z.boolean(),
  addedAt: time,
});

/** RFC 9457. */
export const problem = z.object({
  type: z.string(),
  title: z.string(),
  status: z.number(),
  detail: z.string(),
  jobId: z.string().optional().describe('The job that stands in the way'),
  errors: z.array(z.object({ path: z.string(), message: z.string() })).optional(),
});

export type Job = z.output<typeof job>;
export type Submitted = z.output<typeof submitted>;
export type JobPage = z.output<typeof jobPage>;
export type Delivery = z.output<typeof delivery>;
export type RecipientDelivery = z.output<typeof recipient>;
export type Mended = z.output<typeof mended>;
export type Batch = z.output<typeof batch>;
export type Roster = z.output<typeof roster>;
export type RosterEntry = z.output<typeof rosterEntry>;
export type Limits = z.output<typeof limits>;
export type NewBatch = z.output<typeof newBatch>;
export type BatchDocument = z.output<typeof batchDocument>;
export type Event = z.output<typeof event>;
export type Link = z.output<typeof link>;
export type Grant = z.output<typeof grant>;
export type Endpoint = z.output<typeof endpoint>;
export type Token = z.output<typeof token>;
export type Template = z.output<typeof template>;
export type Problem = z.output<typeof problem>;
