import * as client from 'openid-client';
import * as z from 'zod';
import { readCredential } from '../../adapters/system/credential.ts';
import { JobError, orUndefined } from '../../core/errors.ts';
import { Refusal } from '../../core/refusal.ts';
import type { OidcSettings } from '../../core/settings/oidc.ts';
import type { Context } from '../../engine/context.ts';
import { startSession } from './sessions.ts';

const TIME_TO_SIGN_IN = 10 * 60_000;
const PROVIDER_SECONDS = 10;
const LONGEST_NAME = 200;

/** The browser keeps this, encrypted, while it is at the provider. So any server can finish what another began. */
const attemptSchema = z.object({ state: z.string(), nonce: z.string(), verifier: z.string(), expiresAt: z.number() });
type Attempt = z.output<typeof attemptSchema>;

const refusal = (message: string, cause?: unknown) => new Refusal(message, 'forbidden', undefined, { cause });
const outage = (cause: unknown) =>
  new JobError('unavailable', 'The sign-in provider gives no usable answer. Try again later.', { cause });

/** The authorization code flow, with PKCE, state and nonce. The provider is first asked when someone signs in. */
export function oidcSignIn(context: Context, oidc: OidcSettings, redirectUri: () => string) {
  const { keyring, clock, settings } = context;
  const cipher = keyring.cipherFor('sign-in');
  const secret = readCredential('oidc', 'clientSecret', oidc).value?.trim();
  let discovered: Promise<client.Configuration> | undefined;
  function provider(): Promise<client.Configuration> {
    discovered ??= discover(oidc, secret).catch((error) => {
      discovered = undefined;
      throw outage(error);
    });
    return discovered;
  }

  async function start(): Promise<{ url: string; attempt: string }> {
    const [state, nonce, verifier] = [client.randomState(), client.randomNonce(), client.randomPKCECodeVerifier()];
    const url = client.buildAuthorizationUrl(await provider(), {
      redirect_uri: redirectUri(),
      scope: [...new Set(['openid', ...oidc.scopes])].join(' '),
      code_challenge: await client.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
      state,
      nonce,
    });
    const attempt: Attempt = { state, nonce, verifier, expiresAt: clock.now() + TIME_TO_SIGN_IN };
    return { url: url.href, attempt: cipher.encrypt(JSON.stringify(attempt)) };
  }

  async function finish(given: { attempt: string; query: string }) {
    const attempt = orUndefined(() => attemptSchema.parse(JSON.parse(cipher.decrypt(given.attempt))));
    if (!attempt || attempt.expiresAt <= clock.now())
      throw refusal('This sign-in took too long, or was not begun here. Sign in again.');
    const answer = Object.assign(new URL(redirectUri()), { search: given.query });
    const claims = await fetchClaims(await provider(), answer, attempt, oidc.groupsClaim).catch((error) => {
      throw explain(error);
    });
    const groups = [claims[oidc.groupsClaim]].flat();
    const match = oidc.groups.find(({ group }) => groups.includes(group));
    if (!match) throw refusal('Your account is in no group that may use Chancery. Ask your administrator.');
    const name = [claims.name, claims.preferred_username, claims.email].find((text) => typeof text === 'string');
    const person = { issuer: claims.iss, subject: claims.sub, name: name?.slice(0, LONGEST_NAME) };
    const { role, tenant = settings.tenant } = match;
    return startSession(context, { ...person, tenant, role }, oidc.sessionLifetime);
  }
  return { start, finish };
}

function discover({ issuer, clientId }: OidcSettings, secret: string | undefined): Promise<client.Configuration> {
  const url = new URL(issuer);
  // Providers disagree on how Basic credentials are escaped, so the body is used wherever it is offered.
  const withSecret: client.ClientAuth = (server, ...request) => {
    const takesBody = server.token_endpoint_auth_methods_supported?.includes('client_secret_post');
    return (takesBody ? client.ClientSecretPost : client.ClientSecretBasic)(secret)(server, ...request);
  };
  return client.discovery(url, clientId, undefined, secret ? withSecret : client.None(), {
    timeout: PROVIDER_SECONDS,
    // The settings allow http only on loopback.
    execute: [client.enableNonRepudiationChecks, ...(url.protocol === 'http:' ? [client.allowInsecureRequests] : [])],
  });
}

/** Some providers put groups in the ID token, and others only in UserInfo (OpenID Connect Core §5.4). */
async function fetchClaims(
  provider: client.Configuration,
  answer: URL,
  { state, nonce, verifier }: Attempt,
  groupsClaim: string,
): Promise<client.IDToken> {
  const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
  const tokens = await client.authorizationCodeGrant(provider, answer, checks);
  // With a nonce expected, an answer without an ID token has been refused.
  const claims = tokens.claims() as client.IDToken;
  if (groupsClaim in claims || !provider.serverMetadata().userinfo_endpoint) return claims;
  return { ...(await client.fetchUserInfo(provider, tokens.access_token, claims.sub)), ...claims };
}

function explain(error: unknown): Error {
  if (error instanceof TypeError || (error instanceof client.ClientError && error.code === 'OAUTH_TIMEOUT'))
    return outage(error);
  if (error instanceof client.AuthorizationResponseError && error.error === 'access_denied')
    return refusal('The sign-in was cancelled or refused at the provider.', error);
  // Only the code is shown (RFC 6749 §5.2), since the description may name the account.
  const code = z.object({ error: z.string().regex(/^[a-z_]{1,40}$/) }).safeParse(error).data?.error;
  const what = code
    ? `The provider refused the sign-in (${code}).`
    : "The provider's answer does not fit this sign-in.";
  return refusal(`${what} Sign in again, or ask your administrator.`, error);
}
