import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { globSync, isDynamicPattern } from 'tinyglobby';
import { heldSecrets } from '../../adapters/secrets/sources.ts';
import { canonicalPath, isWithin, statIfThere, wayWithin } from '../../adapters/system/files.ts';
import { UsageError } from '../../core/errors.ts';
import { filesIn, headOf, uncoveredBeside } from './folders.ts';
import { isList, type ListOptions, type ListRow, readList } from './list.ts';
import { isContainer, isLitter, type Skipped, typeOf, whySkipped } from './types.ts';

/** A PDF, a container, a folder or a list; or one file with its own id and password. With `bytes`, `file` only names it. */
export type SealInput =
  string | { file: string; id?: string | undefined; password?: string | undefined; bytes?: Uint8Array | undefined };

/** A PDF or a container that the inputs name. */
export interface Source {
  /** As the user would write it. */
  file: string;
  /** Absolute. */
  path: string;
  /** The way to it from the folder or list that named it. */
  name: string;
  /** Those that cover it. */
  rows: ListRow[];
  /** The rows that name one of its members, by that member's path. */
  memberRows: Map<string, ListRow[]>;
  /** False if only such rows name it. */
  isWhole: boolean;
  bytes?: Uint8Array | undefined;
}

export interface Search extends ListOptions {
  /** These are canonical paths. */
  out?: string | undefined;
  /** Folders and files of our own, which are no inputs. */
  ours?: string[];
  /** Whether containers are taken. */
  unpack?: boolean | undefined;
  /** Whether a pattern may match nothing. */
  allowEmpty?: boolean | undefined;
  /** Told of each folder that is listed, even an empty one. */
  onFolder?(folder: string): void;
}

export interface Sources {
  sources: Source[];
  /** The rows that name only a sender. */
  senderRows: ListRow[];
  skipped: Skipped[];
}

const PDF = /\.pdf$/i;
const NO_ROW = { file: undefined, from: undefined, subjects: [], supersedes: undefined, columns: {} };

export async function findSources(inputs: readonly SealInput[], search: Search): Promise<Sources> {
  const finder = new Finder(search);
  const lists: string[] = [];
  const senderRows: ListRow[] = [];
  for (const input of inputs) {
    const stats = typeof input === 'string' ? statIfThere(input) : undefined;
    if (typeof input !== 'string') {
      const { file, id, password, bytes } = input;
      const row = {
        ...NO_ROW,
        id: id?.normalize('NFC'),
        secrets: password ? [heldSecrets([password])] : [],
        where: 'The call',
      };
      if (bytes) finder.addBytes(file, bytes, row);
      else finder.addFile(file, dirname(file), row);
    } else if (stats?.isDirectory()) finder.addFolder(input, input);
    else if (isList(input)) {
      lists.push(input);
      for (const row of await readList(input, search)) {
        if (row.file === undefined) senderRows.push(row);
        else finder.addRow(row.file, dirname(input), row);
      }
    } else if (stats || typeOf(input)) finder.addFile(input, dirname(input));
    else throw new UsageError(`There is no file or folder named ${input}.`);
  }
  return { senderRows, ...finder.finish(lists) };
}

class Finder {
  readonly #search: Search;
  readonly #ours: string[];
  /** These are by absolute path. A file that is named twice, say by a glob and by a row of its own, is one source. */
  readonly #sources = new Map<string, Source>();
  readonly #others = new Map<string, Omit<Skipped, 'reason'>>();
  readonly #covered = new Set<string>();

  constructor(search: Search) {
    this.#search = search;
    this.#ours = [search.out ?? [], search.ours ?? []].flat();
  }

  /** `file` only names the bytes, so others of that name are other documents. */
  addBytes(file: string, bytes: Uint8Array, row: ListRow): void {
    const path = resolve(file);
    const source = { file, path, name: basename(path), rows: [row], memberRows: new Map(), isWhole: true, bytes };
    this.#sources.set(`${path}\0${this.#sources.size}`, source);
  }

  addFile(file: string, base: string, row?: ListRow): void {
    const source = this.#sourceAt(file, base);
    source.isWhole = true;
    if (row) source.rows.push(row);
  }

  addFolder(folder: string, base: string, row?: ListRow): void {
    const { out } = this.#search;
    const canonical = canonicalPath(folder);
    if (out !== undefined && isWithin(out, canonical)) throw outIsInput(folder);
    this.#covered.add(resolve(folder));
    for (const file of filesIn(
      folder,
      this.#ours.filter((path) => path !== canonical),
      this.#search.onFolder,
    ))
      this.#addFound(file, base, row);
  }

