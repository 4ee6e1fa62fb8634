import type { Command } from 'commander';
import type { Drill } from '../../index.ts';
import { reporting } from '../session.ts';
import { print, printTable, STATUS } from '../terminal.ts';

export function addDrill(chancery: Command): void {
  chancery
    .command('drill')
    .description('rehearse failures with synthetic documents, and say whether limits may be raised')
    .option('--json', 'print JSON')
    .action((_, command) => reporting(command, (chancery, options) => chancery.drill(options), describe, statusOf));
}

const statusOf = ({ ready }: Drill) => (ready ? STATUS.ok : STATUS.failed);

function describe({ ready, checks, raised }: Drill): void {
  printTable(checks.map(({ name, passed, detail }) => [passed ? 'passed' : 'FAILED', name.replace('_', ' '), detail]));
  if (raised.length > 0) print(`Above their defaults: ${raised.map(({ setting }) => setting).join(', ')}.`);
  print(
    ready
      ? 'This installation is ready for larger batches, and its limits may be raised.'
      : 'This installation is not ready for larger batches. Mend what failed, and run the drill again.',
  );
}
