import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { globSync, isDynamicPattern } from 'tinyglobby';
import { heldSecrets, type SecretSource } from '../../adapters/secrets/sources.ts';
import { canonicalPath, filesUnder, isWithin, statIfThere, wayWithin } from '../../adapters/system/files.ts';
import { UsageError } from '../../core/errors.ts';
import { type ListRow, readList } from './list.ts';

/** A PDF, a folder or a CSV list; or one PDF with its own id and password. */
export type SealInput = string | { file: string; id?: string | undefined; password?: string | undefined };

export interface Document {
  /** As the user would write it. */
  file: string;
  /** Absolute. */
  path: string;
  /** Its name in `--out` and `--evidence`: relative, and without `.pdf`. */
  name: string;
  id: string | undefined;
  secrets: SecretSource[];
}

interface Folders {
  out?: string | undefined;
  workRoot?: string;
  notice?(text: string): void;
  /** Whether anything is written under the documents' names. */
  named: boolean;
}

const PDF = /\.pdf$/i;
const CASE_BLIND = process.platform === 'darwin';

export function findDocuments(inputs: readonly SealInput[], folders: Folders): Document[] {
  const found = inputs.flatMap((input) => {
    if (typeof input !== 'string') {
      const secrets = input.password ? [heldSecrets([input.password])] : [];
      return [{ ...documentAt(input.file, dirname(input.file)), id: input.id?.normalize('NFC'), secrets }];
    }
    const stats = statIfThere(input);
    if (stats?.isDirectory()) return inFolder(input, input, folders);
    if (/\.csv$/i.test(input)) return readList(input, folders.notice).flatMap((row) => inRow(input, row, folders));
    if (!stats && !PDF.test(input)) throw new UsageError(`There is no file or folder named ${input}.`);
    return [documentAt(input, dirname(input))];
  });
  const documents = mergeRepeats(found);
  if (documents.length === 0) throw new UsageError('No PDF was found in what you named.');
  refuseOutAsInput(documents, folders);
  if (folders.named) refuseCollisions(documents);
  return documents;
}

/** Names mirror the way from `base`. A file outside it keeps only its own name. */
function documentAt(file: string, base: string): Document {
  const path = resolve(file);
  const name = wayWithin(base, path) ?? basename(path);
  return { file, path, name: name.replace(PDF, ''), id: undefined, secrets: [] };
}

const ourFolders = ({ out, workRoot }: Folders) => [out, workRoot].filter((folder) => folder !== undefined);

function inFolder(folder: string, base: string, folders: Folders): Document[] {
  const { out } = folders;
  if (out !== undefined && isWithin(out, canonicalPath(folder))) throw outIsInput(folder);
  return [...filesUnder(folder, PDF, new Set(ourFolders(folders)))].map((file) => documentAt(file, base));
}

function inRow(list: string, row: ListRow, folders: Folders): Document[] {
  const documents = matching(row.file, dirname(list), folders);
  if (row.id !== undefined && documents.length > 1) {
    throw new UsageError(
      `${list}: line ${row.line} gives one id to ${documents.length} files. An id names one document.`,
    );
  }
  const secrets = row.passwords.length > 0 ? [heldSecrets(row.passwords)] : [];
  return documents.map((document) => ({ ...document, id: row.id, secrets }));
}

/** A name that exists is no glob, whatever brackets it has. One that matches nothing is reported as a missing file. */
function matching(written: string, home: string, folders: Folders): Document[] {
  const from = (name: string) => (isAbsolute(name) ? name : join(home, name));
  const baseFor = (folder: string) => (isWithin(resolve(home), resolve(folder)) ? home : folder);
  const name = written.includes('\\') && !statIfThere(from(written)) ? written.replaceAll('\\', '/') : written;
  const stats = statIfThere(from(name));
  if (stats?.isDirectory()) return inFolder(from(name), baseFor(from(name)), folders);
  if (stats || !isDynamicPattern(name)) return [documentAt(from(name), home)];

  const parts = name.split('/');
  const fixed = parts.findIndex((part) => /[*?[{]/.test(part));
  const folder = from(parts.slice(0, fixed).join('/') || (isAbsolute(name) ? '/' : '.'));
  const pattern = parts.slice(fixed).join('/').replace(PDF, '.[pP][dD][fF]').replace(/[()]/g, '\\$&');
  const files = globSync(pattern, { cwd: folder, expandDirectories: false })
    .filter((match) => PDF.test(match))
    .sort()
    .map((match) => join(folder, match))
    .filter((file) => !ourFolders(folders).some((ours) => isWithin(ours, canonicalPath(file))));
  return (files.length > 0 ? files : [from(name)]).map((file) => documentAt(file, baseFor(folder)));
}

/** A file that is named twice, say by a glob and by a row of its own, is one document with both rows' passwords. */
function mergeRepeats(found: Document[]): Document[] {
  const byPath = new Map<string, Document>();
  for (const document of found) {
    const first = byPath.get(document.path);
    if (first?.id !== undefined && document.id !== undefined && first.id !== document.id) {
      throw new UsageError(`${document.file} is listed under two ids. Keep one.`);
    }
    const merged = first && { ...first, id: first.id ?? document.id, secrets: [...first.secrets, ...document.secrets] };
    byPath.set(document.path, merged ?? document);
  }
  return [...byPath.values()];
}

function refuseOutAsInput(documents: Document[], { out }: Folders): void {
  if (out === undefined) return;
  const spellings = ({ path }: Document) => [canonicalPath(path), join(canonicalPath(dirname(path)), basename(path))];
  const inside = documents.find((document) => spellings(document).some((place) => isWithin(out, place)));
  if (inside) throw outIsInput(inside.file);
}

export function outIsInput(input: string): UsageError {
  return new UsageError(`${input} is in --out, which is never read as input. Name another folder for --out.`);
}

function refuseCollisions(documents: Document[]): void {
  const byName = new Map<string, Document>();
  for (const document of documents) {
    const name = CASE_BLIND ? document.name.normalize('NFC').toLowerCase() : document.name;
    const other = byName.get(name);
    if (other) {
      throw new UsageError(
        `The output names of ${other.file} and ${document.file} would collide. Rename one, or name a folder above both.`,
      );
    }
    byName.set(name, document);
  }
}
