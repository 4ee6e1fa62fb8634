import type { Command } from 'commander';
import { runWithProgress } from '../batch.ts';
import { dryRun } from '../dry-run.ts';
import { ownFlags, withPasswords } from '../session.ts';

export function addPacket(chancery: Command): void {
  withPasswords(chancery.command('packet'))
    .description('render letters, merge or split PDFs, brand them, and sign them')
    .argument('<packet...>', 'JSON files, one a packet')
    .option('--rows <file>', 'a CSV or .xlsx roster, whose rows fill in {Column} in the JSON')
    .option('--sheet <name>', "the workbook's sheet, by its name or number")
    .option('--locale <tag>', "whose Excel shows the workbook's numbers and dates, such as en-GB")
    .option('--dry-run', 'check everything and write previews to --out, but sign, store and send nothing')
    .option('--report <file>', "write the roster's rows with their results, as .csv or .xlsx")
    .option('--out <dir>', 'export the signed PDFs, in a subfolder a packet if there are several')
    .option('--evidence <dir>', 'write NAME.evidence.json for NAME.json')
    .option('--json', 'print one line of JSON a packet')
    .action((files, _, command) => {
      const flags = command.optsWithGlobals();
      if (flags.dryRun) return dryRun(files, flags);
      return runWithProgress(flags, { noun: 'packet', done: 'signed' }, (chancery, terminal) =>
        chancery.packet(files, { ...ownFlags(flags), ...terminal }),
      );
    });
}
