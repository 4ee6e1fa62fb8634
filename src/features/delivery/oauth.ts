import { createPrivateKey, sign } from 'node:crypto';
import * as z from 'zod';
import { readCredential } from '../../adapters/system/credential.ts';
import { readText } from '../../adapters/system/files.ts';
import { withTimeout } from '../../core/abort.ts';
import { codeOf, orUndefined, UsageError } from '../../core/errors.ts';
import type { OAuthSettings } from '../../core/settings/service.ts';

/** An access token, or why there is none. Either may be used until `renewAt`. */
type Answer = ({ token: string } | { error: string }) & { renewAt: number };

const TIME_LIMIT = 15_000;
const MARGIN = 60_000;
const ASSERTION_SECONDS = 3600;
const SCOPES = { microsoft: 'https://outlook.office365.com/.default', google: 'https://mail.google.com/' };

const issued = z.object({ access_token: z.string().min(1), expires_in: z.coerce.number().catch(0) });
/** RFC 6749 §5.2. The description is left out, since it may name the account. */
const refused = z.object({ error: z.string().regex(/^[a-z_]{1,40}$/) });
const serviceAccount = z.object({ client_email: z.string(), private_key: z.string() });

const answers = new WeakMap<OAuthSettings, Promise<Answer>>();

const tokenUrlOf = ({ tokenUrl, provider, tenantId }: OAuthSettings): string =>
  tokenUrl ??
  (provider === 'google'
    ? 'https://oauth2.googleapis.com/token'
    : `https://login.microsoftonline.com/${tenantId}/oauth2/v2.0/token`);

/** The form that asks for a token. Throws if a file or variable that the settings name is missing. */
export function makeGrant(oauth: OAuthSettings, user: string, setting = 'smtp.oauth'): Record<string, string> {
  const { provider, clientId = '', serviceAccountFile } = oauth;
  if (serviceAccountFile) {
    const assertion = signAssertion(serviceAccountFile, user, tokenUrlOf(oauth), setting);
    return { grant_type: 'urn:ietf:params:oauth:grant-type:jwt-bearer', assertion };
  }
  const read = (kind: 'clientSecret' | 'refreshToken') => readCredential(setting, kind, oauth).value?.trim() ?? '';
  const client = { client_id: clientId, client_secret: read('clientSecret') };
  return provider === 'google'
    ? { grant_type: 'refresh_token', ...client, refresh_token: read('refreshToken') }
    : { grant_type: 'client_credentials', ...client, scope: SCOPES.microsoft };
}

/** RFC 7523, for a service account that acts as `user`. */
function signAssertion(file: string, user: string, audience: string, setting: string): string {
  const text = readText(file, `the key (${setting}.serviceAccountFile)`);
  const account = orUndefined(() => serviceAccount.parse(JSON.parse(text)));
  const key = account && orUndefined(() => createPrivateKey(account.private_key));
  if (!account || key?.asymmetricKeyType !== 'rsa')
    throw new UsageError(`${setting}.serviceAccountFile: ${file} is not a service account's key in Google's JSON.`);
  const iat = Math.floor(Date.now() / 1000);
  const claims = { iss: account.client_email, sub: user, aud: audience, scope: SCOPES.google };
  const signed = [
    { alg: 'RS256', typ: 'JWT' },
    { ...claims, iat, exp: iat + ASSERTION_SECONDS },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  return `${signed}.${sign('sha256', Buffer.from(signed), key).toString('base64url')}`;
}

/** Sends that start together share one request, and its token serves until shortly before it expires. */
export async function getAccessToken(oauth: OAuthSettings, user: string): Promise<Answer> {
  const known = answers.get(oauth);
  const answer = known && (await known);
  if (answer && answer.renewAt > Date.now()) return answer;
  const newer = answers.get(oauth);
  const asked = newer && newer !== known ? newer : requestToken(oauth, user);
  answers.set(oauth, asked);
  return asked;
}

export const forgetAccessToken = (oauth: OAuthSettings): void => void answers.delete(oauth);

function requestToken(oauth: OAuthSettings, user: string): Promise<Answer> {
  const failure = (code: string): Answer => ({ error: `oauth_${code}`, renewAt: 0 });
  return withTimeout({ after: TIME_LIMIT }, async (signal) => {
    try {
      const body = new URLSearchParams(makeGrant(oauth, user));
      const response = await fetch(tokenUrlOf(oauth), { method: 'POST', body, redirect: 'manual', signal });
      const json: unknown = await response.json().catch(() => undefined);
      const { data } = issued.safeParse(json);
      if (!response.ok || !data) return failure(refused.safeParse(json).data?.error ?? `http_${response.status}`);
      return { token: data.access_token, renewAt: Date.now() + 1000 * data.expires_in - MARGIN };
    } catch (error) {
      if (error instanceof UsageError) return failure('credentials_unreadable');
      return failure(signal.aborted ? 'ETIMEDOUT' : codeOf((error as Error).cause, 'unreachable'));
    }
  });
}
