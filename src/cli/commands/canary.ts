import type { Command } from 'commander';
import type { Canary } from '../../index.ts';
import { reporting, withPasswords } from '../session.ts';
import { counted, print, printTable, STATUS } from '../terminal.ts';

export function addCanary(chancery: Command): void {
  withPasswords(chancery.command('canary'))
    .description('compare the built-in decryptor with qpdf on a sample; signs nothing')
    .argument('<sample...>', 'PDFs, folders or .csv lists')
    .option('--json', 'print JSON')
    .action((sample, _, command) =>
      reporting(command, (chancery, options) => chancery.canary(sample, options), describe, statusOf),
    );
}

const statusOf = ({ compared, differing }: Canary) => (differing > 0 || compared === 0 ? STATUS.failed : STATUS.ok);

function describe({ decryptors, documents, compared, differing, groups }: Canary): void {
  printTable([
    ['Producer', 'Cipher', ...decryptors, 'Documents', 'Difference'],
    ...groups.map(({ producer, cipher, errorClasses, documents, difference }) => [
      producer,
      cipher,
      ...errorClasses.map((errorClass) => errorClass ?? 'ok'),
      documents.toLocaleString('en'),
      difference ?? '',
    ]),
  ]);
  print(`${counted(documents, 'document')}: both decryptors opened ${compared}, and they differ on ${differing}.`);
  if (compared === 0) print('Nothing could be compared. Check the files and passwords.');
}
