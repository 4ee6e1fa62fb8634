import type { Command } from 'commander';
import { countAlerts } from '../../core/api/alert-count.ts';
import type { Alert } from '../../core/api/health.ts';
import type { Chancery, Health } from '../../index.ts';
import { type GlobalFlags, opened } from '../session.ts';
import { counted, print, printJson, STATUS } from '../terminal.ts';

export function addAlerts(chancery: Command): void {
  chancery
    .command('alerts')
    .description('show the alerts that fire now, and the snapshots of earlier ones; exit 1 if any fires')
    .option('--snapshots <count>', 'how many to show', '10')
    .option('--all', 'list every job that an alert fires for')
    .option('--json', 'print JSON')
    .action(opened(alerts));
}

async function alerts(chancery: Chancery, flags: GlobalFlags & { snapshots: string; all?: boolean }): Promise<void> {
  const snapshots = await chancery.alerts.snapshots(Number(flags.snapshots));
  const health = await chancery.alerts.check();
  const total = counted(countAlerts(health), 'alert');
  if (flags.all) health.alerts = [];
  for await (const alert of flags.all ? chancery.alerts.list() : []) health.alerts.push(alert);
  const elsewhere = flags.tenant === undefined ? await chancery.alerts.elsewhere() : [];
  if (health.firing > 0 || elsewhere.length > 0) process.exitCode = STATUS.failed;
  if (flags.json) return printJson({ ...health, elsewhere, snapshots });

  print(
    `Delivery: ${health.delivery}. Plaintext: ${health.plaintext}. ${total} firing${flags.all && health.firing > 0 ? ', listed job by job' : ''}.`,
  );
  for (const tenant of elsewhere) print(`Alerts fire for another tenant: see "chancery alerts --tenant ${tenant}".`);
  for (const { name, key, since, summary, runbook } of health.alerts) {
    print('');
    print(`${name}  since ${since}  ${runbook}`);
    print(`  ${summary}${key ? ` Its key is ${[key].flat().join(' / ')}.` : ''}`);
  }
  printUnlisted(health, health.alerts, ': see --all');
  if (snapshots.length > 0) for (const line of ['', 'Snapshots, newest first:']) print(line);
  for (const snapshot of snapshots) {
    const { time, repeats, sentAt, firing } = snapshot;
    const found =
      firing === 0 ? 'all resolved' : `${countAlerts(snapshot)} firing in ${counted(repeats, 'evaluation')}`;
    print(`${time}  ${found}, ${sentAt ? 'sent' : 'not sent'}`);
    const shown = snapshot.alerts.slice(0, 3);
    for (const { name, summary } of shown) print(`  ${name}: ${summary}`);
    printUnlisted(snapshot, shown);
  }
}

function printUnlisted({ firing }: Health, shown: Alert[], advice = ''): void {
  const listed = shown.reduce((sum, { count = 1 }) => sum + count, 0);
  if (firing > listed) print(`  and ${(firing - listed).toLocaleString('en')} more${advice}`);
}
