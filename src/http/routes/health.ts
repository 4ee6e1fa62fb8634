import * as z from 'zod';
import { alertPage, alertSnapshot, health, samples } from '../../core/api/health.ts';
import { page } from '../../core/api/requests.ts';
import { alertOperations, listAlerts } from '../../features/monitoring/operations.ts';
import { listSamples, MINUTES_KEPT } from '../../features/monitoring/samples.ts';
import { hasWorker } from '../../features/monitoring/stalls.ts';
import { type App, OVERSEERS, paged, READERS, type RouteContext, route } from '../app.ts';

const TAG = 'Health';
const upTo = (most: number, usual: number) => z.coerce.number().int().min(1).max(most).default(usual);

export function healthRoutes(app: App, { context }: RouteContext): void {
  app.get(
    '/v1/health',
    route(READERS, TAG, 'The two lights, and the alerts that fire', { response: { 200: health } }),
    ({ bearer }) => alertOperations(context, bearer.tenant).check(),
  );
  app.get(
    '/v1/health/alerts',
    route(READERS, TAG, 'One alert for each job that anything fires for', {
      querystring: page.extend({ after: z.coerce.number().int().min(0).max(1_000_000).default(0) }),
      response: { 200: alertPage },
    }),
    async ({ bearer, query: { after, limit } }) => {
      const found = [];
      for await (const alert of listAlerts(context, bearer.tenant, after, limit + 1)) found.push(alert);
      const [alerts, next] = paged(found, limit, () => after + limit);
      return { alerts, next };
    },
  );
  app.get(
    '/v1/health/samples',
    route(READERS, TAG, 'Throughput, ages and bytes in flight, oldest first', {
      querystring: z.strictObject({ minutes: upTo(MINUTES_KEPT, 60) }),
      response: { 200: samples },
    }),
    async ({ bearer, query }) => ({
      samples: await listSamples(context, bearer.tenant, query.minutes),
      hasWorker: await context.store.read((db) => hasWorker(db, context.clock.now())),
    }),
  );
  app.get(
    '/v1/health/snapshots',
    route(OVERSEERS, TAG, 'The evaluations that fired, newest first', {
      querystring: z.strictObject({ limit: upTo(1000, 10) }),
      response: { 200: z.object({ snapshots: z.array(alertSnapshot) }) },
    }),
    async ({ bearer, query }) => ({ snapshots: await alertOperations(context, bearer.tenant).snapshots(query.limit) }),
  );
}
