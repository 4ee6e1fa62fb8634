import { open } from 'node:fs/promises';
import { codeOf, UsageError } from '../../core/errors.ts';
import { verifyCheckpoint } from '../../core/evidence/checkpoint.ts';
import { LogChecker } from '../../core/evidence/log.ts';
import { NotVerified } from '../../core/evidence/verifier.ts';
import { publicKeys } from './files.ts';
import { earlierCheckpoints, type LogVerification, textOfSince, verdictOn } from './verdict.ts';

interface VerifyLogOptions {
  /** One or more public keys as PEM, or the path of a file that holds them. */
  key: string;
  /** An earlier checkpoint, or its file, that the log must have grown from. */
  since?: string | undefined;
}

/** Verifies a file from `audit export`. It needs no data directory. */
export async function verifyLog(path: string, { key, since }: VerifyLogOptions): Promise<LogVerification> {
  const keys = publicKeys(key);
  return verdictOn(async () => {
    const checker = new LogChecker(earlierCheckpoints(textOfSince(since), keys));
    let [number, note]: [number, string?] = [0];
    for await (const line of readLines(path)) {
      number++;
      if (line === '') continue;
      if (note !== undefined) throw new NotVerified(`Line ${number} follows the checkpoint, which does not cover it.`);
      const { checkpoint, expired } = parseLine(line, number);
      if (checkpoint !== undefined) note = String(checkpoint);
      else checker.add(expired === undefined ? line : Buffer.from(String(expired), 'hex'));
    }
    if (note === undefined) throw new NotVerified('The export does not end with a checkpoint: it was cut short.');
    checker.end(verifyCheckpoint(note, keys));
    return { events: checker.events, expired: checker.expired, checkpoint: note };
  });
}

async function* readLines(path: string): AsyncGenerator<string> {
  try {
    for await (const line of (await open(path)).readLines()) yield line.trim();
  } catch (error) {
    throw new UsageError(`Cannot read the export ${path} (${codeOf(error)}). Check its name and permissions.`, {
      cause: error,
    });
  }
}

/** A line that is not an event may hold nothing else, which a reader could take for one. */
function parseLine(line: string, number: number): { checkpoint?: unknown; expired?: unknown } {
  try {
    const fields = JSON.parse(line);
    if ('checkpoint' in fields ? Object.keys(fields).length === 1 : !('expired' in fields)) {
      if (Array.isArray(fields.positions ?? [])) return fields;
    } else if (/^{"expired":"[0-9a-f]{64}"}$/.test(line)) return fields;
  } catch {
    // The message below says as much.
  }
  throw new NotVerified(
    `Line ${number} is no entry of a log. An export is verified as JSON Lines in UTF-8, not as CSV.`,
  );
}
