import { unlessAborted } from '../abort.ts';
import { type Clock, isoTime } from '../clock.ts';
import { backoff } from '../retry.ts';

const MOST_AT_ONCE = 8;
const PAUSES = { retryDelay: 250, maxRetryDelay: 30_000 };
/** A mistaken Retry-After must not stop the signing for days. */
const LONGEST_PAUSE = 3_600_000;

/** A reply that is of no use now, though a later one may be. Its message continues the service's name. */
export class BadReply extends Error {
  /** The milliseconds that the server asked to be left alone. */
  readonly retryAfter: number | undefined;

  constructor(what: string, options?: { retryAfter?: number | undefined; cause?: unknown }) {
    super(what, options);
    this.retryAfter = options?.retryAfter;
  }
}

/** Spaces the requests of all jobs to one server. It gets one at a time until it answers, and none for a while after it fails. */
export class Pacer {
  readonly #clock: Clock;
  readonly #running = new Set<Promise<unknown>>();
  #limit = 1;
  #failures = 0;
  #pause: { until: number; reason: string } | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** A job does not wait out a pause, since it holds plaintext and a reservation. */
  throwIfPaused(): void {
    if (this.#pause && this.#clock.now() < this.#pause.until) throw new BadReply(this.#pause.reason);
  }

  async run<T>(request: () => Promise<T>, signal: AbortSignal): Promise<T> {
    while (this.#running.size >= this.#limit) await unlessAborted(signal, () => Promise.race(this.#running));
    this.throwIfPaused();
    const outcome = this.#record(request(), signal);
    const ended: Promise<unknown> = Promise.allSettled([outcome]).then(() => this.#running.delete(ended));
    this.#running.add(ended);
    return outcome;
  }

  async #record<T>(request: Promise<T>, signal: AbortSignal): Promise<T> {
    try {
      const result = await request;
      [this.#limit, this.#failures] = [MOST_AT_ONCE, 0];
      return result;
    } catch (error) {
      throw error instanceof BadReply && !signal.aborted ? this.#pauseAfter(error) : error;
    }
  }

  #pauseAfter(cause: BadReply): BadReply {
    const { message, retryAfter = 0 } = cause;
    const now = this.#clock.now();
    const earlier = this.#pause?.until ?? 0;
    // Requests that were under way together count as one failure.
    if (now >= earlier) this.#failures++;
    const delay = Math.max(Math.min(retryAfter, LONGEST_PAUSE), backoff(this.#failures, PAUSES, Math.random()));
    const until = Math.max(now + delay, earlier);
    const reason = retryAfter > 0 ? `${message}, and is left alone until ${isoTime(until)}, as it asked` : message;
    [this.#limit, this.#pause] = [1, { until, reason }];
    return new BadReply(reason, { cause });
  }
}
