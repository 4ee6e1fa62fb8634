import type { Command } from 'commander';
import type { Chancery, Health } from '../../index.ts';
import { type GlobalFlags, opened } from '../session.ts';
import { counted, print, printJson, STATUS } from '../terminal.ts';

export function addAlerts(chancery: Command): void {
  chancery
    .command('alerts')
    .description('show the alerts that fire now, and the snapshots of earlier ones; exit 1 if any fires')
    .option('--snapshots <count>', 'how many to show', '10')
    .option('--json', 'print JSON')
    .action(opened(alerts));
}

async function alerts(chancery: Chancery, flags: GlobalFlags & { snapshots: string }): Promise<void> {
  const snapshots = await chancery.alerts.snapshots(Number(flags.snapshots));
  const health = await chancery.alerts.check();
  const elsewhere = flags.tenant === undefined ? await chancery.alerts.elsewhere() : [];
  if (health.firing > 0 || elsewhere.length > 0) process.exitCode = STATUS.failed;
  if (flags.json) return printJson({ ...health, elsewhere, snapshots });

  print(`Delivery: ${health.delivery}. Plaintext: ${health.plaintext}. ${counted(health.firing, 'alert')} firing.`);
  for (const tenant of elsewhere) print(`Alerts fire for another tenant: see "chancery alerts --tenant ${tenant}".`);
  for (const { name, since, summary, runbook } of health.alerts) {
    print('');
    print(`${name}  since ${since}  ${runbook}`);
    print(`  ${summary}`);
  }
  printUnlisted(health, health.alerts.length);
  if (snapshots.length > 0) for (const line of ['', 'Snapshots, newest first:']) print(line);
  for (const snapshot of snapshots) {
    const { time, repeats, sentAt, firing } = snapshot;
    const found = firing === 0 ? 'all resolved' : `${firing} firing in ${counted(repeats, 'evaluation')}`;
    print(`${time}  ${found}, ${sentAt ? 'sent' : 'not sent'}`);
    const shown = snapshot.alerts.slice(0, 3);
    for (const { name, summary } of shown) print(`  ${name}: ${summary}`);
    printUnlisted(snapshot, shown.length);
  }
}

function printUnlisted({ firing }: Health, listed: number): void {
  if (firing > listed) print(`  and ${(firing - listed).toLocaleString('en')} more`);
}
