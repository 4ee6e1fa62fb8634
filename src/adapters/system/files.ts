import { readdirSync, readFileSync, realpathSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { codeOf, orUndefined, UsageError } from '../../core/errors.ts';
import { parseJson } from '../../core/json.ts';
import { decodeText } from '../../core/text.ts';

/** Reads a file that a setting or an option names. `what` names it in the error. */
export function readNamedFile(path: string, what: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new UsageError(`Cannot read ${what} ${path} (${codeOf(error)}). Check its name and permissions.`, {
      cause: error,
    });
  }
}

export function readText(path: string, what: string): string {
  const advice = 'Save it as UTF-8 (in Excel, "CSV UTF-8").';
  return decodeText(
    readNamedFile(path, what),
    (line) => new UsageError(`Line ${line} of ${what} ${path} is not UTF-8 text. ${advice}`),
  );
}

export const statIfThere = (path: string): Stats | undefined => orUndefined(() => statSync(path));

/** The absolute path without symbolic links, as far as it exists. */
export function canonicalPath(path: string): string {
  const absolute = resolve(path);
  try {
    return realpathSync.native(absolute);
  } catch {
    return dirname(absolute) === absolute ? absolute : join(canonicalPath(dirname(absolute)), basename(absolute));
  }
}

/** The way from `folder` to `path`, if that is the folder or lies under it. */
export function wayWithin(folder: string, path: string): string | undefined {
  const way = relative(folder, path);
  return way === '..' || way.startsWith(`..${sep}`) || isAbsolute(way) ? undefined : way;
}

export const isWithin = (folder: string, path: string): boolean => wayWithin(folder, path) !== undefined;

/**
 * The files under `folder` whose names match, in order, and any folder that cannot be listed, so that it
 * is reported and not passed over. `skipped` holds canonical paths of folders, and grows as they are seen.
 */
export function* filesUnder(folder: string, pattern: RegExp, skipped = new Set<string>()): Generator<string> {
  const canonical = canonicalPath(folder);
  if (skipped.has(canonical)) return;
  skipped.add(canonical);
  const entries = orUndefined(() => readdirSync(folder, { withFileTypes: true }))?.sort((a, b) =>
    a.name < b.name ? -1 : 1,
  );
  if (!entries) yield folder;
  for (const entry of entries ?? []) {
    const path = join(folder, entry.name);
    const isFolder = entry.isSymbolicLink() ? statIfThere(path)?.isDirectory() : entry.isDirectory();
    if (isFolder) yield* filesUnder(path, pattern, skipped);
    // macOS keeps a file's attributes in a twin named ._NAME.
    else if (pattern.test(entry.name) && !entry.name.startsWith('._')) yield path;
  }
}

export const LARGEST_JSON = 4 * 2 ** 20;

/** `what` names the file in an error, as in "the packet". */
export function readJson(path: string, what: string): unknown {
  if ((statIfThere(path)?.size ?? 0) > LARGEST_JSON) {
    throw new UsageError(`${path} is larger than 4 MiB, so it cannot be ${what}.`);
  }
  return parseJson(readText(path, what), `${what} ${path}`);
}
