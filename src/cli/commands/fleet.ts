import { migrate as move } from '../../index.ts';
import { type GlobalFlags, withChancery } from '../session.ts';
import { counted, print, printJson } from '../terminal.ts';

type Flags = GlobalFlags & { json?: boolean };

const inMiB = (bytes: number) => `${Math.floor(bytes / 2 ** 20).toLocaleString('en')} MiB`;

export function workers(flags: Flags): Promise<void> {
  return withChancery(flags, async (chancery) => {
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
      if (flags.json) printJson(worker);
      else print(`${id}  ${state.padEnd(7)}  ${facts.filter(Boolean).join(', ')}`);
    }
  });
}

export async function migrate({ data, config, to, s3, json }: Flags & { to: string; s3?: string }): Promise<void> {
  const moved = await move({ data, config, to, s3 });
  if (json) return printJson(moved);
  const copied = `Copied and verified ${counted(moved.rows, 'row')} and ${counted(moved.objects, 'object')}.`;
  print(
    `${moved.rows + moved.objects === 0 ? 'Nothing was left to copy.' : copied} The installation is in ${moved.to}.`,
  );
  print('Set databaseUrl, and s3Url if the vault moved, and give every host the master key.');
  print('Then remove chancery.db, and the vault folder if it moved: retention does not reach those copies.');
}
