import pg from 'pg';
import { type Clock, systemClock } from '../../../core/clock.ts';
import { NoInstallation } from '../../../core/errors.ts';
import { repeat } from '../../../core/loop.ts';
import type { Database } from '../database.ts';
import { bossQueue } from './boss.ts';
import type { Send } from './connection.ts';
import { clientConfig, placeOf, postgresOver, rethrow, rethrowAtStart } from './connection.ts';
import { Writer } from './writer.ts';

const READERS = 4;

/** Refuses a database that holds no installation. One that cannot be asked is left to `postgresDatabase` to explain. */
export async function requireTables(url: string): Promise<void> {
  if (await hasTables(url).catch(() => true)) return;
  throw new NoInstallation(`the database ${placeOf(url)}`, 'Check databaseUrl.');
}

async function hasTables(url: string): Promise<boolean> {
  const client = new pg.Client(clientConfig(url)).on('error', () => {});
  try {
    await client.connect();
    return (await client.query(`select to_regclass('migrations') is not null as "found"`)).rows[0].found;
  } finally {
    await client.end();
  }
}

/** Holds one connection for writing, one for the journal if there is one, up to `READERS` for reading and for pg-boss, and one for each snapshot. */
export async function postgresDatabase(url: string, lease: number): Promise<Database> {
  const config = clientConfig(url);
  // An idle connection that breaks leaves the pool by itself, and a busy one fails its query.
  const newPool = () =>
    new pg.Pool({ ...config, max: READERS, connectionTimeoutMillis: 15_000, allowExitOnIdle: true })
      .on('error', () => {})
      .on('connect', (client) => client.on('error', () => {}));
  // Whoever holds a snapshot may read beside it, so snapshots must not use up the readers.
  const [pool, snapshots] = [newPool(), newPool()];
  const send: Send = (text, values) => pool.query(text, values).catch(rethrow);
  const db = postgresOver(send);
  const stallLimit = Math.max(Math.ceil(lease / 2), 1000);
  const [writer, aside] = [new Writer(config, stallLimit), new Writer(config, stallLimit)];
  const clock = await pool
    .connect()
    .then((client) => client.release(), rethrowAtStart)
    .then(() => databaseClock(send))
    .catch(async (error) => {
      await pool.end();
      throw error;
    });
  const queue = bossQueue(db, send);
  return {
    kind: 'postgres',
    clock,
    queue,
    read: (query) => query(db),
    transact: (work, locks) => writer.transact(work, locks),
    transactAside: (work, locks) => aside.transact(work, locks),
    async snapshot(use) {
      const client = await snapshots.connect().catch(rethrow);
      const view: Send = (text, values) => client.query(text, values).catch(rethrow);
      try {
        await view('begin isolation level repeatable read read only');
        return await use(postgresOver(view));
      } finally {
        client.release(true);
      }
    },
    scrub: async () => {},
    async close() {
      clock.stop();
      await queue.close();
      await Promise.all([writer.close(), aside.close(), pool.end(), snapshots.end()]);
    },
  };
}

const SAMPLE_EVERY = 5000;
/** A slower answer says too little about when it was given. */
const LONGEST_TRIP = 100;

/** The database's time, carried forward between samples by this machine's monotonic clock. It never runs backwards. */
export async function databaseClock(send: Send): Promise<Clock & { stop(): void }> {
  let offset: number | undefined;
  let last = 0;

  async function sample(): Promise<void> {
    const sent = performance.now();
    const { rows } = await send('select extract(epoch from clock_timestamp()) * 1000 as "now"');
    const received = performance.now();
    // The answer was given between the two, so an offset within these bounds is as good as any.
    const [least, most] = [rows[0].now - received, rows[0].now - sent];
    offset = offset === undefined || most - least < LONGEST_TRIP ? least : Math.min(Math.max(offset, least), most);
  }
  await sample();
  const sampling = repeat(systemClock, SAMPLE_EVERY, sample);
  return {
    now() {
      last = Math.max(last, Math.floor(performance.now() + (offset ?? 0)));
      return last;
    },
    after: systemClock.after,
    stop: () => void sampling.stop(),
  };
}
