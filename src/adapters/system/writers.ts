import { constants, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { orUndefined } from '../../core/errors.ts';

const WRITING = constants.O_WRONLY | constants.O_RDWR;

/**
 * Those of `paths`, which are canonical, that a process has open for writing. Only Linux tells, and only of this
 * user's processes on this host, or of everybody's to root.
 */
export function findOpenForWriting(paths: Set<string>): Set<string> {
  const namesIn = (folder: string) => orUndefined(() => readdirSync(folder)) ?? [];
  const found = new Set<string>();
  for (const pid of namesIn('/proc').filter((name) => /^\d+$/.test(name))) {
    for (const fd of namesIn(`/proc/${pid}/fd`)) {
      const path = orUndefined(() => readlinkSync(`/proc/${pid}/fd/${fd}`));
      if (path === undefined || !paths.has(path)) continue;
      const info = orUndefined(() => readFileSync(`/proc/${pid}/fdinfo/${fd}`, 'latin1')) ?? '';
      if (Number.parseInt(/^flags:\s*(\d+)/m.exec(info)?.[1] ?? '0', 8) & WRITING) found.add(path);
    }
  }
  return found;
}
