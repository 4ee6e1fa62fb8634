import { getFact, setFact } from '../adapters/database/facts.ts';
import type { Db } from '../adapters/database/store.ts';
import { UsageError } from '../core/errors.ts';
import { smtpSchema } from '../core/settings/service.ts';
import { type Settings, settingsSchema } from '../core/settings/settings.ts';
import type { Context } from './context.ts';

/** `diskBudget` is not among them: by default there is none. */
const GUARDED = [
  'threads',
  'concurrency',
  'execConcurrency',
  'workerConcurrency',
  'memoryBudget',
  'maxFileSize',
  'maxPacketSize',
  'maxUploadSize',
  'maxPreviewSize',
] as const;

export interface RaisedLimit {
  setting: string;
  value: number;
  default: number;
}

/** The concurrency and byte limits that are above their defaults on this machine. */
export function raisedLimits(settings: Settings): RaisedLimit[] {
  const attachments = {
    setting: 'smtp.maxAttachmentSize',
    value: settings.smtp?.maxAttachmentSize ?? 0,
    default: smtpSchema.shape.maxAttachmentSize.parse(undefined),
  };
  return GUARDED.map<RaisedLimit>((setting) => ({
    setting,
    value: settings[setting],
    default: settingsSchema.shape[setting].parse(undefined),
  }))
    .concat(attachments)
    .filter((limit) => limit.value > limit.default);
}

const areLifted = async (db: Db) => (await getFact(db, 'limitsLifted')) !== undefined;

/** Refuses work under raised limits, until a drill has passed or an operator has overridden. */
export async function checkLimits({ settings, store }: Context): Promise<void> {
  const raised = raisedLimits(settings);
  if (raised.length === 0 || (await store.read(areLifted))) return;
  const figure = (value: number) => value.toLocaleString('en');
  const named = raised.map(
    (limit) => `${limit.setting} is ${figure(limit.value)}, above its default of ${figure(limit.default)}`,
  );
  throw new UsageError(
    `${named.join('; ')}. Raised limits need a passed drill: run "chancery drill", or "chancery override limits --reason TEXT".`,
  );
}

/** Gives false if they were lifted before. */
export async function liftLimits(db: Db): Promise<boolean> {
  if (await areLifted(db)) return false;
  await setFact(db, 'limitsLifted', 'true');
  return true;
}
