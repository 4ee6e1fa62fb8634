import { createSecureContext } from 'node:tls';
import cors from '@fastify/cors';
import helmet from '@fastify/helmet';
import multipart from '@fastify/multipart';
import rateLimit from '@fastify/rate-limit';
import Fastify, { type FastifyBaseLogger, LogController } from 'fastify';
import { serializerCompiler, validatorCompiler } from 'fastify-type-provider-zod';
import { readNamedFile } from '../adapters/system/files.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { Refusal } from '../core/refusal.ts';
import { isLoopback } from '../core/settings/service.ts';
import type { Settings } from '../core/settings/settings.ts';
import { guard, limitFailedSignIns } from './access.ts';
import type { App, RouteContext } from './app.ts';
import { describe } from './openapi.ts';
import { answerFailure, pageForUnreadable } from './pages.ts';
import { answerUnreadable, httpError } from './problems.ts';
import { accessRoutes, templateRoutes, webhookRoutes } from './routes/administration.ts';
import { auditRoutes } from './routes/audit.ts';
import { batchRoutes } from './routes/batches.ts';
import { callbackRoutes } from './routes/callbacks.ts';
import { dashboardRoutes } from './routes/dashboard.ts';
import { deliveryRoutes } from './routes/deliveries.ts';
import { documentRoutes } from './routes/documents.ts';
import { healthRoutes } from './routes/health.ts';
import { inspectionRoutes } from './routes/inspections.ts';
import { jobRoutes } from './routes/jobs.ts';
import { linkRoutes } from './routes/links.ts';
import { originalRoutes } from './routes/originals.ts';
import { probeRoutes } from './routes/probes.ts';
import { retentionRoutes } from './routes/retention.ts';
import { rosterRoutes } from './routes/rosters.ts';
import { signInRoutes } from './routes/sign-in.ts';
import { submissionRoutes } from './routes/submissions.ts';

const ROUTES = [
  probeRoutes,
  submissionRoutes,
  batchRoutes,
  rosterRoutes,
  inspectionRoutes,
  jobRoutes,
  documentRoutes,
  originalRoutes,
  linkRoutes,
  deliveryRoutes,
  callbackRoutes,
  templateRoutes,
  accessRoutes,
  webhookRoutes,
  auditRoutes,
  retentionRoutes,
  healthRoutes,
  dashboardRoutes,
];
const IDLE_CONNECTION = 300_000;

export async function buildServer(site: RouteContext, log: FastifyBaseLogger): Promise<App> {
  const { settings } = site.context;
  const app = Fastify({
    https: tlsOf(settings),
    loggerInstance: log,
    // Fastify's own lines hold the URL, which may be a link or a business key.
    logController: new LogController({ disableRequestLogging: true }),
    requestTimeout: settings.uploadTimeLimit,
    connectionTimeout: IDLE_CONNECTION,
    trustProxy: settings.tlsProxy ? (_, hop) => hop === 0 : false,
    return503OnClosing: false,
    routerOptions: { maxParamLength: 1000 },
    clientErrorHandler: (error, socket) => answerUnreadable(error, socket, pageForUnreadable(error)),
    frameworkErrors: (_, request, reply) => answerFailure(httpError(400, 'The URL is malformed.'), request, reply),
  }) as unknown as App;
  app.setValidatorCompiler(validatorCompiler).setSerializerCompiler(serializerCompiler).setErrorHandler(answerFailure);
  app.setNotFoundHandler(() =>
    Promise.reject(new Refusal('There is no such route. /openapi.json lists them.', 'not_found')),
  );
  acceptEmptyJson(app);

  const isSecure = settings.tls !== undefined || settings.tlsProxy;
  const directives = { upgradeInsecureRequests: null, fontSrc: ["'self'"], styleSrc: ["'self'", "'unsafe-inline'"] };
  await app.register(helmet, { hsts: isSecure, contentSecurityPolicy: { directives } });
  app.addHook('onRequest', async (_, reply) => void reply.header('cache-control', 'no-store'));
  app.addHook('onSend', async (_, reply) => {
    if (site.isDraining()) reply.header('connection', 'close');
  });
  app.addHook('onResponse', async ({ log, method, routeOptions, bearer }, { statusCode: status, elapsedTime }) => {
    const level = method === 'GET' && status < 400 ? 'debug' : 'info';
    log[level](
      { method, route: routeOptions.url, status, ms: Math.round(elapsedTime), actor: bearer?.actor },
      'request',
    );
  });
  await allowOrigins(app, site);
  app.addHook('onRequest', async ({ url }) => {
    // No id has a NUL, and PostgreSQL fails on text that does.
    if (url.includes('%00')) throw httpError(400, 'The URL is malformed.');
  });
  guard(app, site);
  await app.register(rateLimit, {
    max: settings.rateLimit,
    keyGenerator: ({ bearer, ip }) => bearer?.id ?? ip,
    allowList: ({ url }) => url === '/healthz' || url === '/readyz',
  });
  limitFailedSignIns(app, site);
  await app.register(multipart);
  await describe(app);
  for (const addRoutes of ROUTES) addRoutes(app, site);
  await signInRoutes(app, site);
  return app;
}

/** Lets pages of `allowedOrigins` call the API. It must precede the token's check, so that a page can read a 401 too. */
async function allowOrigins(app: App, { context }: RouteContext): Promise<void> {
  const { allowedOrigins } = context.settings;
  if (allowedOrigins.length === 0) return;
  await app.register(cors, {
    origin: allowedOrigins,
    methods: ['GET', 'HEAD', 'POST', 'DELETE'],
    allowedHeaders: ['authorization', 'content-type', 'idempotency-key', 'range', 'if-range'],
    exposedHeaders: ['retry-after', 'location', 'etag', 'content-disposition', 'content-range', 'accept-ranges'],
    strictPreflight: false,
    maxAge: 600,
  });
}

/** Many clients mark a POST as JSON even when it has no body. */
function acceptEmptyJson(app: App): void {
  const parse = app.getDefaultJsonParser('error', 'error');
  app.addContentTypeParser('application/json', { parseAs: 'string' }, (request, body: string, done) =>
    body === '' ? done(null, undefined) : parse(request, body, done),
  );
}

function tlsOf({ host, tls, tlsProxy }: Settings): { cert: Buffer; key: Buffer } | null {
  if (!tls && !tlsProxy && !isLoopback(host)) {
    throw new UsageError(
      `host: ${host} can be reached from other machines, so it needs TLS. Set tls, or tlsProxy if a proxy ends it.`,
    );
  }
  if (!tls) return null;
  const files = {
    cert: readNamedFile(tls.certificateFile, 'the certificate (tls.certificateFile)'),
    key: readNamedFile(tls.keyFile, 'the key (tls.keyFile)'),
  };
  try {
    createSecureContext(files);
    return files;
  } catch (error) {
    throw new UsageError(`tls: the certificate and key cannot be used: ${messageOf(error)}`, { cause: error });
  }
}
