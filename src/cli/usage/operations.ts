import { type Command, Option } from 'commander';
import { withPasswords } from './passwords.ts';

export function addOperations(chancery: Command): void {
  chancery
    .command('reconcile')
    .description('repair what a crash or a rollback left; signs nothing')
    .option('--json', 'print JSON')
    .action(async (_, command) => (await import('../commands/reconcile.ts')).reconcile(command.optsWithGlobals()));
  withPasswords(chancery.command('capacity'))
    .description('work out how many documents this host can have under way at once')
    .argument('[sample...]', 'typical PDFs, folders or .csv lists; optional with --document-size')
    .option('--percentile <n>', 'of the sample, to plan for (default: 95)')
    .addOption(new Option('--decryptor <name>', 'what to measure (default: builtin)').choices(['builtin', 'qpdf']))
    .option('--document-size <size>', "a document's working size on disk, such as 320MiB (default: measured)")
    .option('--document-memory <size>', "a document's memory (default: measured)")
    .option('--document-time <duration>', "a document's time on one core, such as 2s (default: measured)")
    .option('--disk <size>', "the work volume, taken as empty (default: workRoot's)")
    .option('--free-percent <n>', 'the share of it to keep free (default: diskFreePercent)')
    .option('--memory <size>', 'the memory for jobs (default: memoryBudget)')
    .option('--cores <n>', 'the cores for PDF work (default: threads)')
    .option('--signer-quota <n>', 'the signatures a minute that your signer allows (default: no quota)')
    .option('--audit-latency <duration>', 'the time to commit an event (default: measured)')
    .option('--json', 'print JSON')
    .action(async (sample, _, command) =>
      (await import('../commands/capacity.ts')).capacity(sample, command.optsWithGlobals()),
    );
  withPasswords(chancery.command('canary'))
    .description('compare the built-in decryptor with qpdf on a sample; signs nothing')
    .argument('<sample...>', 'PDFs, folders or .csv lists')
    .option('--json', 'print JSON')
    .action(async (sample, _, command) =>
      (await import('../commands/canary.ts')).canary(sample, command.optsWithGlobals()),
    );
  chancery
    .command('drill')
    .description('rehearse failures with synthetic documents, and say whether limits may be raised')
    .option('--json', 'print JSON')
    .action(async (_, command) => (await import('../commands/drill.ts')).drill(command.optsWithGlobals()));
}
