import { Argument, type Command } from 'commander';

const backup = () => import('../commands/backup.ts');

export function addBackup(chancery: Command): void {
  chancery
    .command('backup')
    .description('write an encrypted backup of the whole installation, while it works')
    .argument('<file>', 'a new file')
    .option('--keep <period>', 'when it expires, and is deleted (default: 30d)')
    .option('--json', 'print JSON')
    .action(async (file, _, command) => (await backup()).create(file, command.optsWithGlobals()));
  const backups = chancery.command('backups').description('the backups that have not expired');
  backups
    .command('list')
    .description('list them, oldest first, and say whether each can be restored')
    .option('--verify', 'read every byte of them and of the journal, and exit with 1 unless all are ok')
    .option('--json', 'print one line of JSON a backup')
    .action(async (_, command) => (await backup()).list(command.optsWithGlobals()));
  backups
    .command('remove')
    .description('delete one before it expires, or attest that it is gone')
    .argument('<id>')
    .action(async (id, _, command) => (await backup()).remove(id, command.optsWithGlobals()));
  chancery
    .command('restore')
    .description('restore a backup and replay its journal; in a running installation, put back lost documents')
    .argument('<file>')
    .option('--journal <dir>', "the journal, if it is not in this installation's own place for it")
    .option('--json', 'print JSON')
    .action(async (file, _, command) => (await backup()).restore(file, command.optsWithGlobals()));
  chancery
    .command('override')
    .description('lift a guard on your own word, which is recorded')
    .addArgument(
      new Argument('<guard>', '"signing" after a restore without the journal, or "limits" in place of a drill').choices(
        ['signing', 'limits'],
      ),
    )
    .requiredOption('--reason <text>', 'its SHA-256 goes in the log')
    .action(async (guard, _, command) => (await backup()).override(guard, command.optsWithGlobals()));
}
