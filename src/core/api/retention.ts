import * as z from 'zod';
import { CLASSES } from '../model.ts';
import { policyPeriod } from '../settings/amounts.ts';
import { httpUrl } from '../settings/service.ts';
import { name } from '../settings/settings.ts';
import { text, time } from './resources.ts';

// What retention takes and gives, by command, library and HTTP alike.

export const OWN_LAYERS = ['database', 'workspace', 'vault', 'export', 'backup'];

const retentionClass = z.enum(CLASSES);
const lowerName = z.string().trim().toLowerCase().pipe(name);

const EXAMPLES = '"0d", "90min", "12h", "30d", "6mo", "7y" or "forever"';

const period = z
  .string()
  .transform((given, context) => {
    if (/^\s*for ?ever\s*$/i.test(given)) return null;
    if (/^\s*0 ?[a-z]*\s*$/i.test(given)) return 0;
    const { data = -1, error } = policyPeriod.safeParse(given);
    const ambiguity = error?.issues.find((issue) => issue.code === 'custom' && issue.params?.isAmbiguous)?.message;
    if (error) context.addIssue(ambiguity ?? `expected a period such as ${EXAMPLES}`);
    return data;
  })
  .describe(`From the outcome: ${EXAMPLES}`);

export const newPolicy = z
  .strictObject({ name: lowerName, inputs: period, artifacts: period, events: period })
  .refine(
    ({ inputs, artifacts, events }) => (events ?? Infinity) >= Math.max(inputs ?? Infinity, artifacts ?? Infinity),
    {
      path: ['events'],
      error: 'expected a period no shorter than the other two, since the events account for them',
    },
  );

export const newLayer = z.strictObject({
  name: lowerName.refine((given) => !OWN_LAYERS.includes(given), 'that is the name of one of our own layers'),
  classes: z.array(retentionClass).min(1).default(['inputs', 'artifacts']),
  url: httpUrl.max(2000).optional().describe('Is asked to delete. Without one, an operator acknowledges'),
});

export const newHold = z.strictObject({ reason: z.string().trim().min(1).max(1000) });

export const policy = z.object({
  name: z.string(),
  version: z.number(),
  inputs: z.string(),
  artifacts: z.string(),
  events: z.string(),
  inWords: z.record(retentionClass, z.string()).describe('The same periods, such as "6 months (184 days)"'),
  addedAt: time.nullable(),
});

export const layer = z.object({ name: z.string(), classes: z.array(retentionClass), url: text, addedAt: time });

export const hold = z.object({
  id: z.string(),
  tenant: z.string(),
  jobId: text.describe('Null for every job'),
  reason: z.string(),
  placedAt: time,
  warning: text.describe('Says what was deleted before the hold, which it cannot bring back'),
});

export const copy = z.object({
  jobId: z.string(),
  policy: z.string(),
  class: retentionClass,
  layer: z.string(),
  sha256: text,
  state: z.enum(['kept', 'held', 'deleting', 'deleted']),
  dueAt: time.nullable(),
  deletedAt: time.nullable(),
  error: text.describe("The code of the layer's last refusal"),
  keptUntil: time.optional().describe('If a waiting message or a link needs it past its deadline: until when at most'),
});

export const manifest = z.object({
  policy: z.string(),
  anchor: time.nullable().describe("The time of the job's outcome"),
  holds: z.array(z.string()),
  classes: z.record(retentionClass, z.object({ state: copy.shape.state, dueAt: time.nullable() })),
  objects: z.array(copy),
});

export const sweep = z.object({
  dryRun: z.boolean(),
  deleted: z.number().describe('Objects that were deleted, or that are due in a dry run'),
  remaining: z.array(copy).describe('What is due and still there, up to 1,000'),
  otherVersions: z
    .array(z.object({ id: z.string(), key: z.union([z.string(), z.array(z.string())]).nullable() }))
    .optional()
    .describe('After an erasure: the earlier and later versions that still have their documents'),
});

const namedCopy = copy.extend({
  key: z
    .union([z.string(), z.array(z.string())])
    .nullable()
    .optional()
    .describe("With `named`: its job's key, until that is deleted"),
});

export const report = z.object({ time, total: z.number(), overdue: z.array(namedCopy) });

export type PolicyInput = z.input<typeof newPolicy>;
export type LayerInput = z.input<typeof newLayer>;
export type Policy = z.output<typeof policy>;
export type Layer = z.output<typeof layer>;
export type Hold = z.output<typeof hold>;
export type Copy = z.output<typeof copy>;
export type Manifest = z.output<typeof manifest>;
export type Sweep = z.output<typeof sweep>;
export type Report = z.output<typeof report>;
