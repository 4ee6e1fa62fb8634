import type { Incident } from '../../index.ts';
import { type GlobalFlags, withChancery } from '../session.ts';
import { counted, print, STATUS } from '../terminal.ts';

export function exportKey(flags: GlobalFlags): Promise<void> {
  return withChancery(flags, async ({ keys }) => void process.stdout.write(await keys.export()));
}

export function exportCertificate(flags: GlobalFlags): Promise<void> {
  return withChancery(flags, async ({ keys }) => void process.stdout.write(await keys.certificate()));
}

export function rotateSigning(flags: GlobalFlags): Promise<void> {
  return withChancery(flags, async ({ keys }) => {
    await keys.rotateSigning();
    print(
      'The signing keys are replaced. Hand out "keys export" and "keys certificate" again: they cover old and new.',
    );
  });
}

export function rotateMaster(flags: GlobalFlags): Promise<void> {
  return withChancery(flags, async ({ keys }) => {
    const jobs = counted(await keys.rotateMaster(), 'job');
    print(`The keys of ${jobs} are under a new master key. Back it up.`);
    print('A key file keeps the earlier keys below it, for as long as a backup needs them.');
  });
}

export function listIncidents(flags: GlobalFlags): Promise<void> {
  return withChancery(flags, async ({ quarantine }) => {
    const incidents = await quarantine.list();
    if (incidents.length === 0) print('There is no cleanup incident.');
    describe(incidents);
  });
}

export function releaseQuarantine(flags: GlobalFlags): Promise<void> {
  return withChancery(flags, async ({ quarantine }) => {
    const { released, remaining } = await quarantine.release();
    print(`Released ${counted(released, 'incident')}.`);
    describe(remaining);
  });
}

export function attest(host: string, flags: GlobalFlags): Promise<void> {
  return withChancery(flags, async ({ quarantine }) =>
    print(`Closed ${counted(await quarantine.attest(host), 'incident')}.`),
  );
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
