import type { KeyObject } from 'node:crypto';
import { readText } from '../../adapters/system/files.ts';
import { UsageError } from '../../core/errors.ts';
import { type Checkpoint, verifyCheckpoint } from '../../core/evidence/checkpoint.ts';
import type { LogChecker } from '../../core/evidence/log.ts';
import { NotVerified } from '../../core/evidence/verifier.ts';

export interface LogVerification {
  verified: boolean;
  reason: string | null;
  /** How many events were checked, and how many have left only their hashes. Null unless it is verified. */
  events: number | null;
  expired: number | null;
  /** What covers them. Keep it, to give as `since` next time. */
  checkpoint: string | null;
}

export async function verdictOn(
  check: () => Promise<Pick<LogChecker, 'events' | 'expired'> & { checkpoint: string }>,
): Promise<LogVerification> {
  try {
    return { verified: true, reason: null, ...(await check()) };
  } catch (error) {
    if (!(error instanceof NotVerified)) throw error;
    return { verified: false, reason: error.message, events: null, expired: null, checkpoint: null };
  }
}

/** Takes a note, or JSON that has one: a receipt, a webhook's body, or the last line of an export. */
export function earlierCheckpoints(text: string | undefined, keys: KeyObject[]): Checkpoint[] {
  if (text === undefined) return [];
  const quoted = /"checkpoint":\s*("(?:[^"\\]|\\.)*")/.exec(text)?.[1];
  const note: string = quoted
    ? JSON.parse(quoted)
    : `${text
        .trim()
        .split(/\r\n?|\n/)
        .map((line) => line.trim())
        .join('\n')}\n`;
  if (!note.includes('\n\n— '))
    throw new UsageError('The earlier checkpoint is none. Give one as "chancery audit checkpoint" prints it.');
  try {
    return [verifyCheckpoint(note, keys)];
  } catch (error) {
    throw error instanceof NotVerified ? new NotVerified(`--since: ${error.message}`, { cause: error }) : error;
  }
}

/** `since` is the text itself, or the path of a file. */
export const textOfSince = (since: string | undefined): string | undefined =>
  since === undefined || /[\n{]/.test(since) ? since : readText(since, 'the earlier checkpoint');
