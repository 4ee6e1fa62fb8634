import type { Canary } from '../../index.ts';
import { type GlobalFlags, ownFlags, reporting } from '../session.ts';
import { printTable } from '../table.ts';
import { counted, print, STATUS } from '../terminal.ts';

export function canary(sample: string[], flags: GlobalFlags): Promise<void> {
  const statusOf = ({ compared, differing }: Canary) => (differing > 0 || compared === 0 ? STATUS.failed : STATUS.ok);
  return reporting(
    flags,
    (chancery, signal) => chancery.canary(sample, { ...ownFlags(flags), signal }),
    describe,
    statusOf,
  );
}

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
