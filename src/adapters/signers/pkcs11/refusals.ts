import { hash } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Where refused PINs are remembered beyond this process. */
export interface RefusalFolder {
  path: string;
  /** Must be keyed: a wrong PIN is short, and often close to the right one. */
  digest(parts: string[]): string;
}

/** The token and PIN of each refusal in this process, whichever signer met it, and even if the disk is full. */
const refusedHere = new Set<string>();

/**
 * The record that a token has refused a PIN. A few wrong tries lock a token, so neither a retry nor a restart by a
 * supervisor offers the same one again.
 */
export function readRefusal(token: string[], pin: string, folder: RefusalFolder | undefined) {
  const id = hash('sha256', JSON.stringify([...token, pin]));
  const file = folder && join(folder.path, folder.digest([...token, pin]));
  return {
    file,
    isKnown: refusedHere.has(id) || (file !== undefined && existsSync(file)),
    record(): void {
      refusedHere.add(id);
      if (!folder || !file) return;
      mkdirSync(folder.path, { recursive: true, mode: 0o700 });
      writeFileSync(file, '', { flush: true });
    },
  };
}
