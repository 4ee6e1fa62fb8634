import { randomBytes, randomUUID } from 'node:crypto';
import {
  closeSync,
  existsSync,
  fsyncSync,
  linkSync,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { codeOf, UsageError } from '../lifecycle/errors.ts';
import { readText } from '../system/files.ts';
import { lock, unlock } from './box.ts';

/** The key that wraps the installation's keys. */
export interface Master {
  wrap(key: Buffer, purpose: string): Promise<string>;
  unwrap(wrapped: string, purpose: string): Promise<Buffer>;
  /** Makes a new key the one that wraps. The old one still unwraps until `rewrap` has ended. */
  rotate(rewrap: () => Promise<void>): Promise<void>;
}

export const isTransitBox = (wrapped: string): boolean => wrapped.startsWith('vault:');

const newKey = () => randomBytes(32);

/** A file of 64 hexadecimal digits. During a rotation it has two lines, the new key first. It is read at each use. */
export function fileMaster(path: string, create: boolean): Master {
  if (create && !existsSync(path)) write(path, [newKey()], linkSync);
  const keys = (): [Buffer, ...Buffer[]] => {
    if (!existsSync(path))
      throw new UsageError(
        `masterKeyFile: there is no ${path}. Every process of an installation needs its master key: copy it there.`,
      );
    const lines = readText(path, 'the master key (masterKeyFile)').trim().split(/\s+/);
    if (lines.every((line) => /^[0-9a-f]{64}$/i.test(line)))
      return lines.map((line) => Buffer.from(line, 'hex')) as [Buffer];
    throw new UsageError(`masterKeyFile: ${path} must hold 64 hexadecimal digits, as from "openssl rand -hex 32".`);
  };
  return {
    wrap: async (key, purpose) => lock(keys()[0], key, purpose),
    async unwrap(wrapped, purpose) {
      if (isTransitBox(wrapped))
        throw new UsageError('The master key of this installation is in Vault. Set masterKeyTransit.');
      for (const key of keys()) {
        try {
          return unlock(key, wrapped, purpose);
        } catch {
          // It may be under the next.
        }
      }
      throw new UsageError(
        `masterKeyFile: ${path} is not the master key of this installation. Every process needs the same one: restore it.`,
      );
    },
    async rotate(rewrap) {
      if (keys().length === 1) write(realpathSync(path), [newKey(), ...keys()], renameSync);
      await rewrap();
      write(realpathSync(path), keys().slice(0, 1), renameSync);
    },
  };
}

/** The file appears whole or not at all. Placed by a link, of two processes that race, one wins. */
function write(path: string, keys: Buffer[], place: (draft: string, path: string) => void): void {
  const draft = `${path}.${randomUUID()}`;
  try {
    writeFileSync(draft, keys.map((key) => `${key.toString('hex')}\n`).join(''), {
      flag: 'wx',
      mode: 0o600,
      flush: true,
    });
    place(draft, path);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw new UsageError(`masterKeyFile: cannot write ${path} (${codeOf(error)}).`);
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
