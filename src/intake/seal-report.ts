import type { Skipped } from './files/types.ts';
import type { JobResult } from './run/options.ts';
import { outcomeOf } from './run/report-file.ts';

/** A line a document, with its list's columns, and then a line for each file that was passed over. */
export function sealReport(results: JobResult[], skipped: Skipped[]): string[][] {
  const columns = [...new Set([...results, ...skipped].flatMap((result) => Object.keys(result.columns ?? {})))];
  const sealed = results.map((result) => [
    result.file,
    result.id ?? '',
    ...columns.map((name) => result.columns?.[name] ?? ''),
    result.sender ?? '',
    outcomeOf(result, 'sealed'),
    result.reason ?? result.warnings?.join(' ') ?? '',
    result.failedBefore ? 'yes' : 'no',
    result.jobId ?? '',
  ]);
  return [
    ['file', 'id', ...columns, 'sender', 'result', 'reason', 'failed before', 'job'],
    ...sealed,
    ...skipped.map(({ file, id = '', columns: cells, sender = '', reason }) => [
      file,
      id,
      ...columns.map((name) => cells?.[name] ?? ''),
      sender,
      'skipped',
      reason,
      '',
      '',
    ]),
  ];
}
