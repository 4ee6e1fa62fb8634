import type { Command } from 'commander';
import type { Chancery, Incident } from '../../index.ts';
import { opened } from '../session.ts';
import { counted, print, STATUS } from '../terminal.ts';

export function addKeys(group: Command): void {
  group
    .command('export')
    .description('print the public keys of the evidence as PEM, the current one first')
    .action(opened(async ({ keys }) => process.stdout.write(await keys.export())));
  group
    .command('certificate')
    .description("print the built-in PDF signer's certificates as PEM")
    .action(opened(async ({ keys }) => process.stdout.write(await keys.certificate())));
  const rotate = group.command('rotate').description('replace keys');
  rotate
    .command('signing')
    .description('replace the signing keys; what they signed stays verifiable')
    .action(opened(rotateSigning));
  rotate.command('master').description('replace the master key, while the service runs').action(opened(rotateMaster));
}

export function addQuarantine(group: Command): void {
  group.command('list').description('try the purges again, and list the incidents').action(opened(listIncidents));
  group.command('release').description('admit work again, once the plaintext is gone').action(opened(release));
  group
    .command('attest')
    .description("record that a lost host's storage is gone, so that its jobs can end")
    .argument('<host>', 'its id, from "quarantine list"')
    .action(
      opened(async ({ quarantine }, _, host) => print(`Closed ${counted(await quarantine.attest(host), 'incident')}.`)),
    );
}

async function rotateSigning({ keys }: Chancery): Promise<void> {
  await keys.rotateSigning();
  print('The signing keys are replaced. Hand out "keys export" and "keys certificate" again: they cover old and new.');
}

async function rotateMaster({ keys }: Chancery): Promise<void> {
  const jobs = counted(await keys.rotateMaster(), 'job');
  print(`The keys of ${jobs} are under a new master key. Back it up.`);
  print('A key file keeps the earlier keys below it, for as long as a backup needs them.');
}

async function listIncidents({ quarantine }: Chancery): Promise<void> {
  const incidents = await quarantine.list();
  if (incidents.length === 0) print('There is no cleanup incident.');
  describe(incidents);
}

async function release({ quarantine }: Chancery): Promise<void> {
  const { released, remaining } = await quarantine.release();
  print(`Released ${counted(released, 'incident')}.`);
  describe(remaining);
}

function describe(incidents: Incident[]): void {
  for (const { jobId, host, since, error, remaining } of incidents) {
    const isLost = error === 'host_lost';
    const what = isLost
      ? `host ${host} was lost at ${since}`
      : `a purge failed at ${since} (${error})${host ? ` on host ${host}` : ''}`;
    const advice = isLost
      ? `Start Chancery there, or run "chancery quarantine attest ${host}" once its storage is gone`
      : 'Make it removable, or remove it';
    print(jobId ? `Job ${jobId}: ${what}.` : 'A stray job directory cannot be removed.');
    for (const path of remaining) print(`    Plaintext may remain in ${path}. ${advice}.`);
    if (remaining.length === 0) print('    The plaintext is gone now. Run "chancery quarantine release".');
  }
  if (incidents.length > 0) process.exitCode = STATUS.incident;
}
