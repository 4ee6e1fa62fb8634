import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';
import { onTestFinished } from 'vitest';

const SECRET = 'the client: secret+1';
const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });
const FORM =
  '<!doctype html><link rel="icon" href="/none"><form method="post"><input name="login"><button>Log in</button></form>';

/**
 * oidc-provider on loopback. It answers 503 until `admit` gives it the service's address.
 * @param accounts Each login's claims
 */
export async function identityProvider(at, accounts, configuration = {}) {
  let handle = (_, response) => response.writeHead(503).end();
  const server = createServer((request, response) => handle(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${server.address().port}`;

  function admit(url) {
    const provider = new Provider(issuer, {
      clients: [{ client_id: 'chancery', client_secret: SECRET, redirect_uris: [`${url}/`] }],
      jwks: { keys: [key] },
      cookies: { keys: ['cookies'] },
      claims: { profile: ['name', 'email'], groups: ['groups'] },
      pkce: { required: () => true },
      features: { devInteractions: { enabled: false } },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
      ...configuration,
    });
    async function interact(request, response) {
      if (request.method === 'GET') return response.setHeader('content-type', 'text/html').end(FORM);
      const accountId = new URLSearchParams(await text(request)).get('login');
      if (!accounts[accountId]) return provider.interactionFinished(request, response, { error: 'access_denied' });
      const grant = new provider.Grant({ accountId, clientId: 'chancery' });
      grant.addOIDCScope('openid profile groups');
      const result = { login: { accountId }, consent: { grantId: await grant.save() } };
      return provider.interactionFinished(request, response, result);
    }
    const rest = provider.callback();
    handle = (request, response) => (request.url.startsWith('/interaction/') ? interact : rest)(request, response);
  }
  at.write('client-secret', `${SECRET}\n`);
  return {
    issuer,
    admit,
    settings: { issuer, clientId: 'chancery', clientSecretFile: at('client-secret'), scopes: ['profile', 'groups'] },
  };
}

/** Does at the provider what a browser would, and gives the query that it comes back with. */
export async function answerTo(url, login) {
  const cookies = new Map();
  for (let next = new URL(url); ; ) {
    if (next.origin !== new URL(url).origin) return next.search;
    const form = next.pathname.startsWith('/interaction/') && { method: 'POST', body: new URLSearchParams({ login }) };
    const { headers } = await fetch(next, {
      ...form,
      redirect: 'manual',
      headers: { cookie: [...cookies.values()].join('; ') },
    });
    for (const cookie of headers.getSetCookie()) cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
    if (!headers.has('location')) throw new Error(`The provider stopped at ${next.pathname}.`);
    next = new URL(headers.get('location'), next);
  }
}
