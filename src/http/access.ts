import type { FastifyRequest } from 'fastify';
import { Refusal } from '../core/refusal.ts';
import { lookUpJob } from '../engine/lookup.ts';
import { authenticate } from '../features/access/tokens.ts';
import type { App, RouteContext } from './app.ts';
import { httpError } from './problems.ts';

/** Lets a request through only with a token of one of its route's roles, and before any of its body is read. */
export function guard(app: App, { context }: RouteContext): void {
  app.decorateRequest('bearer');
  app.addHook('onRequest', async (request, reply) => {
    const { roles = 'anyone' } = request.routeOptions.config;
    if (roles === 'anyone') return;
    const token = tokenIn(request);
    const bearer = await authenticate(context, token);
    // A request with no token is no guess: SNS sends one first, to be told how to authenticate.
    if (!bearer && token) await app.countFailedSignIn(request, reply);
    if (!bearer)
      throw httpError(
        401,
        'The request needs "Authorization: Bearer TOKEN", with a token that has not expired or been revoked.',
      );
    request.bearer = bearer;
    if (!roles.includes(bearer.role))
      throw new Refusal(`This needs one of the roles ${roles.join(', ')}.`, 'forbidden');
  });
  app.decorateRequest('job');
  app.addHook<{ Params: { id: string } }>('preHandler', async (request) => {
    if (request.routeOptions.url?.startsWith('/v1/jobs/:id'))
      request.job = await lookUpJob(context, request.bearer, { id: request.params.id });
  });
  app.addHook('onRoute', ({ url, config }) => {
    if (url.startsWith('/v1/') && !Array.isArray(config?.roles)) throw new Error(`The route ${url} names no roles.`);
  });
}

/** Only a failure is ever refused, so nobody can lock out those who share their address. */
export function limitFailedSignIns(app: App, { context }: RouteContext): void {
  const count = app.createRateLimit({ max: context.settings.maxFailedSignIns, keyGenerator: ({ ip }) => ip });
  app.decorate('countFailedSignIn', async (request, reply) => {
    const counted = await count(request);
    if (counted.isAllowed || !counted.isExceeded) return;
    // The challenge tells this apart from the other limits, after which the same token works.
    reply.headers({ 'retry-after': counted.ttlInSeconds, 'www-authenticate': 'Bearer' });
    throw httpError(429, 'This sign-in failed, as too many from this address have. Wait a minute, and try again.');
  });
}

/** Mail providers can often send only Basic authentication, so a token is also taken as its password. */
export function tokenIn({ headers }: FastifyRequest): string {
  const [scheme = '', credentials = ''] = (headers.authorization ?? '').split(/ +/);
  if (/^basic$/i.test(scheme))
    return Buffer.from(credentials, 'base64')
      .toString()
      .replace(/^[^:]*:/, '');
  return /^bearer$/i.test(scheme) ? credentials : '';
}
