import { randomBytes, randomUUID } from 'node:crypto';
import { closeSync, existsSync, fsyncSync, linkSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { codeOf, UsageError } from '../lifecycle/errors.ts';
import { readText } from '../system/files.ts';

/** Reads the master key: 32 bytes as hexadecimal text. With `create`, a missing one is made. */
export function loadMasterKey(path: string, create: boolean): Buffer {
  if (create && !existsSync(path)) createOnce(path, `${randomBytes(32).toString('hex')}\n`);
  const text = readText(path, 'the master key (masterKeyFile)').trim();
  if (!/^[0-9a-f]{64}$/i.test(text)) {
    throw new UsageError(`masterKeyFile: ${path} must hold 64 hexadecimal digits, as from "openssl rand -hex 32".`);
  }
  return Buffer.from(text, 'hex');
}

/** The file appears whole or not at all, and of two processes that race, one wins. */
function createOnce(path: string, content: string): void {
  const draft = `${path}.${randomUUID()}`;
  try {
    writeFileSync(draft, content, { flag: 'wx', mode: 0o600, flush: true });
    linkSync(draft, path);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  } finally {
    rmSync(draft, { force: true });
  }
  const folder = openSync(dirname(path), 'r');
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}
