import { type VerifyOptions, verify } from '../../index.ts';
import { interruptibly } from '../session.ts';
import { counted, print, printJson, STATUS, say } from '../terminal.ts';

export function verifyCommand(
  paths: string[],
  { json, ...options }: VerifyOptions & { json?: boolean },
): Promise<void> {
  return interruptibly(async (signal) => {
    const results = await verify(paths, { ...options, signal });
    for (const result of results) {
      if (json) printJson(result);
      else print(`${result.evidence}: ${result.verified ? 'verified' : `NOT VERIFIED. ${result.reason}`}`);
    }
    const good = results.filter(({ verified }) => verified).length;
    if (results.length > 1) say(`${good} of ${counted(results.length, 'file')} verified.`);
    if (good < results.length) process.exitCode = STATUS.failed;
  });
}
