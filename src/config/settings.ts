import { availableParallelism, totalmem } from 'node:os';
import { z } from 'zod';

const DURATIONS = { ms: 1, s: 1e3, m: 6e4, min: 6e4, h: 36e5, d: 864e5 };
const SIZES = { b: 1, kb: 1e3, mb: 1e6, gb: 1e9, tb: 1e12, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30, tib: 2 ** 40 };

/** A positive amount with a unit. A duration must have one, since a bare number could mean anything. */
function amount(units: Record<string, number>, example: string, { bare = '', most = Number.MAX_SAFE_INTEGER }) {
  const error = `expected an amount such as ${example}`;
  return z.union([z.string(), z.number()], { error }).transform((given, context) => {
    const [, number, unit] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/.exec(String(given).trim().toLowerCase()) ?? [];
    const value = Math.round(Number(number) * (units[unit || bare] ?? Number.NaN));
    if (!(value > 0)) context.addIssue(error);
    else if (value > most) context.addIssue('the amount is too large');
    return value;
  });
}

const duration = (days: number) => amount(DURATIONS, '"30s", "15m" or "24h"', { most: days * DURATIONS.d });
const size = amount(SIZES, '"512MiB" or "2GB"', { bare: 'b' });
const digits = z.string().regex(/^\d+$/).transform(Number);
const count = (least: number, most: number) => {
  const error = `expected a whole number from ${least} to ${most}`;
  return z.union([z.number(), digits], { error }).pipe(z.int({ error }).min(least, { error }).max(most, { error }));
};
const flag = z.union([z.boolean(), z.stringbool()], { error: 'expected true or false' });
const path = z.string().min(1);

/** docs/configuration.md gives each setting's default, and the cost of a wrong value. */
export const settingsSchema = z.strictObject({
  tenant: z
    .string()
    .regex(/^[\w.-]{1,64}$/, 'expected up to 64 letters, digits, dots or dashes')
    .default('default'),

  workRoot: path.optional(),
  allowDiskWorkspace: flag.default(true),
  diskBudget: size.optional(),
  diskFreePercent: count(0, 99).default(25),
  memoryBudget: size.default(() => Math.floor(Math.min(totalmem(), process.constrainedMemory() || totalmem()) / 4)),

  maxFileSize: size.default(4 * SIZES.gib),
  outputFormat: z
    .union([z.string(), z.number()])
    .transform(String)
    .pipe(z.enum(['1']))
    .default('1'),
  threads: count(1, 256).default(() => Math.min(availableParallelism(), 8)),
  concurrency: count(1, 4096).default(384),
  execConcurrency: count(1, 4096).default(availableParallelism),

  deadline: duration(3650).prefault('24h'),
  plaintextWindow: duration(24).prefault('15m'),
  pdfTimeLimit: duration(24).prefault('2m'),
  lease: duration(1).prefault('10s'),
  retryDelay: duration(1).prefault('500ms'),
  maxRetryDelay: duration(1).prefault('1m'),
  unknownRetries: count(0, 100).default(2),

  masterKeyFile: path.optional(),
  evidenceKeyFile: path.optional(),
});

export const PATH_SETTINGS = ['workRoot', 'masterKeyFile', 'evidenceKeyFile'] as const;

/** Durations are in milliseconds, and sizes in bytes. */
export type Settings = z.output<typeof settingsSchema>;
export type SettingsInput = z.input<typeof settingsSchema>;
