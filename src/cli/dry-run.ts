import type { DryRunResult } from '../index.ts';
import { printFailures } from './batch.ts';
import { progress } from './progress.ts';
import { type GlobalFlags, interruptibly, ownFlags, withChancery } from './session.ts';
import { counted, print, printJson, STATUS, say } from './terminal.ts';

export async function dryRun(files: string[], flags: GlobalFlags & { out?: string }): Promise<void> {
  const bar = await progress('packet');
  await interruptibly((signal) =>
    withChancery(flags, async (chancery) => {
      const results = await chancery
        .packet(files, {
          ...ownFlags(flags),
          dryRun: true,
          signal,
          onStart: bar.start,
          onNotice: bar.notice,
          onResult(result: DryRunResult) {
            if (flags.json && process.stdout.isTTY) bar.hide();
            if (flags.json) printJson(result);
            bar.tick();
          },
        })
        .finally(bar.hide);
      summarise(results, flags.out, flags.json ? say : print);
      if (results.some(({ errorClass }) => errorClass !== null)) process.exitCode = STATUS.failed;
    }),
  );
}

function summarise(results: DryRunResult[], out: string | undefined, write: (line: string) => void): void {
  const failed = printFailures(results, write);
  const replayed = results.filter((result) => result.replayed).length;
  const messages = results.reduce((sum, { recipients }) => sum + recipients.length, 0);
  const counts = [
    `${results.length - failed - replayed} ready${messages > 0 ? ` for ${counted(messages, 'recipient')}` : ''}`,
    ...(replayed > 0 ? [`${replayed} signed before`] : []),
    ...(failed > 0 ? [`${failed} failed`] : []),
  ];
  write(`${counted(results.length, 'packet')} checked: ${counts.join(', ')}. Nothing was signed, stored or sent.`);
  if (results.some(({ previews }) => previews.length > 0))
    write(`The previews are in ${out}. They are not encrypted, so delete them when you have looked.`);
}
