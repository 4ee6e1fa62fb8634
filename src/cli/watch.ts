import type { Chancery, JobResult, WatchOptions } from '../index.ts';
import { printFailures } from './batch.ts';
import { type GlobalFlags, interruptibly, withChancery } from './session.ts';
import { counted, print, printJson, say } from './terminal.ts';

/** Prints each result as it comes, until a signal ends the watch. That is its proper end, so the status is 0. */
export function runWatch(
  { json, ...flags }: GlobalFlags,
  watch: (chancery: Chancery, options: WatchOptions) => Promise<void>,
): Promise<void> {
  const write = json ? say : print;
  const tally = { documents: 0, failed: 0 };
  function onResult(result: JobResult): void {
    tally.documents++;
    if (result.errorClass !== null) tally.failed++;
    if (json) printJson(result);
    else if (result.errorClass !== null) printFailures([result], print);
    else print(`${result.file}: ${result.replayed ? 'sealed before' : 'sealed'}`);
  }
  return interruptibly((signal) =>
    withChancery(flags, async (chancery) => {
      await watch(chancery, {
        signal,
        onResult,
        onSkip: ({ file, reason }) => write(`${file}: skipped. ${reason}`),
        onNotice: say,
        onReady: () => say('Watching. Ctrl-C or SIGTERM ends it.'),
      });
      say(
        `Stopped by ${signal.reason} after ${counted(tally.documents, 'document')}, of which ${tally.failed} failed.`,
      );
    }),
  );
}
