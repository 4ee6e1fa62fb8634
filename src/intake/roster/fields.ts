import { invalid } from '../../core/errors.ts';
import type { Placeholder } from '../../core/letters/placeholders.ts';
import { type Fields, isOn, type Value } from '../../core/letters/scope.ts';
import { didYouMean, simplified } from '../../core/nearest.ts';
import type { Row } from '../../core/sheets/rows.ts';
import { BadRow, type Columns } from './columns.ts';

/** The rows that make one packet. */
export interface Group {
  columns: Columns;
  rows: Row[];
}

/** The fields that the JSON gives. They outrank columns, except within `{#rows}`. */
export interface Given {
  fields: Fields;
  /** The columns that one of them was filled from. */
  columnsOf(name: string): number[];
}

export const NOTHING_GIVEN: Given = { fields: {}, columnsOf: () => [] };

const own = (fields: Fields, name: string) => (Object.hasOwn(fields, name) ? fields[name] : undefined);

/**
 * The cells that `placeholders` stand for, under the names that those have, so that how a header is spelt makes no
 * difference to a packet. `builtIn` names need no column.
 */
export function fieldsFor(group: Group, placeholders: Placeholder[], given: Given, builtIn: string[] = []): Fields {
  const { columns, rows } = group;
  const isRows = (name: string) => simplified(name) === 'rows' && own(given.fields, name) === undefined;
  const isInGivenList = ({ name, within }: Placeholder) =>
    within
      .map((section) => own(given.fields, section))
      .some((list) => Array.isArray(list) && (list.length === 0 || list.some((item) => Object.hasOwn(item, name))));

  const common = new Map<string, Fields[string]>();
  const items = rows.map(() => new Map<string, Value>());
  for (const placeholder of placeholders) {
    const { name, isSection, within } = placeholder;
    if ((isSection && isRows(name)) || isInGivenList(placeholder)) continue;
    const isListed = within.some(isRows);
    const isGiven = own(given.fields, name) !== undefined;
    const column = isGiven && !isListed ? undefined : columns.find(name);
    if (column === undefined) {
      if (isGiven || builtIn.includes(name)) continue;
      const known = [...columns.names, ...Object.keys(given.fields)].filter(Boolean);
      throw invalid(`No column is named "${name}".${didYouMean(name, known) || ' Add one, or write {{ for a brace.'}`);
    }
    if (isListed) for (const [at, row] of rows.entries()) items[at]?.set(name, columns.read(row, column));
    else common.set(name, columns.readCommon(rows, column));
  }

  const lists = placeholders.filter(({ name, isSection }) => isSection && isRows(name));
  columns.isListed ||= lists.length > 0;
  for (const { name } of lists)
    common.set(
      name,
      items.map((item) => Object.fromEntries(item)),
    );
  return Object.fromEntries(common);
}

/** Throws if a placeholder that is printed stands for an empty cell. `user` is what has the placeholders. */
export function checkFilled(
  { columns, rows }: Group,
  placeholders: Placeholder[],
  { cells, given, user }: { cells: Fields; given: Given; user: string },
): void {
  for (const { name, isSection, within } of placeholders) {
    const list = within.map((section) => own(cells, section)).find(Array.isArray);
    for (const [at, row] of isSection ? [] : list ? rows.entries() : rows.slice(0, 1).entries()) {
      const scopes = [list?.[at] ?? {}, cells, given.fields];
      const lookUp = (wanted: string) => scopes.map((fields) => own(fields, wanted)).find((each) => each !== undefined);
      if (lookUp(name) !== null || !within.every((section) => isOn(lookUp(section) ?? null))) continue;
      const isCell = scopes.slice(0, 2).some((fields) => Object.hasOwn(fields, name));
      const empty = isCell ? [columns.find(name) ?? 0] : given.columnsOf(name);
      if (empty.length > 0) throw new BadRow(`${columns.place([row.number], empty)} is empty, and ${user} needs it.`);
    }
  }
}
