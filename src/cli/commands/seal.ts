import type { SealOptions, SealResult } from '../../index.ts';
import { progress } from '../progress.ts';
import { type GlobalFlags, interruptibly, withChancery } from '../session.ts';
import { counted, print, printable, printJson, STATUS, say } from '../terminal.ts';

type Flags = GlobalFlags & SealOptions & { json?: boolean };

export async function seal(inputs: string[], { data, config, json, ...options }: Flags): Promise<void> {
  const bar = await progress();
  const started = performance.now();
  const interactive = process.stdin.isTTY && process.stderr.isTTY;

  await interruptibly((signal) =>
    withChancery({ data, config }, async (chancery) => {
      try {
        const results = await chancery.seal(inputs, {
          ...options,
          signal,
          onStart: bar.start,
          onNotice: bar.notice,
          onResult(result) {
            if (json && process.stdout.isTTY) bar.hide();
            if (json) printJson(result);
            bar.tick();
          },
          askPassword: interactive ? (file) => askPassword(file, bar.hide, signal) : undefined,
        });
        bar.hide();
        summarise(results, (performance.now() - started) / 1000, json ? say : print);
        if (options.exec !== undefined && !options.rerunExec && results.some(({ replayed }) => replayed)) {
          say('Your program was not run for the documents that were sealed before. --rerun-exec runs it.');
        }
        if (results.some(({ errorClass }) => errorClass !== null)) process.exitCode = STATUS.failed;
      } finally {
        bar.hide();
        if ((await chancery.quarantine.list()).length > 0) {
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

function summarise(results: SealResult[], seconds: number, write: (line: string) => void): void {
  const failures = results.filter(({ errorClass }) => errorClass !== null);
  const replayed = results.filter((result) => result.replayed && result.errorClass === null).length;
  const fresh = results.filter((result) => !result.replayed && result.errorClass === null);
  const sealed = new Set(fresh.map(({ jobId }) => jobId)).size;
  for (const { file, errorClass, reason } of failures) {
    write(`${file}: ${errorClass}`);
    write(`    ${reason}`);
  }
  const counts = [
    `${sealed} sealed`,
    ...(fresh.length > sealed ? [counted(fresh.length - sealed, 'duplicate')] : []),
    ...(replayed > 0 ? [`${replayed} sealed before`] : []),
    ...(failures.length > 0 ? [`${failures.length} failed`] : []),
  ];
  write(`${counted(results.length, 'document')} in ${seconds.toFixed(1)} s: ${counts.join(', ')}.`);
}
