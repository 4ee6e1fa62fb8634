import leven from 'leven';
import { settingsSchema } from './config/settings.ts';
import type { RunOptions } from './jobs/local/options.ts';
import type { OpenOptions } from './jobs/open.ts';
import type { SealOptions } from './jobs/seal/options.ts';
import type { verifyLog } from './ops/audit/verify-export.ts';
import type { Audit } from './ops/audit.ts';
import type { RestoreOptions } from './ops/backup/restore.ts';
import type { Backups } from './ops/backups.ts';
import type { CanaryOptions } from './ops/canary.ts';
import type { CapacityOptions } from './ops/capacity.ts';
import type { Jobs } from './ops/jobs.ts';
import type { MoveOptions } from './ops/move.ts';
import type { Retention } from './ops/retention.ts';
import type { VerifyOptions } from './ops/verify/evidence.ts';
import type { verifyPdf } from './ops/verify/pdf.ts';

/** `Given`, unless it has an option that `Known` lacks. TypeScript itself checks that only in a literal. */
export type Only<Given, Known> = Given & Record<Exclude<keyof Given, keyof Known>, never>;

type OptionsOf<Call extends (...given: never[]) => unknown, At extends number = 0> = NonNullable<Parameters<Call>[At]>;

export type VerifyPdfOptions = OptionsOf<typeof verifyPdf, 1>;
export type VerifyLogOptions = Parameters<typeof verifyLog>[1];

/** The compiler refuses a list that has a name too many, or one too few. */
export const namesOf =
  <Options>() =>
  <Names extends (keyof Options)[]>(...names: Names & (keyof Options extends Names[number] ? unknown : never)) =>
    names as string[];

const CONFIG = ['data', 'config', 'settings'] as const;
export const OPEN = [...CONFIG, 'create', 'signer', 'documentSigner'] as const;
const READING = ['passwords', 'passwordFile', 'passwordEnv', 'secrets', 'signal'] as const;
const RUN = [...READING, 'askPassword', 'evidence', 'out', 'onStart', 'onResult', 'onNotice'] as const;
const SEAL = [...RUN, 'exec', 'onPlaintext', 'rerunExec', 'workspace', 'decryptor', 'embed', 'retention'] as const;
const SAMPLE = ['percentile', 'documentSize', 'documentMemory', 'documentTime'] as const;
const MACHINE = ['disk', 'freePercent', 'memory', 'cores', 'signerQuota', 'auditLatency'] as const;

const KNOWN = {
  open: namesOf<OpenOptions>()(...OPEN),
  migrate: namesOf<MoveOptions>()(...CONFIG, 'to', 's3'),
  restore: namesOf<RestoreOptions>()(...OPEN, 'journal'),
  seal: namesOf<SealOptions>()(...SEAL),
  packet: namesOf<RunOptions>()(...RUN),
  capacity: namesOf<CapacityOptions>()(...READING, ...SAMPLE, ...MACHINE, 'decryptor'),
  canary: namesOf<CanaryOptions>()(...READING, 'decryptors'),
  verify: namesOf<VerifyOptions>()(...READING, 'key', 'file', 'input', 'decryptor'),
  verifyPdf: namesOf<VerifyPdfOptions>()(...READING, 'trust'),
  verifyLog: namesOf<VerifyLogOptions>()('key', 'since'),
  'jobs.list': namesOf<OptionsOf<Jobs['list']>>()('state'),
  'audit.verify': namesOf<OptionsOf<Audit['verify']>>()('since'),
  'retention.run': namesOf<OptionsOf<Retention['run']>>()('dryRun'),
  'retention.erase': namesOf<OptionsOf<Retention['erase'], 1>>()('dryRun'),
  'backups.create': namesOf<OptionsOf<Backups['create'], 1>>()('keep'),
  'backups.list': namesOf<OptionsOf<Backups['list']>>()('verify'),
};

/** Gives `options`, once it has warned of those that `call` does not know. */
export function checked<Options extends object>(call: keyof typeof KNOWN, options = {} as Options): Options {
  warnOfUnknown(call, options, KNOWN[call]);
  return options;
}

/** It is no error, since programs that pass one must go on working. */
export function warnOfUnknown(call: string, options: object, known: string[]): void {
  for (const [name, value] of Object.entries(options)) {
    if (known.includes(name) || value === undefined) continue;
    process.emitWarning(`${call}() has no option "${name}", and ignores it.${adviceOn(name, known)}`, {
      code: 'CHANCERY_UNKNOWN_OPTION',
    });
  }
}

function adviceOn(name: string, known: string[]): string {
  if (Object.hasOwn(settingsSchema.shape, name))
    return ` It is a setting: pass { settings: { ${name} } }${known.includes('settings') ? '' : ' to open()'}.`;
  const meant = known.find((option) => leven(option.toLowerCase(), name.toLowerCase()) <= 2);
  return meant ? ` Did you mean ${meant}?` : '';
}
