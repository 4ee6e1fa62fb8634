// The way to the database, with PostgreSQL's locks and faults, over one connection to SQLite.

import { queriesOver } from '../../src/adapters/database/connection.ts';
import { insert } from '../../src/adapters/database/statements.ts';
import { tableQueue } from '../../src/adapters/database/table-queue.ts';
import { TABLES } from '../../src/adapters/database/tables.ts';
import { outage, remote } from './network.ts';
import { clock, LEASE, world } from './world.ts';

const [read, begin, commit, snapshot] = ['read', 'begin', 'commit', 'snapshot'].map((label) => remote('store', label));

/** One process's connection. A transaction is one step, as if its locks had all been free. */
export function connectTo({ db, exec, query, view }) {
  const queue = tableQueue(db);
  async function transaction(work) {
    exec('savepoint "write"');
    world.isInTransaction = true;
    try {
      const result = await work(db);
      if (world.strikes('commit fails')) throw new Error('database or disk is full');
      return result;
    } catch (error) {
      exec('rollback to "write"');
      throw error;
    } finally {
      world.isInTransaction = false;
      exec('release "write"');
    }
  }

  /** Time passes in it, so its writes wait for its commit. It loses its lock if its process dies or stalls. */
  async function transactAside(work) {
    const lock = await begin(async () => {
      while (isJournalLocked()) await world.wait('journal lock', 10);
      world.journalLock = { owner: world.current, until: world.now + LEASE / 2 };
      return world.journalLock;
    });
    const writes = [];
    const execute = async (statement) =>
      statement.query.kind === 'SelectQueryNode' ? db.executeQuery(statement) : writes.push(statement) && { rows: [] };
    try {
      const result = await work(queriesOver(execute, db.getExecutor().adapter, db.getExecutor()));
      return await commit(() => {
        if (world.now >= lock.until) throw outage();
        return transaction(async () => {
          for (const statement of writes) await db.executeQuery(statement);
          return result;
        });
      });
    } finally {
      lock.until = 0;
    }
  }

  return {
    kind: 'sqlite',
    clock,
    read: (query) => read(() => query(db)),
    transact: (work, locks) =>
      commit(async () => {
        while (!locks && isJournalLocked()) await world.wait('write lock', 10);
        return transaction(work);
      }),
    transactAside,
    /** A copy stands in for the snapshot. */
    snapshot: (use) =>
      snapshot(async () => {
        view.exec('rollback');
        view.exec('begin');
        for (const table of [...TABLES, 'facts', 'journalQueue'])
          await insert(view.db, table, query(`select * from "${table}"`));
      }).then(() => use(view.db)),
    scrub: async () => {},
    queue: {
      ...queue,
      // A ticket whose reply is lost would stay handed out, where pg-boss lets its lease lapse.
      async take(capacity) {
        await world.wait('take arrives');
        const tickets = await queue.take(capacity);
        await world.wait('take returns');
        return tickets;
      },
    },
    close: async () => {},
  };
}

const isJournalLocked = () => world.journalLock?.until > world.now && !world.journalLock.owner.isDead;
