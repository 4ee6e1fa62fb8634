import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { backEndOf, variablesOf } from './backend.ts';

export const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
export const jsonLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** The built command, run in the folder `at` with its data in `at('data')`. Awaiting a call gives how it ended. */
export function commandIn(at, { env = {}, wrapper = [], main = MAIN } = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('CHANCERY_'));
  return (...args) => {
    const [program, ...rest] = [...wrapper, process.execPath, main, ...args];
    const child = spawn(program, rest, {
      cwd: at(),
      env: {
        ...Object.fromEntries(inherited),
        CHANCERY_DATA: at('data'),
        CHANCERY_DISK_FREE_PERCENT: '0',
        ...variablesOf(backEndOf(at)),
        ...env,
      },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name].setEncoding('utf8').on('data', (chunk) => {
        output[name] += chunk;
      });
    }
    const ended = once(child, 'close').then(([status]) => ({
      status,
      ...output,
      get lines() {
        return jsonLines(output.stdout);
      },
    }));
    return Object.assign(ended, { child, output });
  };
}
