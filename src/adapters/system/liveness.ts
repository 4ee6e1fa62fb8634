import { readFileSync, readlinkSync } from 'node:fs';
import { codeOf } from '../../core/errors.ts';

/** Names the processes whose ids mean the same as ours: one boot of one kernel, one namespace. Null if unknown. */
export function processSpace(): string | null {
  try {
    return `${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()} ${readlinkSync('/proc/self/ns/pid')}`;
  } catch {
    return null;
  }
}

/** Proof that a process has ended, which spares waiting for its leases to run out. */
export function isProvablyDead(other: { processSpace: string | null; pid: number }, ourSpace: string | null): boolean {
  if (ourSpace === null || other.processSpace !== ourSpace) return false;
  try {
    process.kill(other.pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}
