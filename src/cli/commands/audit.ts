import { codeOf } from '../../core/errors.ts';
import { UsageError, verifyLog } from '../../index.ts';
import { type GlobalFlags, withChancery } from '../session.ts';
import { counted, print, printJson, STATUS } from '../terminal.ts';

export function exportLog(flags: GlobalFlags & { csv?: boolean }): Promise<void> {
  return withChancery(flags, ({ audit }) =>
    audit.write(process.stdout, flags.csv ? 'csv' : 'jsonl').catch((error) => {
      // The reader has had enough.
      if (codeOf(error) !== 'EPIPE') throw error;
    }),
  );
}

export function checkpoint(flags: GlobalFlags): Promise<void> {
  return withChancery(flags, async ({ audit }) => void process.stdout.write(await audit.checkpoint()));
}

export async function verify(
  file: string | undefined,
  flags: GlobalFlags & { key?: string; since?: string; json?: boolean },
) {
  const { key, since, json } = flags;
  if ((file === undefined) !== (key === undefined)) throw new UsageError('Give an export with its --key, or neither.');
  const result =
    file === undefined || key === undefined
      ? await withChancery(flags, ({ audit }) => audit.verify({ since }))
      : await verifyLog(file, { key, since });
  const expired = result.expired ? `, and the hashes of ${result.expired} that have expired` : '';
  if (json) printJson(result);
  else
    print(
      result.verified
        ? `Verified ${counted(result.events ?? 0, 'event')}${expired}.`
        : `NOT VERIFIED. ${result.reason}`,
    );
  if (!result.verified) process.exitCode = STATUS.failed;
}
