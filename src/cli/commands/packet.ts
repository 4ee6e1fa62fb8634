import type { Command } from 'commander';
import { runWithProgress } from '../batch.ts';
import { ownFlags, withPasswords } from '../session.ts';

export function addPacket(chancery: Command): void {
  withPasswords(chancery.command('packet'))
    .description('merge or split PDFs, brand them, and sign them')
    .argument('<packet...>', 'JSON files, one a packet')
    .option('--out <dir>', 'export the signed PDFs, in a subfolder a packet if there are several')
    .option('--evidence <dir>', 'write NAME.evidence.json for NAME.json')
    .option('--json', 'print one line of JSON a packet')
    .action((files, _, command) => {
      const flags = command.optsWithGlobals();
      return runWithProgress(flags, { noun: 'packet', done: 'signed' }, (chancery, terminal) =>
        chancery.packet(files, { ...ownFlags(flags), ...terminal }),
      );
    });
}
