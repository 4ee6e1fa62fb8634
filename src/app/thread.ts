import { getPriority, setPriority } from 'node:os';
import { parentPort, workerData } from 'node:worker_threads';
import type { Reply, Request, ThreadData } from '../adapters/threads/pool.ts';
import { classify } from '../core/errors.ts';
import { tasks } from './tasks.ts';

// The main thread answers requests and feeds these, so it goes first. Only Linux keeps a priority for each thread.
if (process.platform === 'linux') setPriority(Math.min(getPriority() + 5, 19));

/** Each reply wakes the main thread, which takes a core and its caches. So those of brief tasks travel together. */
const LONGEST_HOLD = 15;
const held: Reply[] = [];
let heldSince = 0;

function flush(): void {
  if (held.length > 0) parentPort?.postMessage(held.splice(0));
}

async function answer({ name, input, isBrief }: Request): Promise<void> {
  if (!isBrief) flush();
  try {
    held.push({ value: await tasks[name](input as never) });
  } catch (error) {
    held.push({ failure: classify(error) });
  }
  Atomics.add((workerData as ThreadData).finished, 0, 1);
  if (!isBrief) flush();
  else if (held.length === 1) {
    heldSince = performance.now();
    setImmediate(flush);
  } else if (performance.now() - heldSince > LONGEST_HOLD) flush();
}

// A task may wait for a module to load, but the pool counts on replies in the order of its requests.
let turn = Promise.resolve();
parentPort?.on('message', (request: Request) => {
  turn = turn.then(() => answer(request));
});
