import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { orUndefined } from '../../core/errors.ts';

export interface Program {
  command: [string, ...string[]];
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  /** Written to the program's standard input, which is then closed. */
  input?: string;
  /** Takes the program's standard output. Without it, all output goes to our standard error. */
  output?: (chunk: Buffer) => void;
}

// The watcher holds one end of a pipe, and we the other. However we die, it closes, and the group is killed.
const WATCHED = '(read _ <&3; kill -s KILL 0) >/dev/null 2>&1 </dev/null & exec "$@" 3<&-';

/** Runs a program in a process group of its own, none of which outlives the call or this process. */
export async function runProgram({ command, env, signal, input, output }: Program) {
  signal.throwIfAborted();
  const child = spawn('/bin/sh', ['-c', WATCHED, 'chancery', ...command], {
    env,
    detached: true,
    stdio: [input === undefined ? 'ignore' : 'pipe', output ? 'pipe' : 2, output ? 'ignore' : 2, 'pipe'],
  });
  let killed = false;
  let outputError: unknown;
  function killGroup(): void {
    if (killed || child.pid === undefined) return;
    killed = true;
    // The group may be gone already.
    orUndefined(() => process.kill(-Number(child.pid), 'SIGKILL'));
  }
  child.on('exit', killGroup);
  signal.addEventListener('abort', killGroup);
  // A program that exits without reading its input is judged by its status.
  child.stdin?.on('error', () => {}).end(input);
  child.stdout?.on('data', (chunk: Buffer) => {
    try {
      if (!outputError) output?.(chunk);
    } catch (error) {
      outputError = error;
      killGroup();
    }
  });
  try {
    const [code, endedBy] = await once(child, 'close');
    signal.throwIfAborted();
    if (outputError) throw outputError;
    return { code: code as number | null, signal: endedBy as NodeJS.Signals | null };
  } finally {
    signal.removeEventListener('abort', killGroup);
  }
}
