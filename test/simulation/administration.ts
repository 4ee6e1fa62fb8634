// What an administrator does: sets a policy, makes backups, rotates the master key, and restores after the database is lost.
import assert from 'node:assert';
import { rotateMaster } from '../../src/app/rotation.ts';
import { createBackup } from '../../src/features/backup/create.ts';
import { backupOperations } from '../../src/features/backup/operations.ts';
import { restoreBackup } from '../../src/features/backup/restore.ts';
import { addPolicy } from '../../src/features/retention/policies.ts';
import { insist } from './office.ts';
import { CALLER } from './people.ts';
import { Process } from './process.ts';
import { LEASE, world } from './world.ts';

const DAY = 86_400_000;

export function administer(fleet): void {
  const period = () => world.pick([0, 0, 2 * LEASE, null]);
  const policy = { name: 'default', inputs: period(), artifacts: period(), events: world.chance(0.2) ? 0 : null };
  if (fleet.has.retention) insist(fleet, 0, 'policy added', (context) => addPolicy(context, CALLER, policy));
  if (fleet.has.rotation) insist(fleet, 2 * LEASE, 'rotated', (context) => rotateMaster(context, CALLER));
  if (fleet.has.backup) backUp(fleet, world.pick([0, 0, LEASE]));
}

/** One at a time, since all share the copy that stands for a snapshot. */
function backUp(fleet, delay: number): void {
  insist(fleet, delay, 'backed up', async (context) => {
    const { id } = await createBackup(context, CALLER, `/backups/${world.ids++}`, DAY);
    insist(fleet, LEASE / 2, 'backups listed', async (other) => {
      const listed = await backupOperations(other, CALLER).list();
      fleet.listed = listed.filter((backup) => backup.state === 'ok' && !fleet.removed.has(backup.id));
    });
    if (world.chance(0.2)) backUp(fleet, LEASE);
    if (world.chance(0.1))
      insist(
        fleet,
        2 * LEASE,
        'backup removed',
        (other) => fleet.removed.add(id) && backupOperations(other, CALLER).remove(id),
      );
  });
}

/**
 * If a backup was listed as sound, every process dies and the database is lost. The vault, the journal and the hosts'
 * disks stay. `run` takes steps until it is told that the restore has ended.
 */
export async function loseDatabase(fleet, run): Promise<void> {
  const backup = world.pick(fleet.listed.filter(({ id }) => !fleet.removed.has(id)));
  if (!backup) return;
  const { installation, hosts, settings } = fleet;
  for (const process of world.processes) process.isDead = true;
  for (const statement of ['rollback', 'begin', 'delete from "keys"']) installation.exec(statement);
  world.count('database lost');
  fleet.wasRestored = true;
  for (const host of hosts) host.awaitsStart = true;

  const command = new Process(fleet, hosts[0], null);
  let outcome;
  const restore = () => restoreBackup(backup.path, { settings }, () => command.open());
  command.ask('restore', async () => {
    outcome = await restore().catch((error) => error);
  });
  await run(async () => outcome !== undefined);
  assert(
    outcome?.signing && outcome.incomplete.length === 0,
    `restores: a listed backup gave ${outcome?.stack ?? JSON.stringify(outcome)}`,
  );
  if (outcome.replayed > 0) world.count('journal replayed');
  command.isDead = true;
  for (const host of hosts.filter(({ isLost }) => !isLost)) new Process(fleet, host);
}
