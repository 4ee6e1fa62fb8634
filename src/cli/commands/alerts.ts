import type { Health } from '../../index.ts';
import { type GlobalFlags, withChancery } from '../session.ts';
import { counted, print, printJson, STATUS } from '../terminal.ts';

export function alerts(flags: GlobalFlags & { json?: boolean; snapshots: string }): Promise<void> {
  return withChancery(flags, async (chancery) => {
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
  });
}

function printUnlisted({ firing }: Health, listed: number): void {
  if (firing > listed) print(`  and ${(firing - listed).toLocaleString('en')} more`);
}
