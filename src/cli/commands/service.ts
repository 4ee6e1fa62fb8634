import { once } from 'node:events';
import type { Command } from 'commander';
import { asOutage, SignerDown } from '../../adapters/system/outage.ts';
import { type GlobalFlags, interruptibly } from '../session.ts';
import { print } from '../terminal.ts';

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
    const service = await start({ data, config, settings: { tenant, host, port }, api, worker }).catch((error) => {
      // A supervisor gives up on the status of a wrong setting, and this may pass.
      return error instanceof SignerDown ? asOutage(error) : Promise.reject(error);
    });
    if (service.url) print(`Chancery is listening on ${service.url}`);
    if (!signal.aborted) await once(signal, 'abort');
    await service.close();
  });
}
