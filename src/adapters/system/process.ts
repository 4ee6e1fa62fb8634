import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Readable } from 'node:stream';
import { orUndefined } from '../../core/errors.ts';

export interface Program {
  command: [string, ...string[]];
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  /** Written to the program's standard input, which is then closed. */
  input?: string | Buffer | undefined;
  /** Takes the program's standard output. Without it, all output goes to our standard error. */
  output?: (chunk: Buffer) => void;
  /** Is shown the program's standard error, on its way to ours. The command may then be a builtin, and death by signal N is status 128 + N. */
  onErrorOutput?: (chunk: Buffer) => void;
  /** An open file, which the program finds at `LENT_FILE`. */
  descriptor?: number | undefined;
}

export const LENT_FILE = '/dev/fd/5';

// The watcher holds one end of a pipe, and we the other. However we die, it closes, and the group is killed.
const WATCHER = '(read _ <&3; kill -s KILL 0) >/dev/null 2>&1 </dev/null &';
const DIRECT = 'exec "$@" 3<&-';
// Node's pipes are sockets, which Linux will not open as /dev/stdin or /dev/stderr. So `cat` relays through real ones.
// A pipeline's status is its last command's, so the program's comes back by the watcher's pipe.
const RELAYED = 'exec 4>&1; cat 2>/dev/null | { ("$@") >&4 3<&- 4>&-; echo $? >&3; } 2>&1 | cat >&2';
/** How long the relay gets to drain, if something that the program left behind holds it open. */
const DRAIN_MS = 250;
const CHUNK_BYTES = 2 ** 20;

/** Runs a program in a process group of its own, none of which outlives the call or this process. */
export async function runProgram({ command, env, signal, input, output, onErrorOutput, descriptor }: Program) {
  signal.throwIfAborted();
  const errors = onErrorOutput ? 'pipe' : output ? 'ignore' : 2;
  const child = spawn('/bin/sh', ['-c', `${WATCHER} ${onErrorOutput ? RELAYED : DIRECT}`, 'chancery', ...command], {
    env,
    detached: true,
    stdio: [
      input === undefined ? 'ignore' : 'pipe',
      output ? 'pipe' : 2,
      errors,
      'pipe',
      'ignore',
      descriptor ?? 'ignore',
    ],
  });
  let killed = false;
  let outputError: unknown;
  let relayedStatus: number | undefined;
  let wasDrained = false;
  let draining: NodeJS.Timeout | undefined;
  function killGroup(): void {
    if (killed || child.pid === undefined) return;
    killed = true;
    // The group may be gone already.
    orUndefined(() => process.kill(-Number(child.pid), 'SIGKILL'));
  }
  child.on('exit', killGroup);
  signal.addEventListener('abort', killGroup);
  // A program that exits without reading its input is judged by its status.
  if (child.stdin)
    Readable.from(Buffer.isBuffer(input) ? piecesOf(input) : [input]).pipe(child.stdin.on('error', () => {}));
  child.stderr?.on('data', (chunk: Buffer) => {
    process.stderr.write(chunk);
    onErrorOutput?.(chunk);
  });
  child.stdio[3]?.once('data', (line: Buffer) => {
    relayedStatus = Number(line.toString());
    draining = setTimeout(() => {
      wasDrained = !killed;
      killGroup();
    }, DRAIN_MS);
  });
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
    if (relayedStatus !== undefined && (endedBy === null || wasDrained)) return { code: relayedStatus, signal: null };
    // Otherwise the program's shell was killed, and a 0 is only the relay's.
    if (onErrorOutput) return { code: null, signal: endedBy as NodeJS.Signals | null };
    return { code: code as number | null, signal: endedBy as NodeJS.Signals | null };
  } finally {
    clearTimeout(draining);
    signal.removeEventListener('abort', killGroup);
  }
}

/** Views, so that the caller's bytes stay the only copy. */
function* piecesOf(bytes: Buffer) {
  for (let start = 0; start < bytes.length; start += CHUNK_BYTES) yield bytes.subarray(start, start + CHUNK_BYTES);
}
