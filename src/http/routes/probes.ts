import { Counter, collectDefaultMetrics, Histogram, Registry } from 'prom-client';
import * as z from 'zod';
import type { AuditEvent } from '../../adapters/database/events.ts';
import { JobError } from '../../core/errors.ts';
import { Refusal } from '../../core/refusal.ts';
import { isLoopback } from '../../core/settings/service.ts';
import { findFaults } from '../../features/monitoring/readiness.ts';
import { type App, OVERSEERS, type RouteContext, route } from '../app.ts';
import { installationMetrics } from '../metrics.ts';

const NAMES_A_PATH = /(^|[\s("'])(\/|[a-z]:\\)\S/i;

/** Anyone may ask. The whole reason is withheld, since a path with spaces has no clear end. */
const publicReason = (reason: string): string =>
  NAMES_A_PATH.test(reason) ? 'A check fails. See GET /v1/health or "chancery alerts" for the cause.' : reason;

export function probeRoutes(app: App, site: RouteContext): void {
  const { settings, worker } = site.context;
  const healthy = { response: { 200: z.object({ status: z.literal('ok') }) } };

  app.get('/healthz', route('anyone', 'Probes', 'Whether the process answers', healthy), () => ({
    status: 'ok' as const,
  }));

  app.get('/readyz', route('anyone', 'Probes', 'Whether it can take work', healthy), async () => {
    if (site.isDraining()) throw new JobError('unavailable', 'The service is stopping.');
    if (worker.quarantined) throw new JobError('unavailable', 'A cleanup incident is open, and no work is admitted.');
    const faults = await findFaults(site.context);
    if (faults.length > 0)
      throw new JobError('unavailable', [...new Set(faults.map(({ reason }) => publicReason(reason)))].join(' '));
    return { status: 'ok' as const };
  });

  // The figures cover all tenants, so from another machine only the installation's own may read them.
  const isPrivate = isLoopback(settings.host) && !settings.tlsProxy;
  const registry = measure(app, site);
  app.get(
    '/metrics',
    route(isPrivate ? 'anyone' : OVERSEERS, 'Probes', 'Metrics for Prometheus', {}),
    async ({ bearer }, reply) => {
      if (!isPrivate && bearer.tenant !== settings.tenant)
        throw new Refusal("Metrics need a token of the installation's own tenant.", 'forbidden');
      return reply
        .type(registry.contentType)
        .send((await registry.metrics()) + (await installationMetrics(site.context)));
    },
  );
}

function measure(app: App, { context }: RouteContext): Registry {
  const register = new Registry();
  const registers = [register];
  collectDefaultMetrics({ register });
  const requests = new Histogram({
    name: 'chancery_http_request_duration_seconds',
    help: 'Time to answer',
    labelNames: ['method', 'route', 'status'],
    registers,
  });
  app.addHook('onResponse', async ({ method, routeOptions }, reply) => {
    requests.observe({ method, route: routeOptions.url ?? 'none', status: reply.statusCode }, reply.elapsedTime / 1000);
  });
  const events = new Counter({
    name: 'chancery_events_total',
    help: 'Events that this process committed',
    labelNames: ['event', 'error_class'],
    registers,
  });
  context.store.watch((committed) => {
    for (const { body } of committed.events) {
      const { to, action, errorClass }: AuditEvent = JSON.parse(body);
      events.inc({ event: to ?? action, error_class: errorClass ?? '' });
    }
  });
  return register;
}
