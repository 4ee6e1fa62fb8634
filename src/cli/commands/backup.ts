import { type Chancery, restore as restoreFrom } from '../../index.ts';
import { type GlobalFlags, withChancery } from '../session.ts';
import { counted, print, printJson, STATUS, say } from '../terminal.ts';

type Flags = GlobalFlags & { json?: boolean };

export function create(file: string, flags: Flags & { keep?: string }): Promise<void> {
  return withChancery(flags, async ({ backups }) => {
    const made = await backups.create(file, { keep: flags.keep });
    if (flags.json) printJson(made);
    else
      print(
        `Backed up the records and ${counted(made.objects, 'object')} to ${file}. It expires at ${made.expiresAt}.`,
      );
    say('To restore it you need the master key and the journal. Keep both apart from the database.');
    for (const id of made.missing) say(`Object ${id} is missing from the vault, or damaged, so the backup lacks it.`);
    if (made.missing.length > 0) process.exitCode = STATUS.failed;
  });
}

type BackupState = Awaited<ReturnType<Chancery['backups']['list']>>[number]['state'];

const FAULTS: Record<Exclude<BackupState, 'ok'>, string> = {
  unfinished: 'is not finished. If the process that makes it is gone, remove it.',
  other_host: 'is on another host. List the backups there to check it.',
  missing: 'is not where it was written. Unless you moved it, make another.',
  unreadable: 'cannot be read. Check its permissions and its volume.',
  damaged: 'is damaged or cut short. Make another, and remove this one.',
  no_key: 'needs a master key that is not here. Put that key back, or make another.',
  journal_broken: 'has lost entries of its journal, so a restore would forget what happened since. Make another.',
  lacks_documents: 'lacks documents that were missing or damaged in the vault. Keep an earlier backup that has them.',
};

export function list(flags: Flags & { verify?: boolean }): Promise<void> {
  return withChancery(flags, async ({ backups }) => {
    for (const backup of await backups.list({ verify: flags.verify })) {
      const { id, createdAt, expiresAt, path, state } = backup;
      if (flags.json) printJson(backup);
      else print(`${id}  ${createdAt}  expires ${expiresAt}  ${path}  ${state}`);
      if (state === 'ok') continue;
      say(`Backup ${id} ${FAULTS[state]}`);
      if (flags.verify) process.exitCode = STATUS.failed;
    }
  });
}

export function remove(id: string, flags: Flags): Promise<void> {
  return withChancery(flags, ({ backups }) => backups.remove(id));
}

export async function restore(file: string, { data, config, tenant, journal, json }: Flags & { journal?: string }) {
  const restored = await restoreFrom(file, { data, config, settings: { tenant }, journal });
  const { records, replayed, objects, missing, signing } = restored;
  const what = records
    ? `Restored the records, and replayed ${counted(replayed, 'transaction')} from the journal.`
    : 'The records are there, and were left as they are.';
  if (json) printJson(restored);
  else print(`${what} Put back ${counted(objects, 'object')}.`);
  for (const { jobId, objectId, role } of missing) {
    const document = role === 'input' ? 'an upload' : 'its finished PDFs';
    say(`Job ${jobId} lacks ${document}: object ${objectId} is neither in the vault nor in this backup.`);
  }
  if (missing.length > 0)
    say('The restore is incomplete. If a later backup has what is lacking, restore that one too.');
  if (missing.length > 0 || !signing) process.exitCode = STATUS.failed;
  if (!signing) {
    say('Signing is off: the journal is missing or incomplete, so later signatures and deletions are forgotten.');
    say('Restore into an empty place with --journal, or accept that with "chancery override signing --reason TEXT".');
  }
}

export function override(guard: Parameters<Chancery['override']>[0], flags: Flags & { reason: string }): Promise<void> {
  return withChancery(flags, async (chancery) =>
    print(
      (await chancery.override(guard, flags.reason)) ? 'The override is on record.' : 'There was nothing to override.',
    ),
  );
}
