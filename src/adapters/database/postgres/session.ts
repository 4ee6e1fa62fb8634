import { hash } from 'node:crypto';
import pg from 'pg';
import { explain, rethrow, type Send } from './connection.ts';

const PREPARED_STATEMENTS = 256;
/** A long transaction waits now and then, so that its statements do not pile up in memory. */
const MOST_UNANSWERED = 64;
const NO_RESULT = { rows: [], rowCount: null };

/** One pipelined connection. */
export class Session {
  readonly client: pg.Client;
  isOpen = true;
  /** The first error of the transaction. The later ones only say that there was one. */
  failure: unknown;
  readonly #names = new Map<string, string>();
  #isPooled = true;
  #unanswered = 0;

  constructor(config: pg.ClientConfig) {
    this.client = new pg.Client({ ...config, pipeline: true }).on('error', () => this.abandon());
  }

  /** A pooler makes up the process id that it tells its client. Behind one, a prepared statement may be gone at its next use. */
  async connect(): Promise<this> {
    await this.client.connect().catch(rethrow);
    const { rows } = await this.send('select pg_backend_pid() as "pid"').catch(() => Promise.reject(this.abandon()));
    this.#isPooled = rows[0].pid !== (this.client as pg.Client & { processID: number }).processID;
    return this;
  }

  /** The statements of one tick go out as one write. */
  send(text: string, values?: unknown[], name?: string): Promise<pg.QueryResult> {
    const { stream } = this.client.connection;
    if (!stream.writableCorked) {
      stream.cork();
      process.nextTick(() => stream.uncork());
    }
    this.#unanswered++;
    return this.client
      .query({ text, values, name })
      .finally(() => this.#unanswered--)
      .catch((error) => {
        this.failure ??= explain(error);
        throw this.failure;
      });
  }

  readonly run: Send = async (text, values = [], isUnread = false) => {
    const answer = this.send(text, values, values.length > 0 ? this.#nameOf(text) : undefined);
    if (!isUnread || this.#unanswered > MOST_UNANSWERED) return answer;
    answer.catch(() => {});
    return NO_RESULT;
  };

  abandon(): unknown {
    this.isOpen = false;
    this.client.connection.stream.destroy();
    return this.failure;
  }

  /** A name follows from the text, so values can never reach another statement. Those that vary with a list get none. */
  #nameOf(text: string): string | undefined {
    const names = this.#names;
    if (!this.#isPooled && !names.has(text) && names.size < PREPARED_STATEMENTS && !text.includes(' in ($'))
      names.set(text, hash('sha256', text).slice(0, 32));
    return names.get(text);
  }
}
