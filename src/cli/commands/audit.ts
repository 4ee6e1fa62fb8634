import type { Command } from 'commander';
import { codeOf, UsageError } from '../../core/errors.ts';
import type { Chancery } from '../../index.ts';
import { type GlobalFlags, opened, withChancery } from '../session.ts';
import { counted, printResult, STATUS } from '../terminal.ts';

export function addAudit(group: Command): void {
  group
    .command('export')
    .description('print every event as a line of JSON, and then a checkpoint that covers them')
    .option('--csv', 'print a table for a spreadsheet')
    .action(opened(exportLog));
  group
    .command('checkpoint')
    .description('print a signed checkpoint, to keep somewhere else')
    .action(opened(async ({ audit }) => process.stdout.write(await audit.checkpoint())));
  group
    .command('verify')
    .description('find a changed, dropped or reordered event, in the database or in an export')
    .argument('[file]', 'an export; this needs no data directory')
    .option('--key <file>', 'with an export: the public key, from "chancery keys export"')
    .option('--since <file>', 'an earlier checkpoint, receipt or webhook, that the log must have grown from')
    .option('--json', 'print JSON')
    .action((file, _, command) => verify(file, command.optsWithGlobals()));
}

async function exportLog({ audit }: Chancery, { csv }: { csv?: boolean }): Promise<void> {
  await audit.write(process.stdout, csv ? 'csv' : 'jsonl').catch((error) => {
    // The reader has had enough.
    if (codeOf(error) !== 'EPIPE') throw error;
  });
}

async function verify(file: string | undefined, flags: GlobalFlags & { key?: string; since?: string }) {
  const { key, since } = flags;
  const { verifyLog } = await import('../../index.ts');
  if ((file === undefined) !== (key === undefined)) throw new UsageError('Give an export with its --key, or neither.');
  const result =
    file === undefined || key === undefined
      ? await withChancery(flags, ({ audit }) => audit.verify({ since }))
      : await verifyLog(file, { key, since });
  const expired = result.expired ? `, and the hashes of ${result.expired} that have expired` : '';
  const verified = `Verified ${counted(result.events ?? 0, 'event')}${expired}.`;
  printResult(flags, result, result.verified ? verified : `NOT VERIFIED. ${result.reason}`);
  if (!result.verified) process.exitCode = STATUS.failed;
}
