import type { AddressInfo, Socket } from 'node:net';
import type { DestinationStream, Logger } from 'pino';
import type { Adapters, OpenOptions } from '../adapters/open.ts';
import { openContext } from '../app/open.ts';
import { work } from '../app/work.ts';
import { codeOf, UsageError } from '../core/errors.ts';
import type { Context } from '../engine/context.ts';
import { checkLimits } from '../engine/limits.ts';
import { startPeriodicTasks } from '../engine/periodic.ts';
import { registerWorker } from '../engine/register.ts';
import { checkTimestampAuthority } from '../engine/signing/authority.ts';
import { meetsTlsRule } from '../features/delivery/channel.ts';
import { transportFor } from '../features/delivery/email.ts';
import { openMailbox } from '../features/mailbox/mailbox.ts';
import { standInAtAlerts } from '../features/monitoring/periodic.ts';
import { findFaults } from '../features/monitoring/readiness.ts';
import { failureLog, mailPauseLog, openLog } from './log.ts';

export interface ServeOptions extends OpenOptions {
  /** Whether to answer HTTP. Default: true. */
  api?: boolean | undefined;
  /** Whether to work on jobs and send their messages. Default: true. */
  worker?: boolean | undefined;
  /** Takes the log's lines. Default: standard error. */
  log?: DestinationStream | undefined;
}

export interface Service {
  /** Where it listens. Undefined without the API. */
  readonly url: string | undefined;
  /** Stops taking requests and jobs, lets those under way finish, and closes the store. */
  close(): Promise<void>;
}

/** Starts the API, a worker, or both. Whatever is wrong with the settings is refused first. */
export async function serve(options: ServeOptions = {}, parts?: Adapters): Promise<Service> {
  const context = await openContext(options, parts, { answersRequests: options.api !== false });
  const log = openLog(context, options.log);
  const stopper = new AbortController();
  const stop = new Promise<void>((resolve) => stopper.signal.addEventListener('abort', () => resolve()));
  async function leave(): Promise<void> {
    if (isRegistered) await context.worker.leave().catch(() => {});
    await context.close();
  }
  let isRegistered = false;
  try {
    await checkSettings(context);
    await checkTimestampAuthority(context);
    await checkLimits(context);
    await registerWorker(context, options.worker === false ? 'api' : 'worker');
    isRegistered = true;
    const api = options.api === false ? undefined : await listen(context, log, stopper.signal);
    const onError = failureLog(context, log);
    context.worker.onError = onError;
    const working = context.worker.withHeartbeat(() =>
      options.worker === false
        ? stop
        : work(context, { ownUrl: api?.url, stop, onError, onMailPause: mailPauseLog(log) }),
    );
    working.catch((error) => onError('start', error));
    const stopChecking = startPeriodicTasks(context, {
      own: [findFaults, ...(options.worker === false ? [standInAtAlerts] : [])],
      interval: context.settings.checkInterval,
    });
    log.info({ url: api?.url, worker: options.worker !== false && context.worker.id }, 'started');

    const closed = stop.then(async () => {
      log.info({}, 'draining');
      await Promise.allSettled([api?.close(), working, stopChecking()]);
      await leave();
    });
    return {
      url: api?.url,
      close() {
        stopper.abort();
        return closed;
      },
    };
  } catch (error) {
    await leave();
    throw error;
  }
}

async function checkSettings({ signers, settings, secrets }: Context): Promise<void> {
  await signers.openAll();
  for (const tenant of Object.keys(settings.tenants)) await secrets.keysOf(tenant).keys();
  if (settings.smtp) transportFor(settings.smtp).close();
  if (settings.bounces) openMailbox(settings.bounces.url, settings.bounces, 'bounces');
  if (settings.alertUrl && !meetsTlsRule(settings.webhooks, settings.alertUrl))
    throw new UsageError('alertUrl: a webhook needs https. To waive that, set webhooks.allowInsecure.');
  for (const [tenant, policy] of Object.entries(settings.tenants)) {
    const secret = policy.secrets.find((name) => !secrets(name));
    const signer = policy.signers.find((name) => !signers.names.includes(name));
    if (secret) throw new UsageError(`tenants.${tenant}.secrets: "${secret}" is not in secrets.`);
    if (signer) throw new UsageError(`tenants.${tenant}.signers: "${signer}" is not in signers.`);
  }
}

async function listen(context: Context, log: Logger, draining: AbortSignal) {
  const { host, port, tls, tlsProxy, publicUrl, drainTime } = context.settings;
  const { buildServer } = await import('./server.ts');
  let url = '';
  const app = await buildServer({ context, url: () => publicUrl ?? url, isDraining: () => draining.aborted }, log);
  if (!publicUrl && (tlsProxy || host === '0.0.0.0' || host === '::'))
    throw new UsageError('Behind a proxy or on all addresses, links need the address that clients use. Set publicUrl.');
  const sockets = new Set<Socket>();
  app.server.on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  // A download that began before the drain has promised to keep its connection open.
  app.server.on('request', (_, response) =>
    response.once('close', () => draining.aborted && app.server.closeIdleConnections()),
  );
  await app.listen({ host, port }).catch((error) => {
    if (!error.syscall) throw error;
    throw new UsageError(
      `Cannot listen on ${host} port ${port} (${codeOf(error)}). Name another with --host and --port.`,
      { cause: error },
    );
  });
  url = `${tls ? 'https' : 'http'}://${host.includes(':') ? `[${host}]` : host}:${(app.server.address() as AddressInfo).port}`;

  async function close(): Promise<void> {
    const cancel = context.clock.after(drainTime, () => {
      for (const socket of sockets) socket.destroy();
    });
    // Browsers and proxies connect ahead of need, and Node counts such a connection as busy.
    for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
    await app.close();
    cancel();
  }
  return { url, close };
}
