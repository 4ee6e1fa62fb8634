// One database in memory, for all processes. No step waits for it, so it needs none of the adapter's locks and retries.
import { DatabaseSync } from '@photostructure/sqlite';
import { SqliteAdapter, SqliteQueryCompiler } from 'kysely';
import { queriesOver } from '../../src/adapters/database/connection.ts';
import { migrate } from '../../src/adapters/database/migrate.ts';

/** Node's own binding, where it has one, has the same API and is faster. */
const own = process.getBuiltinModule?.('node:sqlite');
const Sqlite = own?.StatementSync.prototype.setReturnArrays ? own.DatabaseSync : DatabaseSync;

/** Gives the function that runs the statement. Its rows are object literals, which V8 copies far faster than the binding's. */
function prepare(handle, sql: string) {
  // SQLite plans some statements anew whenever a value is bound, unless that is part of a sum.
  const statement = handle.prepare(sql.replaceAll('limit ?', 'limit ? + 0').replaceAll('= ?', '= +?'));
  const fields = statement.columns().map(({ name }, index) => `${JSON.stringify(name)}: values[${index}]`);
  if (fields.length === 0) return (values) => ({ rows: [], numAffectedRows: BigInt(statement.run(...values).changes) });
  const rowOf = new Function('values', `return { ${fields} }`);
  statement.setReturnArrays(true);
  return (values) => ({ rows: statement.all(...values).map(rowOf) });
}

export async function newDatabase() {
  const [handle, statements] = [new Sqlite(':memory:'), new Map()];
  const run = (sql, values = []) => (statements.get(sql) ?? statements.set(sql, prepare(handle, sql)).get(sql))(values);
  const execute = async ({ sql, parameters }) => run(sql, parameters);
  const db = queriesOver(execute, new SqliteAdapter(), new SqliteQueryCompiler());
  run('pragma temp_store = memory');
  await migrate({ kind: 'sqlite', read: (read) => read(db), transact: (work) => work(db) });
  // With so few rows, an index that guards nothing only costs time.
  for (const { name } of run(`select name from sqlite_schema where sql like 'create index %'`).rows)
    run(`drop index "${name}"`);
  statements.clear();
  return { db, query: (sql) => run(sql).rows, exec: run };
}
