import type { Command } from 'commander';

export function addAlerts(chancery: Command): void {
  chancery
    .command('alerts')
    .description('show the alerts that fire now, and the snapshots of earlier ones; exit 1 if any fires')
    .option('--snapshots <count>', 'how many to show', '10')
    .option('--json', 'print JSON')
    .action(async (_, command) => (await import('../commands/alerts.ts')).alerts(command.optsWithGlobals()));
}
