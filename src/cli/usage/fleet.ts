import type { Command } from 'commander';

const fleet = () => import('../commands/fleet.ts');

export function addFleet(chancery: Command): void {
  chancery
    .command('workers')
    .description('list the workers, with their versions, budgets, quarantines and heartbeats')
    .option('--json', 'print one line of JSON a worker')
    .action(async (_, command) => (await fleet()).workers(command.optsWithGlobals()));
  chancery
    .command('migrate')
    .description('move this embedded installation to PostgreSQL and S3; safe to repeat')
    .requiredOption('--to <url>', 'an empty PostgreSQL database')
    .option('--s3 <url>', 'the bucket for the vault (default: s3Url, or else it stays in its folder)')
    .option('--json', 'print JSON')
    .action(async (_, command) => (await fleet()).migrate(command.optsWithGlobals()));
}
