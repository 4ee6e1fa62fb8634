import { Argument, type Command } from 'commander';
import type { Chancery } from '../../index.ts';
import { type GlobalFlags, opened, withChancery } from '../session.ts';
import { counted, print, printResult, STATUS, say } from '../terminal.ts';

export function addBackup(chancery: Command): void {
  chancery
    .command('backup')
    .description('write an encrypted backup of the whole installation, while it works')
    .argument('<file>', 'a new file')
    .option('--keep <period>', 'when it expires, and is deleted (default: 30d)')
    .option('--json', 'print JSON')
    .action(opened(create));
  const backups = chancery.command('backups').description('the backups that have not expired');
  backups
    .command('list')
    .description('list them, oldest first, and say whether each can be restored')
    .option('--verify', 'read every byte of them and of the journal, and exit with 1 unless all are ok')
    .option('--json', 'print one line of JSON a backup')
    .action(opened(list));
  backups
    .command('remove <id>')
    .description('delete one before it expires, or attest that it is gone')
    .action(opened(({ backups }, _, id) => backups.remove(id)));
  chancery
    .command('restore <file>')
    .description('restore a backup and replay its journal; in a running installation, put back lost documents')
    .option('--journal <dir>', "the journal, if it is not in this installation's own place for it")
    .option('--json', 'print JSON')
    .action((file, _, command) => restore(file, command.optsWithGlobals()));
  chancery
    .command('override')
    .description('lift a guard on your own word, which is recorded')
    .addArgument(
      new Argument('<guard>', '"signing" after a restore without the journal, or "limits" in place of a drill').choices(
        ['signing', 'limits'],
      ),
    )
    .requiredOption('--reason <text>', 'its SHA-256 goes in the log')
    .action(async (guard, { reason }, command) => {
      const isRecorded = await withChancery(command.optsWithGlobals(), (chancery) => chancery.override(guard, reason));
      print(isRecorded ? 'The override is on record.' : 'There was nothing to override.');
    });
}

async function create({ backups }: Chancery, flags: GlobalFlags & { keep?: string }, file: string): Promise<void> {
  const made = await backups.create(file, { keep: flags.keep });
  const what = `the records and ${counted(made.objects, 'object')}`;
  printResult(flags, made, `Backed up ${what} to ${file}. It expires at ${made.expiresAt}.`);
  say('To restore it you need the master key and the journal. Keep both apart from the database.');
  for (const id of made.missing) say(`Object ${id} is missing from the vault, or damaged, so the backup lacks it.`);
  if (made.missing.length > 0) process.exitCode = STATUS.failed;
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

async function list({ backups }: Chancery, flags: GlobalFlags & { verify?: boolean }): Promise<void> {
  for (const backup of await backups.list({ verify: flags.verify })) {
    const { id, createdAt, expiresAt, path, state } = backup;
    printResult(flags, backup, `${id}  ${createdAt}  expires ${expiresAt}  ${path}  ${state}`);
    if (state === 'ok') continue;
    say(`Backup ${id} ${FAULTS[state]}`);
    if (flags.verify) process.exitCode = STATUS.failed;
  }
}

async function restore(file: string, { data, config, tenant, journal, json }: GlobalFlags & { journal?: string }) {
  const { restore: restoreFrom } = await import('../../index.ts');
  const restored = await restoreFrom(file, { data, config, settings: { tenant }, journal });
  const { records, replayed, objects, missing, signing } = restored;
  const what = records
    ? `Restored the records, and replayed ${counted(replayed, 'transaction')} from the journal.`
    : 'The records are there, and were left as they are.';
  printResult({ json }, restored, `${what} Put back ${counted(objects, 'object')}.`);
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
