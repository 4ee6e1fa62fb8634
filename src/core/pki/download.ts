import { withTimeout } from '../abort.ts';
import { codeOf } from '../errors.ts';
import { BadReply } from './pacer.ts';

export interface Download {
  url: string;
  post?: { type: string; body: Buffer };
  maxBytes: number;
}

/** Throws a BadReply for whatever goes wrong. `timeout` is in milliseconds. */
export async function download(request: Download, timeout: number, signal: AbortSignal): Promise<Buffer> {
  signal.throwIfAborted();
  const reason = () => new BadReply(`did not answer within ${timeout / 1000} seconds`);
  try {
    return await withTimeout({ after: timeout, reason, signal }, (limit) => fetchWhole(request, limit));
  } catch (error) {
    if (error instanceof BadReply) throw error;
    const code = codeOf(error instanceof Error ? (error.cause ?? error) : error);
    throw new BadReply(`cannot be reached (${code})`, { cause: error });
  }
}

async function fetchWhole({ url, post, maxBytes }: Download, signal: AbortSignal): Promise<Buffer> {
  const { target, headers } = withCredentialsMoved(url);
  if (post) headers.set('content-type', post.type);
  const response = await fetch(target, { method: post ? 'POST' : 'GET', body: post?.body, headers, signal });
  if (!response.ok) {
    // Frees the connection.
    void response.body?.cancel().catch(() => {});
    throw new BadReply(`answered with HTTP status ${response.status}`, { retryAfter: retryAfterOf(response) });
  }
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of response.body ?? []) {
    length += chunk.length;
    if (length > maxBytes) throw new BadReply(`sent more than ${maxBytes / 2 ** 20} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** RFC 9110 §10.2.3: seconds, or a date. */
function retryAfterOf({ headers }: Response): number | undefined {
  const given = headers.get('retry-after') ?? '';
  return (/^\d+$/.test(given) ? 1000 * Number(given) : Date.parse(given) - Date.now()) || undefined;
}

/** fetch refuses a URL with a password in it. */
function withCredentialsMoved(url: string): { target: URL; headers: Headers } {
  const target = new URL(url);
  const headers = new Headers();
  if (target.username) {
    const credentials = Buffer.from(decodeURIComponent(`${target.username}:${target.password}`));
    headers.set('authorization', `Basic ${credentials.toString('base64')}`);
    target.username = target.password = '';
  }
  return { target, headers };
}
