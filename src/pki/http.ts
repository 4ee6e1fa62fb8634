import { codeOf, JobError } from '../lifecycle/errors.ts';

export interface Exchange<Result> {
  /** Opens the sentence of an error, such as `The timestamp authority`. */
  service: string;
  url: string;
  post?: { type: string; body: Uint8Array };
  maxBytes: number;
  /** Whatever it throws, but for a JobError, means that the reply cannot be read. */
  read(reply: Buffer): Result | Promise<Result>;
}

export type Client = <Result>(exchange: Exchange<Result>) => Promise<Result>;

/** A reply that is of no use now, though a later one may be. Its message continues the service's name. */
export class BadReply extends Error {}

export function httpClient(signal: AbortSignal, timeout: number): Client {
  return async (exchange) => {
    signal.throwIfAborted();
    const limit = new AbortController();
    const stop = () => limit.abort(new BadReply(`did not answer within ${timeout / 1000} seconds`));
    const timer = setTimeout(stop, timeout);
    signal.addEventListener('abort', stop);
    try {
      return await exchange.read(await download(exchange, limit.signal));
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof JobError) throw error;
      const what = error instanceof BadReply ? error.message : 'sent a reply that cannot be read';
      throw new JobError('unavailable', `${exchange.service} ${what}. Check it if this goes on.`);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', stop);
      // Frees the connection of a reply that was not read to its end.
      limit.abort();
    }
  };
}

async function download({ url, post, maxBytes }: Exchange<unknown>, signal: AbortSignal): Promise<Buffer> {
  try {
    const { target, headers } = withCredentialsMoved(url);
    if (post) headers.set('content-type', post.type);
    const response = await fetch(target, { method: post ? 'POST' : 'GET', body: post?.body, headers, signal });
    if (!response.ok) throw new BadReply(`answered with HTTP status ${response.status}`);
    const chunks: Uint8Array[] = [];
    let length = 0;
    for await (const chunk of response.body ?? []) {
      length += chunk.length;
      if (length > maxBytes) throw new BadReply(`sent more than ${maxBytes / 2 ** 20} MiB`);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    if (error instanceof BadReply) throw error;
    throw new BadReply(`cannot be reached (${codeOf(error instanceof Error ? (error.cause ?? error) : error)})`);
  }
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
