import type { Problem } from '../core/api/resources.ts';

export interface ClientOptions {
  /** Where the service is. It may have a path, if a proxy gives it one. */
  url: string | URL;
  token: string;
  /** Default: the global one. */
  fetch?: typeof fetch | undefined;
}

export interface CallOptions {
  signal?: AbortSignal | undefined;
}

export type Query = Record<string, string | number | boolean | (string | number)[] | undefined>;

interface Call extends CallOptions {
  query?: Query;
  /** A form, or a value to send as JSON. */
  body?: object | undefined;
  idempotencyKey?: string | undefined;
}

type Method = 'GET' | 'POST' | 'DELETE';

const CODES = {
  400: 'usage',
  401: 'unauthorized',
  403: 'forbidden',
  404: 'not_found',
  409: 'conflict',
  410: 'gone',
  413: 'too_large',
  422: 'invalid',
  429: 'busy',
  500: 'internal',
  503: 'unavailable',
} as const;

/** Any answer that is not a success. A failure to connect, or an abort, is thrown as `fetch` throws it. */
export class ChanceryError extends Error {
  override readonly name = 'ChanceryError';
  /** Follows from the status. */
  readonly code: (typeof CODES)[keyof typeof CODES] | 'http_error';
  readonly status: number;
  /** RFC 9457. */
  readonly problem: Problem;
  /** The seconds to wait, if the answer had a Retry-After. */
  readonly retryAfter: number | undefined;

  constructor(problem: Problem, retryAfter?: number, options?: { cause?: unknown }) {
    super(problem.detail, options);
    this.code = CODES[problem.status as keyof typeof CODES] ?? 'http_error';
    this.status = problem.status;
    this.problem = problem;
    this.retryAfter = retryAfter;
  }
}

/** A path under /v1, with each value escaped. */
export const path = (texts: TemplateStringsArray, ...values: string[]): string =>
  String.raw(texts, ...values.map(encodeURIComponent));

export type Connection = ReturnType<typeof connect>;

export function connect({ url, token, fetch: send = (...given) => fetch(...given) }: ClientOptions) {
  const base = `${String(url).replace(/\/+$/, '')}/v1/`;

  async function call(method: Method, route: string, { query, body, idempotencyKey, signal }: Call = {}) {
    const isForm = body instanceof FormData;
    const headers = new Headers({ authorization: `Bearer ${token}` });
    if (body && !isForm) headers.set('content-type', 'application/json');
    if (idempotencyKey !== undefined) headers.set('idempotency-key', idempotencyKey);
    const content = isForm ? body : JSON.stringify(body);
    const response = await send(base + route + searchOf(query), { method, headers, body: content, signal });
    if (!response.ok) throw new ChanceryError(await problemIn(response), retryAfterIn(response));
    return response;
  }
  const json = async <Result>(method: Method, route: string, more?: Call) =>
    (await (await call(method, route, more)).json()) as Result;
  const blob = async (method: Method, route: string, more?: Call) => (await call(method, route, more)).blob();
  const remove = async (route: string, options?: CallOptions) => void (await call('DELETE', route, options));

  /** The list that an answer holds in `field`. */
  const list = async <Item>(method: Method, route: string, field: string, more?: Call) =>
    (await json<Record<string, Item[]>>(method, route, more))[field] ?? [];

  /** Fetches each page only when the one before it is used up. */
  async function* pages<Item>(route: string, field: string, query: Query = {}, options?: CallOptions) {
    let after = query.after;
    do {
      const more = { ...options, query: { ...query, after } };
      const page = await json<Record<string, Item[]> & { next: string | null }>('GET', route, more);
      yield* page[field] ?? [];
      after = page.next ?? undefined;
    } while (after !== undefined);
  }
  return { call, json, blob, remove, list, pages };
}

function searchOf(query: Query = {}): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    for (const part of [value ?? []].flat()) search.append(name, String(part));
  }
  return String(search) && `?${search}`;
}

/** A proxy's own error page is given the same shape. */
async function problemIn(response: Response): Promise<Problem> {
  const { status, statusText } = response;
  const given = (await response.json().catch(() => undefined)) as Partial<Problem> | null | undefined;
  const detail = `The answer had status ${status}, and did not come from Chancery's API. Check the URL and any proxy.`;
  return { type: 'about:blank', title: statusText, detail, ...(typeof given?.detail === 'string' && given), status };
}

/** RFC 9110 §10.2.3: seconds, or a date. */
function retryAfterIn({ headers }: Response): number | undefined {
  const given = headers.get('retry-after') ?? '';
  const seconds = /^\d+$/.test(given) ? Number(given) : Math.ceil((Date.parse(given) - Date.now()) / 1000);
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}
