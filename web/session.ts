import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { ChanceryError, connect, type Query } from '../src/client/connection.ts';
import type { Token } from '../src/core/api/resources.ts';
import { setClockBy } from './clock.ts';
import { fetchWithProgress } from './progress.ts';

/** What to offer each role. The service decides what each may do. */
const ROLES = {
  read: ['submitter', 'operator', 'auditor', 'admin'],
  submit: ['submitter', 'admin'],
  operate: ['operator', 'admin'],
  oversee: ['operator', 'auditor', 'admin'],
  administer: ['admin'],
};

export type Right = keyof typeof ROLES;
export type Session = Awaited<ReturnType<typeof openSession>>;

export const NOT_A_TOKEN = 'That token is not valid. It may have expired or been revoked.';
/** How long a page that has nothing to show yet waits for an answer, in milliseconds. */
export const PATIENCE = 5000;

/** Whether it is the session of someone who signed in through the provider. */
export const isPersonal = (token: string): boolean => token.startsWith('chs_');

/** `onExpiry` is called when the service stops taking the token. */
export async function openSession(token: string, onExpiry: () => void) {
  // No token has any other character, and `fetch` refuses some in a header.
  if (!/^[!-~]+$/.test(token)) throw new Error(NOT_A_TOKEN);
  const { json, blob, remove } = connect({
    url: new URL('.', location.href),
    token,
    async fetch(url, request) {
      const response = await fetchWithProgress(url, request);
      setClockBy(response);
      // After too many failures from this address, a token that has ended gets 429, with the same challenge as a 401.
      if (response.status === 401 || response.headers.has('www-authenticate')) onExpiry();
      return response;
    },
  });
  const { id, tenant, role } = await json<Pick<Token, 'id' | 'tenant' | 'role'>>('GET', 'me', {
    signal: AbortSignal.timeout(PATIENCE),
  });
  const may = (right: Right) => ROLES[right].includes(role);
  if (!may('read')) throw new Error(`A ${role}'s token can read nothing. Use one of another role.`);
  return {
    id,
    tenant,
    role,
    may,
    remove,
    get: <Result>(route: string, signal: AbortSignal) => json<Result>('GET', route, { signal }),
    post: <Result>(route: string, body?: object, query?: Query, signal?: AbortSignal) =>
      json<Result>('POST', route, { body, query, signal }),
    /** Posts a form that is answered with a file. */
    render: (route: string, call: { body: FormData; query?: Query; signal?: AbortSignal }) => blob('POST', route, call),
    /** With `body`, the file is asked for by a POST. */
    async save(route: string, name: string, body?: object): Promise<void> {
      const href = URL.createObjectURL(await blob(body ? 'POST' : 'GET', route, { body }));
      Object.assign(document.createElement('a'), { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 10_000);
    },
  };
}

export const SessionContext = createContext<Session | undefined>(undefined);
export const useSession = () => useContext(SessionContext) as Session;

/** Whether asking again later may help. */
export const isOutage = (error: unknown): boolean =>
  error instanceof ChanceryError
    ? error.status >= 500 || error.status === 429
    : error instanceof TypeError || error instanceof DOMException;

export function messageOf(error: unknown): string {
  if (error instanceof ChanceryError && error.status === 401) return NOT_A_TOKEN;
  // This is how `fetch` says that it got no answer.
  if (error instanceof TypeError || (error instanceof DOMException && error.name === 'TimeoutError'))
    return 'The service does not answer. Check that it is running.';
  return error instanceof Error ? error.message : String(error);
}
