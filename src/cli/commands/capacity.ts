import type { Capacity, Chancery } from '../../index.ts';
import { type GlobalFlags, ownFlags, reporting } from '../session.ts';
import { printTable } from '../table.ts';
import { counted, print, STATUS } from '../terminal.ts';

const NAMES = { disk: 'disk', memory: 'memory', cpu: 'CPU', signer: 'signer quota', audit: 'audit latency' };
const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

export function capacity(sample: string[], flags: GlobalFlags & Parameters<Chancery['capacity']>[1]): Promise<void> {
  return reporting(
    flags,
    (chancery, signal) => chancery.capacity(sample, { ...ownFlags(flags), signal }),
    describe,
    () => STATUS.ok,
  );
}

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
