import { unlessAborted } from '../abort.ts';
import type { Clock } from '../clock.ts';
import { JobError } from '../errors.ts';
import { type Download, download } from './download.ts';
import { BadReply, Pacer } from './pacer.ts';

interface Exchange<Result> extends Download {
  /** Opens the sentence of an error, such as `The timestamp authority`. */
  service: string;
  /** Whatever it throws, but for a JobError, means that the reply cannot be read. */
  read(reply: Buffer): Result;
  /** Lets the same request share the reply, until then. */
  freshUntil?(result: Result): Date;
}

export type Client = <Result>(exchange: Exchange<Result>) => Promise<Result>;

interface SharedReply {
  bytes: Promise<Buffer>;
  /** The download ends when nobody waits for it. */
  waiting: number;
  stop: AbortController;
  arrivedAt?: number;
  expiresAt: number;
}

/** A list may be valid for weeks, but a revocation should be noticed sooner. */
const LONGEST_REUSE = 5 * 60_000;
/** Even a useless reply is not asked for again at once. */
const SHORTEST_REUSE = 1000;

/** What a process knows of the servers of timestamps and revocation: their replies, and how to pace each. */
export class Servers {
  readonly #clock: Clock;
  readonly #pacers = new Map<string, Pacer>();
  readonly #replies = new Map<string, SharedReply>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  client(signal: AbortSignal, timeout: number): Client {
    return async (exchange) => {
      try {
        signal.throwIfAborted();
        if (exchange.freshUntil) return await this.#shared(exchange, timeout, signal);
        // A server may also refuse in the body of its reply, so reading it is paced too.
        const ask = async () => exchange.read(await download(exchange, timeout, signal));
        return await this.#pacerFor(exchange.url).run(ask, signal);
      } catch (error) {
        signal.throwIfAborted();
        throw failureOf(exchange, error);
      }
    };
  }

  throwIfPaused(server: Server): void {
    try {
      this.#pacerFor(server.url).throwIfPaused();
    } catch (error) {
      throw failureOf(server, error);
    }
  }

  #pacerFor(url: string): Pacer {
    const pacer = this.#pacers.get(url) ?? new Pacer(this.#clock);
    this.#pacers.set(url, pacer);
    return pacer;
  }

  async #shared<Result>(exchange: Exchange<Result>, timeout: number, signal: AbortSignal): Promise<Result> {
    for (const [key, { expiresAt }] of this.#replies) if (expiresAt <= this.#clock.now()) this.#replies.delete(key);
    const key = `${exchange.url} ${exchange.post?.body.toString('base64')}`;
    const reply = this.#replies.get(key) ?? this.#fetch(exchange, timeout);
    this.#replies.set(key, reply);
    reply.waiting++;
    try {
      const bytes = await unlessAborted(signal, () => reply.bytes);
      reply.arrivedAt ??= this.#clock.now();
      reply.expiresAt = reply.arrivedAt + SHORTEST_REUSE;
      const result = exchange.read(bytes);
      reply.expiresAt = Math.min(Number(exchange.freshUntil?.(result)), reply.arrivedAt + LONGEST_REUSE);
      return result;
    } finally {
      if (--reply.waiting === 0 && reply.arrivedAt === undefined) {
        reply.stop.abort();
        this.#replies.delete(key);
      }
    }
  }

  #fetch(request: Download, timeout: number): SharedReply {
    const stop = new AbortController();
    const bytes = this.#pacerFor(request.url).run(() => download(request, timeout, stop.signal), stop.signal);
    return { bytes, waiting: 0, stop, expiresAt: Number.POSITIVE_INFINITY };
  }
}

type Server = Pick<Exchange<unknown>, 'service' | 'url'>;

/** Only the origin is told, since the rest of a URL may hold a password or a customer's key. */
export const nameOf = ({ service, url }: Server) =>
  URL.canParse(url) ? `${service} at ${new URL(url).origin}` : service;

function failureOf(server: Server, error: unknown): JobError {
  if (error instanceof JobError) return error;
  const what = error instanceof BadReply ? error.message : 'sent a reply that cannot be read';
  return new JobError('unavailable', `${nameOf(server)} ${what}. Check it if this goes on.`, { cause: error });
}
