import type { FastifyRequest } from 'fastify';
import { Refusal } from '../core/refusal.ts';
import { lookUpJob } from '../engine/lookup.ts';
import { authenticate } from '../features/access/tokens.ts';
import type { App, RouteContext } from './app.ts';
import { httpError } from './problems.ts';

/** Lets a request through only with a token of one of its route's roles, and before any of its body is read. */
export function guard(app: App, { context }: RouteContext): void {
  app.decorateRequest('bearer');
  app.addHook('onRequest', async (request) => {
    const { roles = 'anyone' } = request.routeOptions.config;
    if (roles === 'anyone') return;
    const bearer = await authenticate(context, tokenIn(request));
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

/** Mail providers can often send only Basic authentication, so a token is also taken as its password. */
function tokenIn({ headers }: FastifyRequest): string {
  const [scheme = '', credentials = ''] = (headers.authorization ?? '').split(/ +/);
  if (/^basic$/i.test(scheme))
    return Buffer.from(credentials, 'base64')
      .toString()
      .replace(/^[^:]*:/, '');
  return /^bearer$/i.test(scheme) ? credentials : '';
}
