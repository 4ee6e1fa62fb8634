import { getPriority, setPriority } from 'node:os';
import { parentPort } from 'node:worker_threads';
import { classify } from '../lifecycle/errors.ts';
import type { Reply, Request } from './pool.ts';
import { tasks } from './tasks.ts';

// The main thread answers requests and feeds these, so it goes first. Only Linux keeps a priority for each thread.
if (process.platform === 'linux') setPriority(Math.min(getPriority() + 5, 19));

let turn = Promise.resolve();

// A task may wait for a module to load, but the pool counts on replies in the order of its requests.
parentPort?.on('message', ({ name, input }: Request) => {
  turn = turn.then(async () => {
    let reply: Reply;
    try {
      reply = { value: await tasks[name](input as never) };
    } catch (error) {
      reply = { failure: classify(error) };
    }
    parentPort?.postMessage(reply);
  });
});
