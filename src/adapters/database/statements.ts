import { type Compilable, type CompiledQuery, expressionBuilder, type Insertable, sql } from 'kysely';
import { executeUnread } from './connection.ts';
import type { Job, Tables } from './schema.ts';
import type { Db } from './store.ts';

type Values = Record<string, unknown>;
/** Stands for a value while a statement is compiled: that of `column`, in the object at `source`. */
type Slot = { source: number; column: string };

// Building a query costs more than SQLite takes to run it, so those that every job repeats are built once a shape.
const compiled = new WeakMap<object, Map<string, CompiledQuery>>();
let preparedCount = 0;
const ROWS_A_STATEMENT = 32;

/** `build` puts slots in place of the values of `sources`, so the compiled statement itself says which value goes where. */
function bind(db: Db, shape: string, sources: Values[], build: () => Compilable): CompiledQuery {
  const { adapter } = db.getExecutor();
  const shapes = compiled.get(adapter) ?? new Map<string, CompiledQuery>();
  const query = shapes.get(shape) ?? build().compile();
  compiled.set(adapter, shapes.set(shape, query));
  const parameters = (query.parameters as Slot[]).map(({ source, column }) => {
    const value = sources[source]?.[column];
    if (value === undefined) throw new Error(`A statement has no value for "${column}".`);
    return value;
  });
  return { ...query, parameters };
}

const slotsFor = (values: Values, source: number): Partial<Job> =>
  Object.fromEntries(Object.keys(values).map((column) => [column, { source, column }]));

const equal = (where: Values, source: number) => expressionBuilder<Tables, 'jobs'>().and(slotsFor(where, source));

/** A query that is built only once, with stand-ins for its values. None of those may decide its shape. */
export function prepared<Given extends Values, Row>(build: (db: Db, given: Given) => Compilable<Row>) {
  const shape = `prepared ${preparedCount++}`;
  return (db: Db, given: Given) =>
    bind(db, `${shape} ${Object.keys(given)}`, [given], () =>
      build(db, slotsFor(given, 0) as Given),
    ) as CompiledQuery<Row>;
}

/** All `rows` must have the same columns. With `key`, each replaces the row that has the same values there. */
export async function insert<Table extends keyof Tables>(
  db: Db,
  table: Table,
  rows: Insertable<Tables[Table]>[],
  key?: string[],
) {
  for (let start = 0; start < rows.length; start += ROWS_A_STATEMENT) {
    const some = rows.slice(start, start + ROWS_A_STATEMENT) as Values[];
    const first = some[0] ?? {};
    function build() {
      const query = db.insertInto(table as 'jobs').values(some.map((_, source) => slotsFor(first, source)) as never);
      if (!key) return query;
      const fresh = Object.keys(first).map((column) => [column, sql.ref(`excluded.${column}`)]);
      return query.onConflict((conflict) => conflict.columns(key as 'id'[]).doUpdateSet(Object.fromEntries(fresh)));
    }
    await executeUnread(db, bind(db, `${some.length} ${table} ${Object.keys(first)} ${key}`, some, build), some);
  }
}

/** Changes the rows that equal `where`, and gives their number. No value in `where` may be null. */
export async function update<Table extends Exclude<keyof Tables, 'events'>>(
  db: Db,
  table: Table,
  changes: Partial<Tables[Table]>,
  where: Partial<Tables[Table]>,
): Promise<number> {
  const shape = `${table} ${Object.keys(changes)} where ${Object.keys(where)}`;
  const build = () =>
    db
      .updateTable(table as 'jobs')
      .set(slotsFor(changes, 0))
      .where(equal(where, 1));
  return Number((await db.executeQuery(bind(db, shape, [changes, where], build))).numAffectedRows);
}

/** The rows that equal `where`, in no order. */
export async function select<Table extends keyof Tables>(db: Db, table: Table, where: Partial<Tables[Table]>) {
  const build = () =>
    db
      .selectFrom(table as 'jobs')
      .selectAll()
      .where(equal(where, 0));
  return (
    await db.executeQuery<Tables[Table]>(bind(db, `select ${table} ${Object.keys(where)}`, [where], build) as never)
  ).rows;
}
