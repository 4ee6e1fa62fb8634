import type { Command } from 'commander';
import type { Reconciliation } from '../../index.ts';
import { reporting } from '../session.ts';
import { counted, print, printTable, STATUS } from '../terminal.ts';

export function addReconcile(chancery: Command): void {
  chancery
    .command('reconcile')
    .description('repair what a crash or a rollback left; signs nothing')
    .option('--json', 'print JSON')
    .action((_, command) => reporting(command, (chancery, options) => chancery.reconcile(options), describe, statusOf));
}

const ADVICE = {
  purge: 'Its plaintext may remain: see "chancery quarantine list".',
  delivery: 'A message still waits: see "chancery deliveries list --status waiting".',
  worker: 'A worker will retry it.',
  command: 'Run its command again to finish it.',
  operator: 'Redrive it, or reject it.',
};

const statusOf = ({ jobs, quarantined }: Reconciliation) =>
  quarantined || jobs.some(({ needs }) => needs === 'purge') ? STATUS.incident : STATUS.ok;

function describe({ jobs, messages, strays, running, quarantined }: Reconciliation): void {
  printTable(
    jobs.map(({ jobId, tenant, found, state, signaturePresent, needs }) => [
      jobId,
      tenant,
      found === state ? state : `${found} → ${state}`,
      signaturePresent ? 'signed' : 'unsigned',
      needs ? ADVICE[needs] : '',
    ]),
  );
  const waiting = jobs.filter(({ needs }) => needs !== null).length;
  const sentences = [
    jobs.length > 0 && `Reconciled ${counted(jobs.length, 'job')}: ${jobs.length - waiting} ended, ${waiting} not yet.`,
    messages.tried > 0 && `Sent ${messages.accepted} of ${counted(messages.tried, 'message')}.`,
    strays.removed > 0 && `Removed ${counted(strays.removed, 'stray folder')}.`,
    strays.remaining > 0 && `${counted(strays.remaining, 'stray folder')} would not go.`,
  ].filter(Boolean);
  print(sentences.join(' ') || 'There was nothing to repair.');
  if (running > 0) print(`Left ${counted(running, 'attempt')} alone, whose lease stands.`);
  if (quarantined) print('A cleanup incident is open, and no work is admitted. See "chancery quarantine list".');
}
