import type { Compilable, CompiledQuery, Insertable } from 'kysely';
import type { Job, Tables } from './schema.ts';
import type { Db } from './store.ts';

// Building a query costs more than SQLite takes to run it, so the three kinds that every job repeats are
// built once a shape. Kysely binds values in the order of their keys.
const compiled = new WeakMap<object, Map<string, CompiledQuery>>();
const ROWS_A_STATEMENT = 32;

function run<Row>(db: Db, shape: string, parameters: unknown[], build: () => Compilable) {
  const { adapter } = db.getExecutor();
  const shapes = compiled.get(adapter) ?? new Map<string, CompiledQuery>();
  const query = shapes.get(shape) ?? { ...build().compile(), parameters: [] };
  compiled.set(adapter, shapes.set(shape, query));
  return db.executeQuery<Row>({ ...query, parameters });
}

/** All `rows` must have the same keys in the same order, and no undefined value. */
export async function insert<Table extends keyof Tables>(db: Db, table: Table, rows: Insertable<Tables[Table]>[]) {
  for (let start = 0; start < rows.length; start += ROWS_A_STATEMENT) {
    const some = rows.slice(start, start + ROWS_A_STATEMENT);
    const shape = `${some.length} ${table} ${Object.keys(some[0] ?? {})}`;
    await run(db, shape, some.flatMap(Object.values), () => db.insertInto(table).values(some as never));
  }
}

/** Changes the rows that equal `where`, and gives their number. No value may be undefined, nor null in `where`. */
export async function update<Table extends Exclude<keyof Tables, 'events'>>(
  db: Db,
  table: Table,
  changes: Partial<Tables[Table]>,
  where: Partial<Tables[Table]>,
): Promise<number> {
  const shape = `${table} ${Object.keys(changes)} where ${Object.keys(where)}`;
  const result = await run(db, shape, [...Object.values(changes), ...Object.values(where)], () =>
    db
      .updateTable(table as 'jobs')
      .set(changes as Partial<Job>)
      .where((match) => match.and(where as Partial<Job>)),
  );
  return Number(result.numAffectedRows);
}

/** The rows that equal `where`, in no order. */
export async function select<Table extends keyof Tables>(
  db: Db,
  table: Table,
  where: Partial<Tables[Table]>,
): Promise<Tables[Table][]> {
  const build = () =>
    db
      .selectFrom(table as 'jobs')
      .selectAll()
      .where((match) => match.and(where as Partial<Job>));
  return (await run<Tables[Table]>(db, `select ${table} ${Object.keys(where)}`, Object.values(where), build)).rows;
}
