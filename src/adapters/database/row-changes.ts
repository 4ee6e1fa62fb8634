import { type ColumnNode, type OperationNode, type RootOperationNode, TableNode } from 'kysely';
import { type Execute, queriesOver } from './connection.ts';
import type { Db } from './database.ts';
import { KEYS, type Row, type Table } from './tables.ts';

/** These follow from the events, or concern only the processes that are running. */
const UNTRACKED: Table[] = [
  'events',
  'tiles',
  'logs',
  'workers',
  'quarantines',
  'mailboxes',
  'snapshots',
  'measures',
  'samples',
];

export type RowsByTable = Partial<Record<Table, Row[]>>;

/** What has become of the rows that were written to: each as it was left, or its key if it was removed. */
export class RowChanges {
  readonly #tables = new Map<Table, Map<string, { row: Row; isRemoved: boolean }>>();

  get size(): number {
    return [...this.#tables.values()].reduce((sum, { size }) => sum + size, 0);
  }

  note(table: Table, row: Row, isRemoved = false): void {
    const columns: string[] = KEYS[table];
    const key = columns.map((column) => row[column]).join('\0');
    const rows = this.#tables.get(table) ?? new Map();
    const kept = isRemoved
      ? Object.fromEntries(columns.map((column) => [column, row[column]]))
      : { ...rows.get(key)?.row, ...row };
    this.#tables.set(table, rows.set(key, { row: kept, isRemoved }));
  }

  list(which: 'rows' | 'removed'): RowsByTable {
    const lists = [...this.#tables].map(([table, rows]) => {
      const wanted = [...rows.values()].filter(({ isRemoved }) => isRemoved === (which === 'removed'));
      return [table, wanted.map(({ row }) => row)] as const;
    });
    return Object.fromEntries(lists.filter(([, rows]) => rows.length > 0));
  }

  /** Gives a view of `db` whose every write is noted here. The statement itself returns its rows, so none can be missed. */
  track(db: Db): Db {
    const executor = db.getExecutor();
    const execute: Execute = async (statement) => {
      const { query, sql, rows } = statement;
      const table = trackedTableOf(query);
      if (!table) return db.executeQuery(statement);
      if (rows) {
        for (const row of rows) this.note(table, row as Row);
        return db.executeQuery(statement);
      }
      const returning = `${'returning' in query && query.returning ? ',' : ' returning'} ${columnsOf(table, query)}`;
      const result = await db.executeQuery<Row>({
        ...statement,
        sql: sql + returning,
        query: { ...query, returning: { kind: 'ReturningNode', selections: [] } } as RootOperationNode,
      });
      for (const row of result.rows) this.note(table, row, query.kind === 'DeleteQueryNode');
      return { rows: result.rows, numAffectedRows: BigInt(result.rows.length) };
    };
    return queriesOver(execute, executor.adapter, executor);
  }
}

/**
 * A job's row is wide and changes often, so of that only the changed columns are kept. Any other is kept whole, since
 * it may have been inserted by a write that needs no journal.
 */
function columnsOf(table: Table, query: RootOperationNode): string {
  if (table !== 'jobs' || query.kind !== 'UpdateQueryNode') return '*';
  const changed = (query.updates ?? []).map(({ column }) => `"${(column as ColumnNode).column.name}"`);
  return ['"id"', ...changed].join();
}

export const isWholeJob = (row: Row): boolean => 'keyDigest' in row;

function targetOf(query: RootOperationNode): OperationNode | undefined {
  if (query.kind === 'InsertQueryNode') return query.into;
  if (query.kind === 'UpdateQueryNode') return query.table;
  return query.kind === 'DeleteQueryNode' ? query.from.froms[0] : undefined;
}

function trackedTableOf(query: RootOperationNode): Table | undefined {
  const target = targetOf(query);
  const name = (target && TableNode.is(target) ? target.table.identifier.name : '') as Table;
  return name in KEYS && !UNTRACKED.includes(name) ? name : undefined;
}
