import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { CHANCERY, here } from './measure.js';

/** Linux counts a process's time in hundredths of a second. */
function cpuSeconds(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13);
  return (Number(user) + Number(system)) / 100;
}

/**
 * What a watch costs while nothing arrives: 25 files for each of --documents, and two minutes for each of --rounds, which
 * is long enough to take in its listings. The files are copies of one PDF, so only the first needs a signature.
 */
export async function idleWatch({ documents, rounds }) {
  const count = 25 * documents;
  const root = mkdtempSync(join(tmpdir(), 'chancery-bench-'));
  const place = (index) => join(root, 'inbox', `supplier-${index % Math.ceil(count / 250)}`);
  const add = (index) =>
    copyFileSync(here('../examples/contracts/cleaning.pdf'), join(place(index), `contract-${index}.pdf`));
  for (let index = 0; index < count; index++) {
    if (index < count / 250) mkdirSync(place(index), { recursive: true });
    add(index);
  }
  const [program, ...args] = [
    ...CHANCERY,
    'seal',
    join(root, 'inbox'),
    '--watch',
    '--json',
    '--password-file',
    here('../examples/passwords.txt'),
    '--data',
    join(root, 'data'),
  ];
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(child, 'exit');
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  async function timeResults(wanted) {
    const started = performance.now();
    for (let seen = 0; seen < wanted; seen++) {
      const { done, value } = await lines.next();
      if (done || JSON.parse(value).errorClass !== null) throw new Error(`The watch failed: ${value}`);
    }
    return ((performance.now() - started) / 1000).toFixed(1);
  }
  try {
    console.log(`A watch of ${count.toLocaleString('en')} files`);
    console.log(`  taking them at the start: ${await timeResults(count)} s`);
    await sleep(10_000);
    const [before, seconds] = [cpuSeconds(child.pid), 120 * rounds];
    await sleep(1000 * seconds);
    const percent = (100 * (cpuSeconds(child.pid) - before)) / seconds;
    const megabytes =
      (Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]) * 1024) / 1e6;
    console.log(`  idle for ${seconds} s: ${percent.toFixed(2)}% of a core, ${megabytes.toFixed(0)} MB`);
    add(count);
    console.log(`  one more file is sealed after ${await timeResults(1)} s`);
  } finally {
    child.kill('SIGTERM');
    await ended;
    rmSync(root, { recursive: true, force: true });
  }
}