  /** A name that exists is no glob, whatever brackets it has. One that matches nothing is reported as a missing file. */
  addRow(written: string, home: string, row: ListRow): void {
    const from = (name: string) => (isAbsolute(name) ? name : join(home, name));
    const baseFor = (folder: string) => (isWithin(resolve(home), resolve(folder)) ? home : folder);
    const name = written.includes('\\') && !statIfThere(from(written)) ? written.replaceAll('\\', '/') : written;
    const stats = statIfThere(from(name));
    const [, container = '', member = ''] =
      (!stats && this.#search.unpack && /^(.+?\.(?:zip|eml))\/(.+)$/i.exec(name)) || [];
    if (stats?.isDirectory()) this.addFolder(from(name), baseFor(from(name)), row);
    else if (member && statIfThere(from(container))?.isFile()) {
      const { memberRows } = this.#sourceAt(from(container), home);
      memberRows.set(member.normalize(), [...(memberRows.get(member.normalize()) ?? []), row]);
    } else if (stats || !isDynamicPattern(name)) {
      // A PDF that a row names is that row's, whoever sent it.
      this.addFile(from(name), home, isContainer(name) ? row : { ...row, from: undefined });
    } else {
      const parts = name.split('/');
      const fixed = parts.findIndex((part) => /[*?[{]/.test(part));
      const folder = from(parts.slice(0, fixed).join('/') || (isAbsolute(name) ? '/' : '.'));
      const files = this.#matching(parts.slice(fixed).join('/'), folder);
      for (const file of files) this.#addFound(file, baseFor(folder), row);
      const isEmpty = !files.some((file) => this.#sources.has(resolve(file)));
      if (isEmpty && !this.#search.allowEmpty) this.addFile(from(name), baseFor(folder), row);
    }
  }

  finish(lists: string[]): Omit<Sources, 'senderRows'> {
    const sources = [...this.#sources.values()];
    this.#refuseOutAsInput(sources);
    const named = new Set([...this.#sources.keys(), ...this.#ours, ...lists.map((list) => resolve(list))]);
    const skipped = [...this.#others]
      .filter(([path]) => !named.has(path))
      .map(([path, other]) => ({ ...other, reason: whySkipped(basename(path), headOf(path)) }));
    const covered = new Set([...named, ...this.#covered, ...this.#others.keys()]);
    const uncovered = lists.flatMap((list) => uncoveredBeside(list, covered, this.#ours));
    return { sources, skipped: [...skipped, ...new Map(uncovered.map((each) => [resolve(each.file), each])).values()] };
  }

  /** Names mirror the way from `base`. A file outside it keeps only its own name. */
  #sourceAt(file: string, base: string): Source {
    const path = resolve(file);
    const name = wayWithin(base, path) ?? basename(path);
    const source = this.#sources.get(path) ?? { file, path, name, rows: [], memberRows: new Map(), isWhole: false };
    this.#sources.set(path, source);
    return source;
  }

  /** A folder that cannot be listed is taken, so that it fails and is not passed over. */
  #addFound(file: string, base: string, row: ListRow | undefined): void {
    const isTaken = PDF.test(file) || (this.#search.unpack && isContainer(file)) || statIfThere(file)?.isDirectory();
    if (isTaken) this.addFile(file, base, row);
    else this.#others.set(resolve(file), { file, ...(row && !row.from && { id: row.id, columns: row.columns }) });
  }

  #matching(pattern: string, folder: string): string[] {
    const inAnyCase = (extension: string) =>
      extension.replace(/\w/g, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`);
    return globSync(pattern.replace(/\.(pdf|zip|eml)$/i, inAnyCase).replace(/[()]/g, '\\$&'), {
      cwd: folder,
      expandDirectories: false,
    })
      .filter((match) => !isLitter(basename(match)))
      .sort()
      .map((match) => join(folder, match))
      .filter((file) => this.#search.out === undefined || !isWithin(this.#search.out, canonicalPath(file)))
      .filter(
        (file) =>
          !this.#ours.some((path) => !isWithin(path, canonicalPath(folder)) && isWithin(path, canonicalPath(file))),
      );
  }

  #refuseOutAsInput(sources: Source[]): void {
    const { out } = this.#search;
    if (out === undefined) return;
    const spellings = ({ path }: Source) => [canonicalPath(path), join(canonicalPath(dirname(path)), basename(path))];
    const inside = sources.find((source) => !source.bytes && spellings(source).some((place) => isWithin(out, place)));
    if (inside) throw outIsInput(inside.file);
  }
}

export function outIsInput(input: string): UsageError {
  return new UsageError(`${input} is in --out, which is never read as input. Name another folder for --out.`);
}
