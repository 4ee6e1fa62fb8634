import pg from 'pg';
import type { Database } from '../database.ts';
import { bossQueue } from './boss.ts';
import { databaseClock } from './clock.ts';
import { clientConfig, queriesOver, rethrow, type Send } from './connection.ts';
import { Writer } from './writer.ts';

const READERS = 4;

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
  const clock = await databaseClock(send).catch(async (error) => {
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
