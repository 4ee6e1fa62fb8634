import { once } from 'node:events';
import { serve as start } from '../../http/index.ts';
import { type GlobalFlags, interruptibly } from '../session.ts';
import { print } from '../terminal.ts';

interface Flags extends GlobalFlags {
  host?: string;
  port?: string;
  worker?: boolean;
}

export function serve({ data, config, tenant, host, port, worker }: Flags, api: boolean): Promise<void> {
  return interruptibly(async (signal) => {
    const service = await start({ data, config, settings: { tenant, host, port }, api, worker });
    if (service.url) print(`Chancery is listening on ${service.url}`);
    if (!signal.aborted) await once(signal, 'abort');
    await service.close();
  });
}
