import { accessSync, constants, mkdirSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { statIfThere } from '../../adapters/system/files.ts';
import { codeOf, type ErrorClass, UsageError } from '../../core/errors.ts';

const cannotWrite = (path: string, cause: unknown, more = '') =>
  new UsageError(`--report: cannot write ${path} (${codeOf(cause)}).${more}`, { cause });

/** Refuses a report that could not be written, or would replace one of `inputs`, before any work is done. */
export function checkReport(report: string, inputs: unknown[]): void {
  const existing = statIfThere(report);
  if (existing?.isDirectory()) throw new UsageError('--report names a folder. Name a file.');
  const stats = inputs.map((input) => (existing && typeof input === 'string' ? statIfThere(input) : undefined));
  if (stats.some((input) => input && input.ino === existing?.ino && input.dev === existing.dev)) {
    throw new UsageError('--report names an input, which it would replace. Name another file.');
  }
  try {
    mkdirSync(dirname(report), { recursive: true });
    accessSync(existing ? report : dirname(report), constants.W_OK);
  } catch (error) {
    throw cannotWrite(report, error);
  }
}

export async function writeReport(report: string, lines: string[][], separator?: string): Promise<void> {
  const { writeCsv, writeXlsx } = await import('../../core/sheets/write.ts');
  const content = /\.xlsx$/i.test(report) ? await writeXlsx(lines) : writeCsv(lines, separator);
  await writeFile(report, content, { mode: 0o600 }).catch((error) => {
    throw cannotWrite(report, error, ' The work was done, so the same command now only writes the report.');
  });
}

interface Outcome {
  errorClass: ErrorClass | null;
  replayed: boolean;
  /** A dry run's result has none. */
  resultSha256?: string | null;
}

/** `done` is "signed" or "sealed". */
export function outcomeOf({ errorClass, replayed, resultSha256 }: Outcome, done: string): string {
  if (errorClass) return resultSha256 ? `${done}, then ${errorClass}` : errorClass;
  if (replayed) return `${done} before`;
  return resultSha256 ? done : 'ready';
}
