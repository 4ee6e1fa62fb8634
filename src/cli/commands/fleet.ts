import type { Command } from 'commander';
import type { Chancery } from '../../index.ts';
import { type GlobalFlags, opened } from '../session.ts';
import { counted, print, printJson, printResult } from '../terminal.ts';

export function addFleet(chancery: Command): void {
  chancery
    .command('workers')
    .description('list the workers, with their versions, budgets, quarantines and heartbeats')
    .option('--json', 'print one line of JSON a worker')
    .action(opened(workers));
  chancery
    .command('migrate')
    .description('move this embedded installation to PostgreSQL and S3; safe to repeat')
    .requiredOption('--to <url>', 'an empty PostgreSQL database')
    .option('--s3 <url>', 'the bucket for the vault (default: s3Url, or else it stays in its folder)')
    .option('--json', 'print JSON')
    .action((_, command) => migrate(command.optsWithGlobals()));
}

const inMiB = (bytes: number) => `${Math.floor(bytes / 2 ** 20).toLocaleString('en')} MiB`;

async function workers(chancery: Chancery, flags: GlobalFlags): Promise<void> {
  const listed = await chancery.workers();
  if (listed.length === 0 && !flags.json) print('No worker has run in the last day.');
  for (const worker of listed) {
    const { id, role, state, hostname, pid, version, memoryBudget, diskBudget, quarantined, incidents } = worker;
    const facts = [
      `${role} ${version} on ${hostname} (pid ${pid})`,
      worker.host !== null && `host ${worker.host}`,
      `memory ${inMiB(memoryBudget)}`,
      diskBudget !== null && `disk ${inMiB(diskBudget)}`,
      quarantined ? 'quarantined' : 'not quarantined',
      incidents > 0 && `${counted(incidents, 'incident')}`,
      ...worker.faults,
      `last heartbeat ${worker.lastHeartbeat}`,
    ];
    printResult(flags, worker, `${id}  ${state.padEnd(7)}  ${facts.filter(Boolean).join(', ')}`);
  }
}

async function migrate({ data, config, to, s3, json }: GlobalFlags & { to: string; s3?: string }): Promise<void> {
  const { migrate: move } = await import('../../index.ts');
  const moved = await move({ data, config, to, s3 });
  if (json) return printJson(moved);
  const copied = `Copied and verified ${counted(moved.rows, 'row')} and ${counted(moved.objects, 'object')}.`;
  print(
    `${moved.rows + moved.objects === 0 ? 'Nothing was left to copy.' : copied} The installation is in ${moved.to}.`,
  );
  print('Set databaseUrl, and s3Url if the vault moved, and give every host the master key.');
  print('Then remove chancery.db, and the vault folder if it moved: retention does not reach those copies.');
}
