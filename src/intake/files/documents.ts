import { hash } from 'node:crypto';
import { statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import pMap from 'p-map';
import { withPasswords } from '../../adapters/secrets/borrow.ts';
import type { SecretSource } from '../../adapters/secrets/sources.ts';
import { isWithin } from '../../adapters/system/files.ts';
import { stampOf } from '../../adapters/threads/input.ts';
import type { Pool } from '../../adapters/threads/pool.ts';
import { asBuffer } from '../../core/bytes.ts';
import { classify, type Failure, invalid, isOutage, orUndefined } from '../../core/errors.ts';
import { bytesInMemory, bytesOfFile } from '../containers/bytes.ts';
import type { Passwords } from '../containers/container.ts';
import { type Found, listMembers } from '../containers/members.ts';
import type { Member, Unpacker } from '../containers/unpacker.ts';
import { fromsCovering, type ListRow } from './list.ts';
import type { Source, Sources } from './sources.ts';
import { isContainer, type Skipped } from './types.ts';

export { findSources, outIsInput, type SealInput } from './sources.ts';

export interface Document extends Pick<ListRow, 'id' | 'secrets' | 'subjects' | 'supersedes' | 'columns'> {
  /** As the user would write it. A member's is its container's, followed by its path in that. */
  file: string;
  /** The same, absolute. */
  path: string;
  /** Its name in `--out` and `--evidence`: relative, and without `.pdf`. */
  name: string;
  /** If it is only in memory. */
  bytes?: Uint8Array | undefined;
  /** If it is in a container. */
  member?: Member;
  /** The digests of the containers around it, from the outermost. */
  containers?: string[];
  /** Of the outermost mail around it. */
  sender?: string | undefined;
  /** Why it cannot be sealed, if that is known already. */
  failure?: Failure | undefined;
}

/** How containers are opened. */
export interface Unpacking {
  unpacker: Unpacker;
  pool: Pool;
  maxFileSize: number;
  /** The passwords for every file. One that is typed at a prompt joins them. */
  secrets(): SecretSource[];
  signal: AbortSignal;
}

const CONTAINERS_AT_ONCE = 4;
const CASE_BLIND = process.platform === 'darwin';

/**
 * The documents that sources are, or hold. Without `unpacking`, each source is taken for a PDF. `only` chooses among the
 * sources, and changes no document's name.
 */
export async function documentsIn(
  { sources: all, senderRows: listedSenders }: Omit<Sources, 'skipped'>,
  unpacking?: Unpacking,
  only?: (path: string) => boolean,
) {
  const senderRows = bySender(listedSenders);
  const sources = withDistinctNames(all).filter(({ path }) => only?.(path) ?? true);
  const packed = sources.filter(({ file }) => unpacking && isContainer(file));
  const listed = await pMap(packed, (source) => unpack(source, senderRows, unpacking as Unpacking), {
    concurrency: CONTAINERS_AT_ONCE,
  });
  const members = new Map(packed.map((source, index) => [source, listed[index]]));
  const skipped: Skipped[] = [];
  const described: { document: Document; rows: ListRow[] }[] = [];
  for (const source of sources) {
    for (const found of members.get(source) ?? [undefined]) {
      const place = (start: string) => (found?.path ? `${start}/${found.path}` : start);
      const rows = rowsFor(source, senderRows, found?.senders ?? [], found?.path);
      if (found && 'skipped' in found) {
        const { id, columns } = factsOf(rows);
        skipped.push({ file: place(source.file), reason: found.skipped, id, columns, sender: found.senders[0] });
        continue;
      }
      const names = {
        file: place(source.file),
        path: place(source.path),
        name: place(source.name).replace(/\.pdf$/i, ''),
      };
      const { senders, path: _, ...packing } = found ?? { senders: [], path: '', bytes: source.bytes };
      const document: Document = { ...names, ...packing, ...factsOf(rows), sender: senders[0] };
      described.push({ document, rows: rows.describing });
    }
  }
  checkIds(described);
  return { documents: described.map(({ document }) => document), skipped };
}

export const passwordsOf =
  (secrets: SecretSource[], file: string, signal: AbortSignal, id?: string): Passwords =>
  (use) =>
    withPasswords(secrets, { file, id, signal }, use);

async function unpack(source: Source, senderRows: SenderRows, unpacking: Unpacking): Promise<Found[]> {
  const { path, file: name, bytes } = source;
  const { unpacker, pool, maxFileSize, secrets, signal } = unpacking;
  const stamp = orUndefined(() => stampOf(statSync(path))) ?? '';
  const whole = bytes
    ? { sha256: hash('sha256', bytes), size: bytes.length }
    : await pool.run('fingerprint', { path, maxSize: maxFileSize }, { bytes: 2 ** 24, signal }).catch((error) => {
        if (isOutage(error) || signal.aborted) throw error;
        return classify(error);
      });
  if ('reason' in whole) return [{ path: '', senders: [], containers: [], failure: whole }];
  const open = () => (bytes ? bytesInMemory(asBuffer(bytes)) : bytesOfFile(path, stamp));
  const ofMembers = [...source.memberRows.values()].flat().flatMap((row) => row.secrets);
  const passwordsFor = (senders: string[]) =>
    passwordsOf([...rowsFor(source, senderRows, senders).secrets, ...ofMembers, ...secrets()], path, signal);
  return heldAgainstRows(
    source,
    await listMembers({ name, open, file: bytes ? undefined : { path, stamp } }, whole, {
      unpacker,
      passwordsFor,
      maxFileSize,
    }),
  );
}

/** A member that a row names must be there, and one that nothing names is passed over. */
function heldAgainstRows({ memberRows, isWhole }: Source, found: Found[]): Found[] {
  const paths = new Set(found.map(({ path }) => path));
  const failure = { errorClass: 'unreadable', reason: 'Its container has no such PDF. Check its name.' } as const;
  const absent = [...memberRows.keys()].filter((path) => !paths.has(path) && !paths.has(''));
  return [
    ...found.map((each) => {
      const { path, senders, containers } = each;
      return isWhole || memberRows.has(path) || !('member' in each)
        ? each
        : { path, senders, containers, skipped: 'No row covers it.' };
    }),
    ...absent.map((path) => ({ path, senders: [], containers: [], failure })),
  ];
}

type SenderRows = Map<string | undefined, ListRow[]>;

function bySender(rows: ListRow[]): SenderRows {
  const groups: SenderRows = new Map();
  for (const row of rows) {
    if (!groups.has(row.from)) groups.set(row.from, []);
    groups.get(row.from)?.push(row);
  }
  return groups;
}

/**
 * A row with `from` is for that sender's mails. A mail within a mail gets the passwords of each sender, but belongs to the
 * outermost that has a row. A file that came in no mail gets the passwords of all its rows, but is described by a
 * sender's row only if it has no other.
 */
function rowsFor({ rows, memberRows }: Source, senderRows: SenderRows, senders: string[], member = '') {
  const named = memberRows.get(member) ?? [];
  const secretsOf = (chosen: ListRow[]) => [...named, ...chosen].flatMap((row) => row.secrets);
  if (senders.length === 0) {
    const describing = rows.length === 1 ? rows : rows.filter(({ from }) => !from);
    return { describing: [...named, ...describing], secrets: secretsOf(rows) };
  }
  const rowsFrom = (from: string) => [...rows.filter((row) => row.from === from), ...(senderRows.get(from) ?? [])];
  const ofSenders = senders.map((sender) => fromsCovering(sender).flatMap(rowsFrom));
  const own = ofSenders.find(({ length }) => length > 0) ?? [];
  const general = rows.filter(({ from }) => from === undefined);
  return { describing: [...named, ...own, ...general], secrets: secretsOf([...ofSenders.flat(), ...general]) };
}

/** Where rows differ, a member's own comes first, then a sender's, and then an earlier one. */
function factsOf({ describing: rows, secrets }: ReturnType<typeof rowsFor>) {
  const id = rows.find((row) => row.id !== undefined)?.id;
  const cells = rows.toReversed().flatMap((row) => Object.entries(row.columns));
  const columns = Object.fromEntries([...cells, ...cells.filter(([, cell]) => cell !== '')]);
  const supersedes = rows.find((row) => row.supersedes)?.supersedes;
  return { id, secrets, subjects: rows.flatMap((row) => row.subjects), supersedes, columns };
}

/** A file too many from one supplier stops no other supplier's files. */
function checkIds(described: { document: Document; rows: ListRow[] }[]): void {
  function refuse(documents: Document[], reason: string): void {
    for (const document of documents) document.failure ??= classify(invalid(reason));
  }
  const byRow = new Map<ListRow, Document[]>();
  for (const { document, rows } of described) {
    if (rows.some(({ id }) => id !== undefined && id !== document.id))
      refuse([document], `${document.file} is listed under two ids. Keep one.`);
    for (const row of rows.filter(({ id, supersedes }) => id ?? supersedes)) {
      if (!byRow.has(row)) byRow.set(row, []);
      byRow.get(row)?.push(document);
    }
  }
  for (const [{ where, id }, documents] of byRow) {
    if (documents.length === 1) continue;
    const reason = `${where} gives one ${id ? 'id' : '"supersedes"'} to ${documents.length} files. It is for one document.`;
    refuse(documents, reason);
  }
}

/** Files of one name take the folders that tell them apart, or else a few digits of their own. */
function withDistinctNames(given: Source[]): Source[] {
  const sources = given.map((source) => ({ ...source }));
  function clashes(): Source[][] {
    const byName = new Map<string, Source[]>();
    for (const source of sources) {
      const stem = source.name.replace(/\.pdf$/i, '');
      const name = CASE_BLIND ? stem.normalize('NFC').toLowerCase() : stem;
      if (!byName.has(name)) byName.set(name, []);
      byName.get(name)?.push(source);
    }
    return [...byName.values()].filter(({ length }) => length > 1);
  }
  const first = clashes();
  for (const group of first) {
    let common = dirname(group[0]?.path ?? '');
    for (const { path } of group) while (!isWithin(common, path)) common = join(common, '..');
    for (const source of group) source.name = relative(common, source.path);
  }
  for (const source of first.length > 0 ? clashes().flat() : []) {
    const { path, bytes, rows } = source;
    const identity = bytes ? `${hash('sha256', bytes)} ${rows[0]?.id ?? ''}` : path;
    source.name = source.name.replace(/(\.\w+)?$/, `-${hash('sha256', identity).slice(0, 8)}$1`);
  }
  return sources;
}
