import { setFlagsFromString } from 'node:v8';
import type { Chancery, JobResult, Skipped } from '../index.ts';
import type { RunOptions } from '../intake/run/options.ts';
import { progress } from './progress.ts';
import { type GlobalFlags, interruptibly, withChancery } from './session.ts';
import { counted, print, printable, printJson, STATUS, say } from './terminal.ts';

const LONG_BATCH = 4000;

const SETBACKS: Record<string, string> = {
  delivery_failed: 'not delivered',
  deadline_exceeded: 'not delivered',
  withdrawn: 'withdrawn',
  export_failed: 'not exported',
};

/** A job keeps its first outcome, but a message that has arrived after all leaves nothing to mend. */
const hasFailed = ({ errorClass, reachedSince }: Pick<JobResult, 'errorClass' | 'reachedSince'>): boolean =>
  errorClass !== null && !(reachedSince && errorClass === 'delivery_failed');

/** How the summary speaks: "3 documents: 2 sealed". */
interface Words {
  noun: string;
  done: string;
}

/** Runs a batch with a progress bar, prompts and a summary, and sets the exit status. */
export async function runWithProgress(
  { json, ...flags }: GlobalFlags,
  words: Words,
  run: (chancery: Chancery, options: RunOptions, onSkip: (skipped: Skipped) => void) => Promise<JobResult[]>,
): Promise<void> {
  const bar = await progress(words.noun);
  const started = performance.now();
  const interactive = process.stdin.isTTY && process.stderr.isTTY;

  await interruptibly((signal) =>
    withChancery(flags, async (chancery) => {
      let batch = '';
      const skipped: Skipped[] = [];
      const write = json ? say : print;
      try {
        const results = await run(
          chancery,
          {
            signal,
            onStart(total, batchId) {
              batch = batchId;
              // V8 lets a heap grow to four times what is live, and a long batch's list is large.
              if (total > LONG_BATCH) setFlagsFromString('--heap-growing-percent=30');
              bar.start(total);
            },
            onNotice: bar.notice,
            onResult(result) {
              if (json && process.stdout.isTTY) bar.hide();
              if (json) printJson(result);
              bar.tick();
            },
            askPassword: interactive ? (file) => askPassword(file, bar.hide, signal) : undefined,
          },
          (each) => skipped.push(each),
        ).finally(() => {
          bar.hide();
          for (const { file, reason } of skipped) write(`${file}: skipped. ${reason}`);
        });
        summarise(results, { ...words, skipped: skipped.length }, (performance.now() - started) / 1000, write);
        // If no row of a roster makes a packet, there is no batch.
        const hasJobs = results.some(({ jobId }) => jobId !== null);
        for await (const _ of hasJobs ? chancery.deliveries.list({ batch }) : []) {
          say(`To see who has it: chancery deliveries list --batch ${batch}`);
          break;
        }
        if (results.some(hasFailed)) process.exitCode = STATUS.failed;
        if (results.some(({ errorClass }) => errorClass === 'cleanup_failed')) process.exitCode = STATUS.incident;
      } finally {
        bar.hide();
        if ((await chancery.quarantine.list()).some(({ error }) => error !== 'host_lost')) {
          say('A cleanup incident is open, and no work is admitted. See "chancery quarantine list".');
          process.exitCode = STATUS.incident;
        }
      }
    }),
  );
}

async function askPassword(file: string, makeRoom: () => void, signal: AbortSignal): Promise<string | undefined> {
  makeRoom();
  const { default: password } = await import('@inquirer/password');
  const message = `Password for ${printable(file)} (Enter skips it):`;
  return password({ message }, { output: process.stderr, signal }).catch(() => {
    // The prompt has the keyboard, so Ctrl-C reaches us as its rejection and not as a signal.
    process.emit('SIGINT', 'SIGINT');
    return undefined;
  });
}

function summarise(
  results: JobResult[],
  { noun, done, skipped }: Words & { skipped: number },
  seconds: number,
  write: (line: string) => void,
): void {
  const failures = results.filter(hasFailed);
  // What fails after its signature still counts as signed, or its sender would sign it again under a new key.
  const late = failures.filter(({ resultSha256 }) => resultSha256 !== null);
  const replayed = results.filter((result) => result.replayed).length;
  const fresh = results.filter((result) => !result.replayed && result.resultSha256 !== null);
  const signed = new Set(fresh.map(({ jobId }) => jobId)).size;
  printFailures(results, write);
  const counts = [
    `${signed} ${done}`,
    ...(fresh.length > signed ? [counted(fresh.length - signed, 'duplicate')] : []),
    ...(replayed > 0 ? [`${replayed} ${done} before`] : []),
    ...(failures.length > late.length ? [`${failures.length - late.length} failed`] : []),
  ];
  const setbacks = late.map(({ errorClass }) => SETBACKS[errorClass ?? ''] ?? 'failed afterwards');
  const tally = [...new Set(setbacks)].map((words) => `${setbacks.filter((other) => other === words).length} ${words}`);
  const afterwards = late.length > 0 ? ` Of those ${done}: ${tally.join(', ')}.` : '';
  write(
    `${counted(results.length, noun)} in ${seconds.toFixed(1)} s: ${counts.join(', ')}.${afterwards}${skipped > 0 ? ` ${skipped} skipped.` : ''}`,
  );
}

/** Gives their number. */
export function printFailures(
  results: Pick<JobResult, 'file' | 'errorClass' | 'reason' | 'failedBefore' | 'reachedSince'>[],
  write: (line: string) => void,
): number {
  const failures = results.filter(hasFailed);
  for (const { file, errorClass, reason, failedBefore } of failures) {
    write(`${file}: ${errorClass}${failedBefore ? ' (it failed before too)' : ''}`);
    write(`    ${reason}`);
  }
  return failures.length;
}
