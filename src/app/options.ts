import type { OpenOptions } from '../adapters/open.ts';
import { namesOf, warnOfUnknown } from '../core/options.ts';
import type { RestoreOptions } from '../features/backup/restore.ts';
import type { PacketOptions } from '../intake/packet.ts';
import type { SealOptions, WatchOptions } from '../intake/seal-options.ts';
import type { CanaryOptions } from './canary.ts';
import type { CapacityOptions } from './capacity/capacity.ts';
import type { Jobs } from './jobs.ts';
import type { MoveOptions } from './move.ts';
import type { OriginalOptions, ResultOptions } from './save.ts';

const CONFIG = ['data', 'config', 'settings'] as const;
export const OPEN = [...CONFIG, 'create', 'signer', 'documentSigner'] as const;
export const READING = ['passwords', 'passwordFile', 'passwordEnv', 'decryptKeys', 'secrets', 'signal'] as const;
const RUN = [...READING, 'askPassword', 'evidence', 'out', 'onStart', 'onResult', 'onNotice'] as const;
const SEAL = [
  ...RUN,
  'unpack',
  'sheet',
  'allowEmpty',
  'report',
  'onSkip',
  'exec',
  'onPlaintext',
  'rerunExec',
  'workspace',
  'decryptor',
  'embed',
  'keepOriginal',
  'retention',
  'subjects',
  'supersedes',
  'withdraw',
] as const;
const SAMPLE = ['percentile', 'documentSize', 'documentMemory', 'documentTime'] as const;
const MACHINE = ['disk', 'freePercent', 'memory', 'cores', 'signerQuota', 'auditLatency'] as const;

const KNOWN = {
  open: namesOf<OpenOptions>()(...OPEN),
  migrate: namesOf<MoveOptions>()(...CONFIG, 'to', 's3'),
  restore: namesOf<RestoreOptions>()(...OPEN, 'journal'),
  seal: namesOf<SealOptions>()(...SEAL),
  // A watch refuses the options of a seal that make no sense in it, rather than ignore them.
  watch: namesOf<SealOptions & WatchOptions>()(...SEAL, 'onReady'),
  packet: namesOf<PacketOptions>()(...RUN, 'rows', 'sheet', 'locale', 'report', 'dryRun'),
  capacity: namesOf<CapacityOptions>()(...READING, ...SAMPLE, ...MACHINE, 'decryptor'),
  canary: namesOf<CanaryOptions>()(...READING, 'decryptors'),
  reconcile: ['signal'],
  drill: ['signal'],
  'jobs.original': namesOf<OriginalOptions>()('document', 'signal'),
  'jobs.result': namesOf<ResultOptions>()(...READING, 'secret', 'decryptor'),
  'batches.archive': ['signal'],
  'jobs.bundle': ['signal'],
  'jobs.list': namesOf<NonNullable<Parameters<Jobs['list']>[0]>>()('state', 'reached', 'subject', 'search'),
};

export type Call = keyof typeof KNOWN;

/** Gives `options`, once it has warned of those that `call` does not know. */
export function checked<Options extends object>(call: Call, options = {} as Options): Options {
  return warnOfUnknown(call, options, KNOWN[call]);
}
