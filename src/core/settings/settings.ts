import { availableParallelism, totalmem } from 'node:os';
import * as z from 'zod';
import { LEVELS } from '../pdf/pades/level.ts';
import { backupLifetime, count, duration, flag, path, size } from './amounts.ts';
import { oidcSchemaWith } from './oidc.ts';
import { bouncesSchema, httpUrl, imapSchema, smtpSchema, tlsSchema, webhooksSchema } from './service.ts';
import { decryptKeySchema, hashicorpSchema, secretSchema, signerSchema } from './signers.ts';
import { databaseUrl, s3Url } from './storage.ts';

export const name = z
  .string()
  .regex(/^\w[\w.-]{0,63}$/, 'expected up to 64 letters, digits, dots or dashes, without spaces');
export const level = z.string().toUpperCase().pipe(z.enum(LEVELS));
const named = <Value extends z.ZodType>(value: Value) => z.record(name, value).default({});

const origin = z
  .string()
  .refine(
    (given) =>
      /^https?:\/\/[^*]+$/.test(given) && URL.canParse(given) && new URL(given).href === `${new URL(given).origin}/`,
    'expected an origin such as "https://app.example.com", without a path or a wildcard',
  )
  .transform((given) => new URL(given).origin);
const origins = z.array(origin);

const tenantSchema = z.strictObject({
  require: z.strictObject({ expect: flag.optional(), signer: name.optional(), level: level.optional() }).default({}),
  /** What its requests may name, besides the signer that it gets by default. */
  secrets: z.array(name).default([]),
  signers: z.array(name).default([]),
  decryptKeys: z.array(decryptKeySchema).default([]),
  deadline: duration(3650).optional(),
});

/** docs/configuration.md gives each setting's default, and the cost of a wrong value. */
export const settingsSchema = z.strictObject({
  tenant: name.default('default'),
  tenants: named(tenantSchema),

  databaseUrl: databaseUrl.optional(),
  s3Url: s3Url.optional(),
  vaultFolder: path.optional(),
  journalFolder: path.optional(),
  backupLifetime: backupLifetime.prefault('30d'),

  workRoot: path.optional(),
  workerWorkspace: z.enum(['memory', 'disk']).default('memory'),
  allowDiskWorkspace: flag.default(true),
  diskBudget: size.optional(),
  diskFreePercent: count(0, 99).default(25),
  memoryBudget: size.default(() => Math.floor(Math.min(totalmem(), process.constrainedMemory() || totalmem()) / 4)),

  maxFileSize: size.prefault('4GiB'),
  maxPacketSize: size.prefault('1GiB'),
  maxPacketPages: count(1, 1_000_000).default(10_000),
  outputFormat: z
    .union([z.string(), z.number()])
    .transform(String)
    .pipe(z.enum(['1']))
    .default('1'),
  threads: count(1, 256).default(() => Math.min(availableParallelism(), 8)),
  concurrency: count(1, 4096).default(384),
  execConcurrency: count(1, 4096).default(availableParallelism),
  fontFolders: z.array(path, { error: 'expected a list of folders, such as ["/srv/fonts"]' }).optional(),
  libreOfficeProgram: z.string().min(1).optional(),
  libreOfficeProcesses: count(1, 64).default(() => Math.min(availableParallelism(), 2)),

  deadline: duration(3650).prefault('24h'),
  plaintextWindow: duration(24).prefault('15m'),
  pdfTimeLimit: duration(24).prefault('2m'),
  lease: duration(1).prefault('10s'),
  retryDelay: duration(1).prefault('500ms'),
  maxRetryDelay: duration(1).prefault('1m'),
  unknownRetries: count(0, 100).default(2),

  watchInterval: duration(1).prefault('1s'),
  watchSettleTime: duration(1).prefault('5s'),
  watchStallTime: duration(30).prefault('10m'),
  imap: imapSchema.prefault({}),

  masterKeyFile: path.optional(),
  masterKeyTransit: z
    .string()
    .regex(/^(\w[\w.@-]*\/)+\w[\w.@-]*$/, 'expected "mount/key"')
    .optional(),
  evidenceKeyFile: path.optional(),

  signers: named(signerSchema),
  signer: name.optional(),
  signerName: z.string().trim().min(1).max(64).default('Chancery'),
  signatureLevel: level.default('B-B'),
  timestampUrl: httpUrl.optional(),
  trustFile: path.optional(),
  vaultServer: hashicorpSchema.optional(),
  secrets: named(secretSchema),

  host: z.string().min(1).default('127.0.0.1'),
  port: count(0, 65535).default(8080),
  publicUrl: httpUrl.transform((url) => url.replace(/\/+$/, '')).optional(),
  tls: tlsSchema.optional(),
  tlsProxy: flag.default(false),
  allowedOrigins: origins.default([]),
  oidc: oidcSchemaWith(name).optional(),
  maxFailedSignIns: count(1, 100_000_000).default(20),
  maxUploadSize: size.prefault('8GiB'),
  uploadTimeLimit: duration(1).prefault('1h'),
  maxBatchSize: count(1, 100_000).default(10_000),
  maxPreviewSize: size.prefault('5MiB'),
  maxBacklog: count(1, 100_000_000).default(50_000),
  rateLimit: count(1, 100_000_000).default(30_000),
  workerConcurrency: count(1, 4096).default(48),
  drainTime: duration(1).prefault('25s'),
  logLevel: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['silent', 'error', 'warn', 'info', 'debug']))
    .default('info'),

  smtp: smtpSchema.optional(),
  bounces: bouncesSchema.optional(),
  webhooks: webhooksSchema.prefault({}),
  linkLifetime: duration(30).prefault('24h'),
  maxLinkLifetime: duration(365).prefault('7d'),
  timeZone: z.string().refine(isTimeZone, 'expected a time zone such as "Europe/London"').optional(),
  deliveryWindow: duration(30).prefault('72h'),
  maxDeliveryDelay: duration(1).prefault('5m'),
  checkInterval: duration(1).prefault('15s'),
  alertUrl: httpUrl.optional(),
  alertKeys: flag.default(true),
  stallWarning: duration(3650).prefault('1m'),
  stateWarning: duration(3650).prefault('30m'),
  deadlineWarning: duration(3650).prefault('1h'),
  deletionGrace: duration(30).prefault('1h'),
});

/** The settings, at any depth, that are paths. */
export const PATH_SETTING = /^(workRoot|vaultFolder|journalFolder|fontFolders|file|module)$|File$/;

/** Durations are in milliseconds, and sizes in bytes. */
export type Settings = z.output<typeof settingsSchema>;
export type SettingsInput = z.input<typeof settingsSchema>;
type TenantPolicy = z.output<typeof tenantSchema>;

export function policyOf({ tenants }: Settings, tenant: string): TenantPolicy {
  return entryOf(tenants, tenant) ?? tenantSchema.parse({});
}

/** Looks up a name that a caller gave, which may be `constructor`. */
export function entryOf<Value>(entries: Record<string, Value>, key: string): Value | undefined {
  return Object.hasOwn(entries, key) ? entries[key] : undefined;
}

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}
