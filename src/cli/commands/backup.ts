import { type Chancery, restore as restoreFrom } from '../../index.ts';
import { type GlobalFlags, withChancery } from '../session.ts';
import { counted, print, printJson, STATUS, say } from '../terminal.ts';

type Flags = GlobalFlags & { json?: boolean };

export function create(file: string, flags: Flags & { keep?: string }): Promise<void> {
  return withChancery(flags, async ({ backups }) => {
    const made = await backups.create(file, flags);
    if (flags.json) printJson(made);
    else
      print(
        `Backed up the records and ${counted(made.objects, 'object')} to ${file}. It expires at ${made.expiresAt}.`,
      );
    say('To restore it you need the master key and the journal. Keep both apart from the database.');
    for (const id of made.missing) say(`Object ${id} is missing from the vault, and so from the backup.`);
    if (made.missing.length > 0) process.exitCode = STATUS.failed;
  });
}

export function list(flags: Flags): Promise<void> {
  return withChancery(flags, async ({ backups }) => {
    for (const backup of await backups.list()) {
      if (flags.json) printJson(backup);
      else print(`${backup.id}  ${backup.createdAt}  expires ${backup.expiresAt}  ${backup.path}`);
    }
  });
}

export function remove(id: string, flags: Flags): Promise<void> {
  return withChancery(flags, ({ backups }) => backups.remove(id));
}

export async function restore(file: string, { data, config, tenant, journal, json }: Flags & { journal?: string }) {
  const restored = await restoreFrom(file, { data, config, settings: { tenant }, journal });
  const { records, replayed, objects, incomplete, signing } = restored;
  const what = records
    ? `Restored the records, and replayed ${counted(replayed, 'transaction')} from the journal.`
    : 'The records are there, and were left as they are.';
  if (json) printJson(restored);
  else print(`${what} Put back ${counted(objects, 'object')}.`);
  for (const id of incomplete) say(`Job ${id} has a document that is neither in the vault nor in this backup.`);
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
