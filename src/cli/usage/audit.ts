import type { Command } from 'commander';

const audit = () => import('../commands/audit.ts');

export function addAudit(group: Command): void {
  group
    .command('export')
    .description('print every event as a line of JSON, and then a checkpoint that covers them')
    .option('--csv', 'print a table for a spreadsheet')
    .action(async (_, command) => (await audit()).exportLog(command.optsWithGlobals()));
  group
    .command('checkpoint')
    .description('print a signed checkpoint, to keep somewhere else')
    .action(async (_, command) => (await audit()).checkpoint(command.optsWithGlobals()));
  group
    .command('verify')
    .description('find a changed, dropped or reordered event, in the database or in an export')
    .argument('[file]', 'an export; this needs no data directory')
    .option('--key <file>', 'with an export: the public key, from "chancery keys export"')
    .option('--since <file>', 'an earlier checkpoint, receipt or webhook, that the log must have grown from')
    .option('--json', 'print JSON')
    .action(async (file, _, command) => (await audit()).verify(file, command.optsWithGlobals()));
}
