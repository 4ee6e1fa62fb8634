import type { Drill } from '../../index.ts';
import { type GlobalFlags, reporting } from '../session.ts';
import { printTable } from '../table.ts';
import { print, STATUS } from '../terminal.ts';

export function drill(flags: GlobalFlags): Promise<void> {
  const statusOf = ({ ready }: Drill) => (ready ? STATUS.ok : STATUS.failed);
  return reporting(flags, (chancery, signal) => chancery.drill({ signal }), describe, statusOf);
}

function describe({ ready, checks, raised }: Drill): void {
  printTable(checks.map(({ name, passed, detail }) => [passed ? 'passed' : 'FAILED', name.replace('_', ' '), detail]));
  if (raised.length > 0) print(`Above their defaults: ${raised.map(({ setting }) => setting).join(', ')}.`);
  print(
    ready
      ? 'This installation is ready for larger batches, and its limits may be raised.'
      : 'This installation is not ready for larger batches. Mend what failed, and run the drill again.',
  );
}
