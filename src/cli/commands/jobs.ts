import { writeFile } from 'node:fs/promises';
import { stringify } from 'csv-stringify/sync';
import { codeOf } from '../../core/errors.ts';
import { type JobRef, type JobSummary, type State, UsageError } from '../../index.ts';
import { type GlobalFlags, withChancery } from '../session.ts';
import { print, printJson } from '../terminal.ts';
import { printHistory } from './history.ts';

interface Flags extends GlobalFlags {
  key?: string;
  file?: string;
  json?: boolean;
  reason?: string;
  pdf?: string;
}

const COLUMNS: (keyof JobSummary)[] = [
  'id',
  'state',
  'file',
  'key',
  'errorClass',
  'reason',
  'inputSha256',
  'resultSha256',
  'keyId',
  'previousJobId',
  'acceptedAt',
  'updatedAt',
  'deadline',
  'kind',
  'reference',
];

export function list(flags: GlobalFlags & { state?: State; csv?: boolean; json?: boolean }): Promise<void> {
  return withChancery(flags, async ({ jobs }) => {
    // Excel needs the byte order mark to read UTF-8.
    if (flags.csv) process.stdout.write(stringify([COLUMNS], { bom: true }));
    for await (const job of jobs.list({ state: flags.state })) {
      if (flags.csv) process.stdout.write(stringify([job], { columns: COLUMNS, escape_formulas: true }));
      else if (flags.json) printJson(job);
      else
        print(
          `${job.id}  ${job.state.padEnd(9)}  ${job.updatedAt}  ${job.file}${job.errorClass ? `  (${job.errorClass})` : ''}`,
        );
    }
  });
}

export function show(given: string | undefined, flags: Flags): Promise<void> {
  const ref = refFrom(given, flags);
  return withChancery(flags, async ({ jobs }) => (flags.json ? printJson : printHistory)(await jobs.show(ref)));
}

export function redrive(given: string | undefined, flags: Flags): Promise<void> {
  const ref = refFrom(given, flags);
  return withChancery(flags, async ({ jobs }) => {
    const job = await jobs.redrive(ref);
    if (flags.json) return printJson(job);
    const next = job.file ? ' Run its command again to finish it.' : ' If it was uploaded, a worker will retry it.';
    print(`Job ${job.id} is ${job.state}.${job.state === 'accepted' ? next : ''}`);
  });
}

export function reject(given: string | undefined, flags: Flags): Promise<void> {
  const ref = refFrom(given, flags);
  return withChancery(flags, async ({ jobs }) => {
    const job = await jobs.reject(ref, flags.reason);
    if (flags.json) printJson(job);
    else print(`Job ${job.id} is rejected.`);
  });
}

export function evidence(given: string | undefined, flags: Flags): Promise<void> {
  const ref = refFrom(given, flags);
  return withChancery(flags, async ({ jobs }) => printJson(await jobs.evidence(ref), 2));
}

export function receipt(given: string | undefined, flags: Flags): Promise<void> {
  const ref = refFrom(given, flags);
  return withChancery(flags, async ({ jobs }) => {
    if (flags.pdf === undefined) return printJson(await jobs.receipt(ref), 2);
    await writeFile(flags.pdf, await jobs.certificate(ref), { flag: 'wx' }).catch((error) => {
      const why = codeOf(error) === 'EEXIST' ? 'it exists, and a certificate replaces nothing' : codeOf(error);
      throw new UsageError(`Cannot write ${flags.pdf} (${why}). Name a new file in a folder that exists.`);
    });
    print(flags.pdf);
  });
}

function refFrom(given: string | undefined, { key, file }: Flags): JobRef {
  const [ref, ...others] = [given, key && { key }, file && { file }].filter((way) => way !== undefined);
  if (!ref || others.length > 0) throw new UsageError('Name one job: by its id, by --key, or by --file.');
  return ref;
}
