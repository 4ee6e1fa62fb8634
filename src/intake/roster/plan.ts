import { hash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import pMap from 'p-map';
import type { Input } from '../../adapters/threads/input.ts';
import { MOST } from '../../core/api/submission.ts';
import { classify, type Failure, isOutage, JobError, orUndefined, UsageError } from '../../core/errors.ts';
import { isBlank } from '../../core/sheets/rows.ts';
import type { Table } from '../../core/sheets/table.ts';
import type { Context } from '../../engine/context.ts';
import { packetKind } from '../../kinds/packet/kind.ts';
import type { Packet } from '../../kinds/packet/schema.ts';
import { BadRow, Columns } from './columns.ts';
import { completer, type RosterFiles } from './complete.ts';
import type { Group } from './fields.ts';
import { numbersOf } from './fill.ts';
import type { Pattern } from './pattern.ts';
import { noticesOn, readSheet, type Sheet } from './sheet.ts';
import { findIncomplete } from './whole.ts';

export interface RosterRequest<File extends Input> {
  tenant: string;
  pattern: Pattern;
  sheet: Sheet;
  files: RosterFiles<File>;
  /** The most packets that it may make. */
  most?: number;
  /** Where the service that took it can be reached. */
  baseUrl?: string | undefined;
  signal: AbortSignal;
}

export interface GoodRows<File extends Input = Input> {
  rows: number[];
  /** Its key, as the name of a file. */
  name: string;
  packet: Packet;
  inputs: File[];
  /** The reason of a rejection, with the columns that it is about, if that can be told. */
  explain(result: { errorClass: string | null; reason: string | null }): string | null;
}

export interface BadRows {
  rows: number[];
  failure: Failure;
}

export interface Roster<File extends Input = Input> {
  table: Table;
  /** In the order of their first rows. */
  entries: (GoodRows<File> | BadRows)[];
  /** The columns that hold passwords. */
  secretColumns: number[];
  notices: string[];
}

const GROUPS_AT_ONCE = 32;
/** Of all its packets as JSON, which are in memory together. */
const MOST_CHARACTERS = 128_000_000;
/** The first cell of a last row that sums up the others. */
const TOTAL = /^\s*((grand )?totals?|sum):?\s*$/i;
/** Other requests get a turn after so many rows. */
const ROWS_A_TURN = 200;

/** Makes a packet of each key's rows, or says what is wrong with them. A mistake that all share is thrown. Nothing is written. */
export async function planRoster<File extends Input>(
  context: Context,
  request: RosterRequest<File>,
): Promise<Roster<File>> {
  const { pattern, sheet, most = Number.POSITIVE_INFINITY, signal } = request;
  const { table, locales } = await readSheet(context, request);
  const columns = new Columns(table.header, sheet.name);
  pattern.checkColumns(columns);
  const total = TOTAL.test(table.rows.at(-1)?.cells.find((cell) => !isBlank(cell)) ?? '')
    ? table.rows.pop()
    : undefined;
  if (table.rows.length === 0) throw new UsageError(`${sheet.name} has no rows below its header.`);

  const groups = await groupByKey(pattern, table, columns);
  if (groups.length > most)
    throw new JobError('limit_exceeded', `A roster may make ${most} packets at most. Divide it.`);
  const complete = completer(context, request);
  const nameFor = namer(groups.flatMap((group) => ('key' in group ? [group.key] : [])));
  async function entryFor(group: Keyed | BadRows, index: number): Promise<GoodRows<File> | BadRows> {
    if ('failure' in group) return group;
    if (index % GROUPS_AT_ONCE === 0) await setImmediate();
    const rows = numbersOf(group);
    try {
      const explain: GoodRows['explain'] = ({ errorClass, reason }) => {
        if (errorClass === 'key_conflict') return `${reason} If only an address was wrong, put it back, and resend.`;
        return reason && errorClass === 'validation_failed' ? withColumns(reason, group, pattern) : reason;
      };
      return { rows, name: nameFor(group.key), ...(await complete(group)), explain };
    } catch (error) {
      return { rows, failure: failureOf(error) };
    }
  }
  let characters = 0;
  function counted(entry: GoodRows<File> | BadRows) {
    characters += JSON.stringify('packet' in entry ? entry.packet : entry.failure).length;
    if (characters <= MOST_CHARACTERS) return entry;
    throw new JobError('limit_exceeded', "A roster's packets may have 128 million characters in all. Divide it.");
  }
  const options = { concurrency: GROUPS_AT_ONCE, signal };
  const made = await pMap(groups, (group, index) => entryFor(group, index).then(counted), options);
  const keys = groups.flatMap((group) =>
    'key' in group ? group.rows.map(({ number }) => [number, JSON.stringify(group.key)] as const) : [],
  );
  const incomplete = columns.isListed ? findIncomplete(made, table.rows, new Map(keys)) : undefined;
  const entries = made.map((entry) => {
    const failure = 'packet' in entry && incomplete?.get(entry.rows[0]);
    return failure ? { rows: entry.rows, failure } : entry;
  });
  const first = entries.find((entry) => 'packet' in entry);
  if (first) await checkSettings(context, request, first.packet);
  const notices = noticesOn(table, columns, sheet, locales);
  if (total) notices.push(`${sheet.name}: Row ${total.number} is a total, and makes no packet.`);
  return { table, entries, secretColumns: pattern.secretColumns(columns), notices };
}

function failureOf(error: unknown): Failure {
  if (!(error instanceof JobError) || isOutage(error)) throw error;
  return classify(error);
}

type Keyed = Group & { key: string[] };

async function groupByKey(pattern: Pattern, { rows, csv }: Table, columns: Columns): Promise<(Keyed | BadRows)[]> {
  const groups: (Keyed | BadRows)[] = [];
  const byKey = new Map<string, Keyed>();
  for (const [index, row] of rows.entries()) {
    if (index % ROWS_A_TURN === 0) await setImmediate();
    try {
      const key = pattern.keyFor({ columns, rows: [row] });
      const group = byKey.get(JSON.stringify(key)) ?? { columns, key, rows: [] };
      byKey.set(JSON.stringify(key), group);
      if (group.rows.push(row) === 1) groups.push(group);
    } catch (error) {
      groups.push({ rows: [row.number], failure: failureOf(error) });
    }
  }
  const wideRows = new Set(csv?.wideRows);
  function faultOf({ rows }: Group): string | undefined {
    if (rows.length > MOST) return `More than ${MOST} rows have this key. Check "key".`;
    const wide = rows.find(({ number }) => wideRows.has(number));
    return (
      wide && `Row ${wide.number} has more cells than the header. Put a cell that holds "${csv?.separator}" in quotes.`
    );
  }
  return groups.map((group) => {
    if ('failure' in group) return group;
    const fault = faultOf(group);
    return fault ? { rows: numbersOf(group), failure: classify(new BadRow(fault)) } : group;
  });
}

/** Keys that would give one name, even on a file system that ignores case, each get a few digits of their own. */
function namer(keys: string[][]): (key: string[]) => string {
  const plain = (key: string[]) =>
    [...key.join('-').replace(/[^\p{L}\p{M}\p{N}@+._-]+|^\.|\.$/gu, '_')].slice(0, 50).join('');
  const counts = new Map<string, number>();
  for (const name of keys.map((key) => plain(key).toLowerCase())) counts.set(name, (counts.get(name) ?? 0) + 1);
  return (key) => {
    const name = plain(key);
    const isWhole = name === key.join('-') && counts.get(name.toLowerCase()) === 1;
    return isWhole ? name : `${name}-${hash('sha256', JSON.stringify(key)).slice(0, 8)}`;
  };
}

/** A signer, a policy or a mail server that one packet lacks, all lack, unless the rows choose them. */
async function checkSettings(context: Context, { pattern, tenant, baseUrl }: RosterRequest<Input>, packet: Packet) {
  const choices = /^(retention|signature\.(signer|level)|expect\.|documents\.\*\.id|recipients\.\*\.(channel|attach))/;
  if (pattern.slotsIn([]).some(({ place }) => choices.test(place))) return;
  const recipients = packet.recipients?.filter(({ channel }) => channel === 'email');
  try {
    await context.hooks.choosePolicy(context, tenant, packet.retention);
    await packetKind.resolve(context, { ...packet, recipients }, { tenant, path: '', inputs: [], baseUrl });
  } catch (error) {
    throw new UsageError(`${pattern.where}: ${failureOf(error).reason}`, { cause: error });
  }
}

/** A rejection names a character by its code point, and a form field by its name in quotes. */
function withColumns(reason: string, group: Group, pattern: Pattern): string {
  const { columns, rows } = group;
  const code = /\bU\+([\dA-F]{4,6})\b/.exec(reason)?.[1];
  const character = code && String.fromCodePoint(Number.parseInt(code, 16));
  const field = /\bfield "(.+?)"/i.exec(reason)?.[1];
  const slots = pattern.slotsIn([]).filter(({ place, path }) => place.endsWith('fields.*') && path.at(-1) === field);
  const names =
    slots.length > 0 ? slots.flatMap(({ placeholders }) => placeholders.map(({ name }) => name)) : [field ?? ''];
  const found = character
    ? [...columns.used].filter((column) => rows.some(({ cells }) => cells[column]?.normalize().includes(character)))
    : names.flatMap((name) => orUndefined(() => columns.find(name)) ?? []);
  return found.length > 0 ? `${columns.place(numbersOf(group), found)}: ${reason}` : reason;
}
