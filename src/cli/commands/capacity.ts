import { type Command, Option } from 'commander';
import type { Capacity } from '../../index.ts';
import { reporting, withPasswords } from '../session.ts';
import { counted, print, printTable } from '../terminal.ts';

export function addCapacity(chancery: Command): void {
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
    .action((sample, _, command) =>
      reporting(command, (chancery, options) => chancery.capacity(sample, options), describe),
    );
}

const NAMES = { disk: 'disk', memory: 'memory', cpu: 'CPU', signer: 'signer quota', audit: 'audit latency' };
const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

const rounded = (value: number) => value.toLocaleString('en', { maximumFractionDigits: value < 100 ? 1 : 0 });
const inTime = (time: number) =>
  time < 1000 ? `${rounded(time)} ms` : time < 120_000 ? `${rounded(time / 1000)} s` : `${rounded(time / 60_000)} min`;

function inBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  return `${rounded(bytes / 1024 ** power)} ${UNITS[power]}`;
}

function describe({ bounds, lowest, documents, figures, sample }: Capacity): void {
  const failures = Object.entries(sample.failed).map(([errorClass, count]) => `${count} ${errorClass}`);
  if (sample.measured > 0)
    print(`Measured ${counted(sample.measured, 'document')}, and planned for percentile ${sample.percentile}.`);
  if (failures.length > 0) print(`Left out: ${failures.join(', ')}.`);
  const bases = basesOf(figures);
  const resources = Object.keys(NAMES) as Capacity['lowest'][];
  printTable([
    ['Bound', 'At once', 'From'],
    ...resources.map((name) => [NAMES[name], bounds[name]?.toLocaleString('en') ?? 'none', bases[name]]),
  ]);
  print(`The lowest bound is ${NAMES[lowest]}: ${counted(documents, 'document')} at once.`);
}

function basesOf(figures: Capacity['figures']): Record<Capacity['lowest'], string> {
  const { disk, diskBudget, freePercent, documentSize, documentMemory, documentTime, memory, cores, signerQuota } =
    figures;
  const within = `within ${inTime(figures.plaintextWindow)}`;
  const budget = diskBudget === null ? '' : `, a budget of ${inBytes(diskBudget)}`;
  return {
    disk: disk
      ? `${inBytes(disk.available)} available of ${inBytes(disk.capacity)}, ${freePercent}% kept free${budget}, ${inBytes(documentSize)} a document`
      : 'the disk workspace is forbidden',
    memory: `${inBytes(memory)}, ${inBytes(documentMemory)} a document`,
    cpu:
      documentTime === null
        ? 'no sample, and no --document-time'
        : `${counted(cores, 'core')}, ${inTime(documentTime)} a document, ${within}`,
    signer: signerQuota === null ? 'no --signer-quota' : `${counted(signerQuota, 'signature')} a minute, ${within}`,
    audit: `${inTime(figures.auditLatency)} a commit, ${within}`,
  };
}
