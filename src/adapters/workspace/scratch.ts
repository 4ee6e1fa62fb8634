import { hash, randomBytes } from 'node:crypto';
import { mkdirSync, utimesSync } from 'node:fs';
import { basename, join } from 'node:path';
import { orUndefined } from '../../core/errors.ts';
import { statIfThere } from '../system/files.ts';
import { isProvablyDead, processSpace } from '../system/liveness.ts';
import { purge } from './workspace.ts';

/**
 * A private directory that belongs to a process, and to no job. It is its own record: its name says whose it is, and
 * its time is its lease.
 */
export interface Scratch {
  path: string;
  /** Gives the code of a failure. What stays is then abandoned, and reconciliation takes it up. */
  remove(): Promise<string | undefined>;
}

const RENEWALS_PER_LEASE = 5;

function ourSpace(): string | null {
  const space = processSpace();
  return space && hash('sha256', space).slice(0, 16);
}

export function makeScratch(root: string, mark: string, lease: number): Scratch {
  const path = join(root, `scratch-${mark}-${ourSpace()}-${process.pid}-${randomBytes(16).toString('hex')}`);
  mkdirSync(path, { mode: 0o700 });
  const renew = () => orUndefined(() => utimesSync(path, new Date(), new Date()));
  const timer = setInterval(renew, lease / RENEWALS_PER_LEASE).unref();
  return {
    path,
    remove() {
      clearInterval(timer);
      return purge({ directory: path, tempFile: null });
    },
  };
}

export function isAbandonedScratch(path: string, mark: string, lease: number): boolean {
  const [, itsMark, space, pid] = /^scratch-(\w+)-(\w+)-(\d+)-[0-9a-f]{32}$/.exec(basename(path)) ?? [];
  const renewed = itsMark === mark ? statIfThere(path)?.mtimeMs : undefined;
  if (renewed === undefined) return false;
  const isDead = isProvablyDead({ processSpace: space ?? null, pid: Number(pid) }, ourSpace());
  return isDead || Math.abs(Date.now() - renewed) > lease;
}
