import { once } from 'node:events';
import { asOutage, SignerDown } from '../../adapters/system/outage.ts';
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
    const service = await start({ data, config, settings: { tenant, host, port }, api, worker }).catch((error) => {
      // A supervisor gives up on the status of a wrong setting, and this may pass.
      return error instanceof SignerDown ? asOutage(error) : Promise.reject(error);
    });
    if (service.url) print(`Chancery is listening on ${service.url}`);
    if (!signal.aborted) await once(signal, 'abort');
    await service.close();
  });
}
