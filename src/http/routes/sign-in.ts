import * as z from 'zod';
import { Refusal } from '../../core/refusal.ts';
import { endSession, isSession } from '../../features/access/sessions.ts';
import { tokenIn } from '../access.ts';
import { type App, READERS, type RouteContext, route } from '../app.ts';

/** A session is a bearer token, and no cookie is set. So another site's page has nothing that a browser would send for it. */
export async function signInRoutes(app: App, { context, url }: RouteContext): Promise<void> {
  const { oidc } = context.settings;
  const flow = oidc && (await import('../../features/access/oidc.ts')).oidcSignIn(context, oidc, () => `${url()}/`);
  function configured() {
    if (!flow) throw new Refusal('This installation has no sign-in provider. Use a token.', 'not_found');
    return flow;
  }

  const offer = { response: { 200: z.object({ oidc: z.boolean() }) } };
  app.get('/sign-in', route('anyone', 'Access', 'Whether people can sign in through OpenID Connect', offer), () => ({
    oidc: flow !== undefined,
  }));

  const attempt = z.string().max(2000).describe('Keep it while the browser is at the provider');
  const starting = { response: { 200: z.object({ url: z.string(), attempt }) } };
  app.post('/sign-in/start', route('anyone', 'Access', 'Where to send a person to sign in', starting), () =>
    configured().start(),
  );

  const finishing = {
    body: z.strictObject({ attempt, query: z.string().max(16_000).describe('What the provider added to the address') }),
    response: { 201: z.object({ token: z.string(), expiresAt: z.iso.datetime() }) },
  };
  app.post(
    '/sign-in/finish',
    route('anyone', 'Access', "Trade the provider's answer for a session, which is used as a token", finishing),
    (request, reply) =>
      configured()
        .finish(request.body)
        .catch(async (error) => {
          if (error instanceof Refusal) await app.countFailedSignIn(request, reply);
          throw error;
        }),
  );

  app.delete(
    '/v1/session',
    route(READERS, 'Access', "End the caller's session", { response: { 204: z.null() } }),
    async (request) => {
      const token = tokenIn(request);
      if (!isSession(token)) throw new Refusal('This is a token, not a session. To end it, revoke it.');
      await endSession(context, request.bearer, token);
      return null;
    },
  );
}
