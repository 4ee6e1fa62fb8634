import pg from 'pg';
import { NoInstallation } from '../../../core/errors.ts';
import type { Database } from '../database.ts';
import { bossQueue } from './boss.ts';
import { databaseClock } from './clock.ts';
import { clientConfig, placeOf, queriesOver, rethrow, rethrowAtStart, type Send } from './connection.ts';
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

/** Holds one connection for writing, and up to `READERS` for reading and for pg-boss. */
export async function postgresDatabase(url: string, lease: number): Promise<Database> {
  const config = clientConfig(url);
  // An idle connection that breaks leaves the pool by itself, and a busy one fails its query.
  const pool = new pg.Pool({ ...config, max: READERS, connectionTimeoutMillis: 15_000, allowExitOnIdle: true })
    .on('error', () => {})
    .on('connect', (client) => client.on('error', () => {}));
  const send: Send = (text, values) => pool.query(text, values).catch(rethrow);
  const db = queriesOver(send);
  const writer = new Writer(config, Math.max(Math.ceil(lease / 2), 1000));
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
    transact: (work) => writer.transact(work),
    async snapshot(use) {
      const client = await pool.connect().catch(rethrow);
      const view: Send = (text, values) => client.query(text, values).catch(rethrow);
      try {
        await view('begin isolation level repeatable read read only');
        return await use(queriesOver(view));
      } finally {
        client.release(true);
      }
    },
    scrub: async () => {},
    async close() {
      clock.stop();
      await queue.close();
      await Promise.all([writer.close(), pool.end()]);
    },
  };
}
