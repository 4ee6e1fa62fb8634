import { closeSync, constants, type Dirent, openSync, readdirSync, readSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { canonicalPath, filesUnder, statIfThere } from '../../adapters/system/files.ts';
import { orUndefined } from '../../core/errors.ts';
import { HEAD_BYTES, isLitter, NO_PDF, type Skipped, typeOf, whySkipped } from './types.ts';

/** What Chancery writes beside its inputs. */
const OURS = /\.evidence\.json$|^\.chancery-.*\.tmp$/i;

/** Every file under a folder but litter, and any folder that cannot be listed. `ours` are canonical paths to stay out of. */
export function filesIn(folder: string, ours: string[], onFolder?: (folder: string) => void): string[] {
  const seen = new Set(ours);
  const files = [...filesUnder(folder, /^/, seen)];
  for (const path of seen) if (!ours.includes(path)) onFolder?.(path);
  // Each file's path starts with the folder's as `join` spells that, without a leading "./".
  const start = join(folder, '_').length - 1;
  return files.filter(
    (file) =>
      !file
        .slice(start)
        .split('/')
        .some((name) => isLitter(name) || OURS.test(name)),
  );
}

export function headOf(path: string): Buffer | undefined {
  const fd = orUndefined(() => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK));
  if (fd === undefined) return undefined;
  const head = Buffer.alloc(HEAD_BYTES);
  const length = orUndefined(() => readSync(fd, head, 0, HEAD_BYTES, 0));
  closeSync(fd);
  return head.subarray(0, length ?? 0);
}

/**
 * What lies beside a list, and that nothing names: whole folders, or else the files in them. `covered` has the absolute
 * paths of what is named. Right beside the list, only what may be or hold a PDF is worth a word.
 */
export function uncoveredBeside(list: string, covered: Set<string>, ours: string[]): Skipped[] {
  const entered = new Set<string>();
  for (const path of covered) {
    for (let folder = dirname(path); !entered.has(folder); folder = dirname(folder)) entered.add(folder);
  }
  const entriesOf = (folder: string): Dirent[] =>
    (orUndefined(() => readdirSync(folder, { withFileTypes: true })) ?? [])
      .filter(({ name }) => !isLitter(name) && !OURS.test(name))
      .sort((a, b) => (a.name < b.name ? -1 : 1));

  function within(folder: string, isTop: boolean): Skipped[] {
    return entriesOf(folder).flatMap((entry): Skipped[] => {
      const file = join(folder, entry.name);
      if (covered.has(resolve(file))) return [];
      if (!(entry.isSymbolicLink() ? statIfThere(file)?.isDirectory() : entry.isDirectory())) {
        const uncovered = `No row of ${list} covers it.`;
        if (typeOf(file)) return [{ file, reason: uncovered }];
        const why = whySkipped(entry.name, headOf(file));
        if (why === NO_PDF) return isTop ? [] : [{ file, reason: uncovered }];
        return [{ file, reason: `${uncovered} ${why}` }];
      }
      if (entered.has(resolve(file))) return within(file, false);
      if (entry.name.startsWith('.') || ours.includes(canonicalPath(file)) || holdsNoInput(file)) return [];
      return [{ file: `${file}/`, reason: `No row of ${list} covers this folder.` }];
    });
  }
  function holdsNoInput(folder: string): boolean {
    for (const _ of filesUnder(folder, /^(?!\.DS_Store$|.*\.evidence\.json$)/is, new Set(ours))) return false;
    return true;
  }
  return covered.has(resolve(dirname(list))) ? [] : within(dirname(list), true);
}
