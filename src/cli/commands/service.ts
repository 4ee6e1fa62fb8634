import { once } from 'node:events';
import type { Command } from 'commander';
import { SignerDown } from '../../adapters/system/outage.ts';
import { sleep, systemClock } from '../../core/clock.ts';
import { isOutage, messageOf } from '../../core/errors.ts';
import { type GlobalFlags, interruptibly } from '../session.ts';
import { print, say } from '../terminal.ts';

export function addService(chancery: Command): void {
  chancery
    .command('serve')
    .description('run the HTTP API, and a worker')
    .option('--port <port>', 'the port (default: 8080; 0 takes a free one)')
    .option('--host <host>', 'the address to listen on (default: 127.0.0.1)')
    .option('--no-worker', 'leave the jobs to "chancery worker"')
    .action((_, command) => serve(command.optsWithGlobals(), true));
  chancery
    .command('worker')
    .description('work on the jobs that the API accepts, and send their messages')
    .action((_, command) => serve(command.optsWithGlobals(), false));
}

interface Flags extends GlobalFlags {
  host?: string;
  port?: string;
  worker?: boolean;
}

function serve({ data, config, tenant, host, port, worker }: Flags, api: boolean): Promise<void> {
  return interruptibly(async (signal) => {
    const { serve: start } = await import('../../http/index.ts');
    const options = { data, config, settings: { tenant, host, port }, api, worker };
    const service = await outlastingOutages(() => start(options), signal);
    if (!service) return;
    if (service.url) print(`Chancery is listening on ${service.url}`);
    if (!signal.aborted) await once(signal, 'abort');
    await service.close();
  });
}

const [FIRST_WAIT, LONGEST_WAIT] = [250, 5000];

/** Tries `start` until whatever is down is back, and tells of each new cause. Gives nothing if it is stopped first. */
async function outlastingOutages<T>(start: () => Promise<T>, signal: AbortSignal): Promise<T | undefined> {
  let told: string | undefined;
  for (let wait = FIRST_WAIT; !signal.aborted; wait = Math.min(2 * wait, LONGEST_WAIT)) {
    try {
      return await start();
    } catch (error) {
      if (!isOutage(error) && !(error instanceof SignerDown)) throw error;
      if (told !== messageOf(error)) say(`Waiting to start. ${messageOf(error)}`);
      told = messageOf(error);
    }
    await sleep(systemClock, wait, signal);
  }
  return undefined;
}
