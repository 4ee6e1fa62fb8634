import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const here = (name) => fileURLToPath(new URL(name, import.meta.url));
/** MAIN names another build's command, to compare with. */
export const CHANCERY = [process.execPath, process.env.MAIN ?? here('../dist/cli/main.js')];

export const PYTHON = [process.env.PYTHON, 'python3', '/usr/bin/python3'].find(
  (python) => python && spawnSync(python, ['-c', 'import pikepdf']).status === 0,
);
if (!PYTHON || ['qpdf', 'time'].some((program) => spawnSync(program, ['--version']).error)) {
  throw new Error('The benchmark needs pikepdf, qpdf and GNU time: apt-get install python3-pikepdf qpdf time');
}

/** Runs a whole command, and gives its wall time, and the peak resident memory of its largest process. */
export function measure(command, { status = 0, env = {} } = {}) {
  const started = performance.now();
  const run = spawnSync('time', ['--format', '%M', ...command], {
    encoding: 'utf8',
    maxBuffer: 2 ** 30,
    env: { ...process.env, ...env },
  });
  const seconds = (performance.now() - started) / 1000;
  if (run.status !== status) throw new Error(`${command.join(' ')} ended with status ${run.status}:\n${run.stderr}`);
  return { seconds, megabytes: (Number(run.stderr.trim().split('\n').at(-1)) * 1024) / 1e6, stdout: run.stdout };
}

/** The median time, and the highest peak. */
export function summary(runs) {
  const times = runs.map(({ seconds }) => seconds).sort((a, b) => a - b);
  return { seconds: times[times.length >> 1], megabytes: Math.max(...runs.map(({ megabytes }) => megabytes)) };
}

export function printRow(name, { seconds, megabytes }, note = '') {
  console.log(`  ${name.padEnd(34)}${seconds.toFixed(2).padStart(7)} s${megabytes.toFixed(0).padStart(6)} MB  ${note}`);
}
