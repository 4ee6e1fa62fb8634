import type { FastifyRequest } from 'fastify';
import * as z from 'zod';
import {
  hold,
  layer,
  manifest,
  newHold,
  newLayer,
  newPolicy,
  policy,
  report,
  sweep,
} from '../../core/api/retention.ts';
import { addLayer } from '../../features/retention/layers.ts';
import { retentionOperations } from '../../features/retention/operations.ts';
import { addPolicy } from '../../features/retention/policies.ts';
import { reportOn, withKeys } from '../../features/retention/report.ts';
import { ADMINS, type App, byId, OPERATORS, OVERSEERS, READERS, type RouteContext, route } from '../app.ts';

const TAG = 'Retention';
const dryRun = z.strictObject({ dryRun: z.boolean().optional() }).nullish();
const gone = { 204: z.null() };

export function retentionRoutes(app: App, { context }: RouteContext): void {
  const retentionOf = ({ bearer }: FastifyRequest) => retentionOperations(context, bearer);

  app.get(
    '/v1/jobs/:id/retention',
    route(READERS, TAG, "A job's manifest: each object in each layer", { params: byId, response: { 200: manifest } }),
    (request) => retentionOf(request).manifest(request.params),
  );
  app.post(
    '/v1/jobs/:id/erase',
    route(ADMINS, TAG, "Delete a job's documents before their time", {
      params: byId,
      body: dryRun,
      response: { 200: sweep },
    }),
    (request) => retentionOf(request).erase(request.params, { ...request.body }),
  );
  // A subject goes in the body, so that no proxy logs it.
  const subject = z.string().min(1).max(200);
  app.post(
    '/v1/subjects/erase',
    route(ADMINS, TAG, "Delete the documents of all of a subject's jobs", {
      body: z.strictObject({ subject, dryRun: z.boolean().optional() }),
      response: { 200: sweep },
    }),
    (request) => retentionOf(request).erase({ subject: request.body.subject }, { dryRun: request.body.dryRun }),
  );
  app.post(
    '/v1/subjects/hold',
    route(OPERATORS, TAG, "Hold a subject's jobs, later ones too", {
      body: newHold.extend({ subject }),
      response: { 201: z.object({ holds: z.array(hold) }) },
    }),
    async (request) => ({
      holds: await retentionOf(request).holds.placeOnSubject(request.body.subject, request.body.reason),
    }),
  );
  app.post(
    '/v1/subjects/release',
    route(ADMINS, TAG, 'Release those holds', {
      body: z.strictObject({ subject }),
      response: { 200: z.object({ released: z.array(z.string()) }) },
    }),
    async (request) => ({ released: await retentionOf(request).holds.releaseSubject(request.body.subject) }),
  );
  app.post(
    '/v1/retention/run',
    route(OPERATORS, TAG, 'Delete what is due', { body: dryRun, response: { 200: sweep } }),
    (request) => retentionOf(request).run({ ...request.body }),
  );

  const limited = z.strictObject({
    limit: z.coerce.number().int().min(1).max(100_000).default(1000),
    after: z.coerce.number().int().min(0).default(0).describe('How many to pass over'),
    named: z.stringbool().optional(),
  });
  app.get(
    '/v1/retention/report',
    route(OVERSEERS, TAG, 'Every object past its deadline', { querystring: limited, response: { 200: report } }),
    async ({ bearer, query }) => {
      const found = await reportOn(context, bearer.tenant, query.limit, query.after);
      return query.named ? withKeys(context, found) : found;
    },
  );
  app.get(
    '/v1/retention/reports',
    route(OVERSEERS, TAG, 'The weekly reports', { response: { 200: z.object({ reports: z.array(report) }) } }),
    async (request) => ({ reports: await retentionOf(request).weeklyReports() }),
  );

  app.post(
    '/v1/retention/policies',
    route(ADMINS, TAG, 'Add a policy, or its next version', { body: newPolicy, response: { 201: policy } }),
    ({ bearer, body }) => addPolicy(context, bearer, body),
  );
  app.get(
    '/v1/retention/policies',
    route(READERS, TAG, 'List every version', { response: { 200: z.object({ policies: z.array(policy) }) } }),
    async (request) => ({ policies: await retentionOf(request).policies.list() }),
  );

  const holding = { body: newHold, response: { 201: hold } };
  app.post(
    '/v1/jobs/:id/holds',
    route(OPERATORS, TAG, 'Place a legal hold on a job', { params: byId, ...holding }),
    (request) => retentionOf(request).holds.place(request.params, request.body.reason),
  );
  app.post('/v1/retention/holds', route(OPERATORS, TAG, "Place one on all of the tenant's jobs", holding), (request) =>
    retentionOf(request).holds.place(null, request.body.reason),
  );
  app.get(
    '/v1/retention/holds',
    route(OVERSEERS, TAG, 'List the legal holds', { response: { 200: z.object({ holds: z.array(hold) }) } }),
    async (request) => ({ holds: await retentionOf(request).holds.list() }),
  );
  app.delete(
    '/v1/retention/holds/:id',
    route(ADMINS, TAG, 'Release a legal hold', { params: byId, response: gone }),
    (request) => retentionOf(request).holds.release(request.params.id),
  );

  app.post(
    '/v1/retention/layers',
    route(ADMINS, TAG, 'Register a system that keeps copies', { body: newLayer, response: { 201: layer } }),
    ({ bearer, body }) => addLayer(context, bearer, body),
  );
  app.get(
    '/v1/retention/layers',
    route(ADMINS, TAG, 'List the outside layers', { response: { 200: z.object({ layers: z.array(layer) }) } }),
    async (request) => ({ layers: await retentionOf(request).layers.list() }),
  );
  app.delete(
    '/v1/retention/layers/:id',
    route(ADMINS, TAG, 'Remove a layer, by its name', { params: byId, response: gone }),
    (request) => retentionOf(request).layers.remove(request.params.id),
  );
  const acknowledging = {
    params: byId,
    body: z.strictObject({ layer: z.string().max(64) }),
    response: { 200: z.object({ acknowledged: z.number() }) },
  };
  app.post(
    '/v1/jobs/:id/acknowledgements',
    route(OPERATORS, TAG, "Record that a layer has deleted a job's objects", acknowledging),
    async (request) => ({
      acknowledged: await retentionOf(request).layers.acknowledge(request.body.layer, request.params),
    }),
  );
}
