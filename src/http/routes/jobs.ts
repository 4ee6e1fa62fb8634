import * as z from 'zod';
import { eventsAfter, listEvents } from '../../adapters/database/events.ts';
import { describeJob, describeJobs, history } from '../../app/history.ts';
import { endJob, jobOperations, prepareSearch } from '../../app/jobs.ts';
import { timeline } from '../../core/api/inspection.ts';
import { eventFilter, jobFilter, withdrawal } from '../../core/api/requests.ts';
import { event, eventPage, job, jobPage } from '../../core/api/resources.ts';
import { UsageError } from '../../core/errors.ts';
import { envelopeSchema } from '../../core/evidence/envelope.ts';
import { keyDigestsOf, lookUpJob } from '../../engine/lookup.ts';
import { countMatching, jobsAfter } from '../../engine/queries/jobs.ts';
import { whereReached } from '../../features/delivery/status.ts';
import { withdraw } from '../../features/delivery/withdraw.ts';
import { type App, byId, OPERATORS, paged, READERS, type RouteContext, route } from '../app.ts';

const CANCELLED = {
  errorClass: 'cancelled',
  reason: 'The job was cancelled. Resubmit it if that was a mistake.',
} as const;

export function jobRoutes(app: App, { context }: RouteContext): void {
  const { store } = context;
  const one = { params: byId, response: { 200: job } };

  app.get(
    '/v1/jobs',
    route(READERS, 'Jobs', 'List jobs, or look one up by its key', {
      querystring: jobFilter,
      response: { 200: jobPage },
    }),
    async ({ bearer: { tenant }, query }) => {
      const { after, limit, key, search, subject, order, reached, count, ...rest } = query;
      const [since, until] = [rest.since, rest.until].map((time) => (time === undefined ? time : Date.parse(time)));
      const filter = {
        ...rest,
        tenant,
        since,
        until,
        also: whereReached(reached),
        newestFirst: order === 'newest',
        keyDigests: key === undefined ? key : keyDigestsOf(context, tenant, key),
        ...(await prepareSearch(context, tenant, { search, subject })),
      };
      const [jobs, next] = paged(
        await store.read((db) => jobsAfter(db, filter, after, limit + 1)),
        limit,
        ({ id }) => id,
      );
      const total = count ? await store.read((db) => countMatching(db, filter)) : undefined;
      return { jobs: await describeJobs(context, jobs), next, total };
    },
  );

  app.get('/v1/jobs/:id', route(READERS, 'Jobs', 'A job, with its artifacts and deliveries', one), ({ job }) =>
    describeJob(context, job),
  );

  app.get(
    '/v1/jobs/:id/evidence',
    route(READERS, 'Jobs', "A job's evidence: a DSSE envelope", { params: byId, response: { 200: envelopeSchema } }),
    ({ bearer, params }) => jobOperations(context, bearer).evidence(params),
  );

  app.get(
    '/v1/jobs/:id/events',
    route(READERS, 'Jobs', "A job's events", { params: byId, response: { 200: z.object({ events: z.array(event) }) } }),
    async ({ job }) => ({ events: (await store.read((db) => listEvents(db, job.id))).map((found) => ({ ...found })) }),
  );

  app.get(
    '/v1/jobs/:id/timeline',
    route(READERS, 'Jobs', 'A job, with its attempts, signer calls, events and retention', {
      params: byId,
      response: { 200: timeline },
    }),
    async ({ job }) => {
      const { manifest: documents, events, ...rest } = await history(context, job);
      return { ...rest, documents, events: events.map((event) => ({ ...event })) };
    },
  );

  const log = { querystring: eventFilter, response: { 200: eventPage } };
  app.get(
    '/v1/events',
    route(READERS, 'Jobs', "The tenant's events, in the order of commit", log),
    async ({ bearer, query }) => {
      const cursors = eventCursors(context, bearer.tenant);
      const after = query.after ? cursors.read(query.after) : 0;
      const found = await store.read((db) => eventsAfter(db, bearer.tenant, after, query.limit + 1));
      const [rows, next] = paged(found, query.limit, ({ sequence }) => cursors.write(sequence));
      return { events: rows.map(({ body }) => JSON.parse(body)), next };
    },
  );

  app.post(
    '/v1/jobs/:id/cancel',
    route(['submitter', ...OPERATORS], 'Jobs', 'End a job that has no signature', one),
    async ({ bearer, job }) => describeJob(context, await endJob(context, bearer, job, CANCELLED)),
  );

  const rejecting = { ...one, body: z.strictObject({ reason: z.string().min(1).max(1000).optional() }).nullish() };
  app.post('/v1/jobs/:id/reject', route(OPERATORS, 'Jobs', 'The same, with a reason', rejecting), async (request) => {
    await jobOperations(context, request.bearer).reject(request.params, request.body?.reason);
    return describeJob(context, await lookUpJob(context, request.bearer, request.params));
  });

  app.post(
    '/v1/jobs/:id/withdraw',
    route(['submitter', ...OPERATORS], 'Jobs', "Stop a job's messages, and end its links", {
      ...one,
      body: withdrawal,
    }),
    async (request) => describeJob(context, await withdraw(context, request.bearer, request.job, request.body.reason)),
  );

  app.post('/v1/jobs/:id/redrive', route(OPERATORS, 'Jobs', 'Queue a parked job again', one), async (request) => {
    await jobOperations(context, request.bearer).redrive(request.params);
    return describeJob(context, await lookUpJob(context, request.bearer, request.params));
  });
}

/** All tenants share one sequence of events, whose gaps would tell of the others' jobs. So a cursor is encrypted. */
function eventCursors({ keyring }: RouteContext['context'], tenant: string) {
  const cipher = keyring.cipherFor(`events of ${tenant}`);
  return {
    write: (sequence: number) =>
      Buffer.from(cipher.encrypt(String(sequence).padStart(16, '0')), 'base64').toString('base64url'),
    read(cursor: string): number {
      try {
        return Number(cipher.decrypt(cursor));
      } catch (error) {
        throw new UsageError('"after" is not the "next" of a page of events. Leave it out to start at the first.', {
          cause: error,
        });
      }
    },
  };
}
