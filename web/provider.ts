import { ChanceryError } from '../src/client/connection.ts';
import { PATIENCE } from './session.ts';

// Signing in through OpenID Connect. The provider sends the browser back to this page, with its answer in the query.

/** Only the tab that began a sign-in has this, so another site cannot make it finish one. */
const STORED = 'chancery.attempt';

async function ask<Result>(route: string, body?: object): Promise<Result> {
  const posting = body && {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
  };
  // The service may itself wait for the provider several times.
  const response = await fetch(route, { ...posting, signal: AbortSignal.timeout(4 * PATIENCE) });
  if (response.ok) return response.json();
  const { status, statusText: title } = response;
  const problem = await response.json().catch(() => undefined);
  throw new ChanceryError({ type: 'about:blank', title, detail: 'The service is not available.', ...problem, status });
}

export const hasProvider = async (): Promise<boolean> => (await ask<{ oidc: boolean }>('sign-in')).oidc;

export async function goToProvider(): Promise<void> {
  const { url, attempt } = await ask<{ url: string; attempt: string }>('sign-in/start', {});
  sessionStorage.setItem(STORED, JSON.stringify({ attempt, place: location.hash }));
  location.assign(url);
}

export const isBackFromProvider = (): boolean => new URLSearchParams(location.search).has('state');

/** Gives the session's token, and goes back to where the person was. */
export async function finishSignIn(): Promise<string> {
  const query = location.search;
  const { attempt, place = location.hash }: { attempt?: string; place?: string } = JSON.parse(
    sessionStorage.getItem(STORED) ?? '{}',
  );
  sessionStorage.removeItem(STORED);
  history.replaceState(null, '', location.pathname + place);
  if (!attempt) throw new Error('This sign-in was not begun in this tab. Sign in again.');
  return (await ask<{ token: string }>('sign-in/finish', { attempt, query })).token;
}
