import { parentPort } from 'node:worker_threads';
import { classify } from '../lifecycle/errors.ts';
import type { Reply, Request } from './pool.ts';
import { tasks } from './tasks.ts';

parentPort?.on('message', ({ name, input }: Request) => {
  let reply: Reply;
  try {
    reply = { value: tasks[name](input as never) };
  } catch (error) {
    reply = { failure: classify(error) };
  }
  parentPort?.postMessage(reply);
});
