import { hash, randomBytes, randomUUID } from 'node:crypto';
import {
  chmodSync,
  chownSync,
  closeSync,
  existsSync,
  fsyncSync,
  linkSync,
  openSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { decrypt, encrypt } from '../../core/encryption.ts';
import { codeOf, orUndefined, UsageError } from '../../core/errors.ts';
import { readText } from '../system/files.ts';

/** One of the installation's keys, as the database has it. */
interface Wrapped {
  wrapped: string;
  purpose: string;
}

/** The key that wraps the installation's keys. `renew` and `drop` are called under the database's write lock. */
export interface Master {
  wrap(key: Buffer, purpose: string): Promise<string>;
  unwrap(wrapped: string, purpose: string): Promise<Buffer>;
  /** Makes a new key the one that wraps, unless `stored` show that a rotation has begun. Earlier ones still unwrap. */
  renew(stored: Wrapped[]): Promise<void>;
  /** The digests of the earlier keys that are ours to drop. None until all of `stored` are under the newest. */
  earlier(stored: Wrapped[]): string[];
  drop(digests: string[]): void;
}

export const isTransitBox = (wrapped: string): boolean => wrapped.startsWith('vault:');

const TEMP_SUFFIX = /\.[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

const digestOf = (key: Buffer) => hash('sha256', key);

const tryUnwrap = (key: Buffer, { wrapped, purpose }: Wrapped) => orUndefined(() => decrypt(key, wrapped, purpose));

/** A file with a key a line, in 64 hexadecimal digits, the newest first. It is read at each use. */
export function fileMaster(path: string, create: boolean): Master {
  if (create && !existsSync(path)) write(path, [randomBytes(32)], linkSync);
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
  const areUnder = (key: Buffer, stored: Wrapped[]) => stored.every((box) => tryUnwrap(key, box));
  return {
    wrap: async (key, purpose) => encrypt(keys()[0], key, purpose),
    async unwrap(wrapped, purpose) {
      if (isTransitBox(wrapped))
        throw new UsageError('The master key of this installation is in Vault. Set masterKeyTransit.');
      for (const key of keys()) {
        const plain = tryUnwrap(key, { wrapped, purpose });
        if (plain) return plain;
      }
      throw new WrongMasterKey(
        `masterKeyFile: ${path} is not the master key of this installation. Every process needs the same one: restore it.`,
      );
    },
    async renew(stored) {
      const all = keys();
      if (areUnder(all[0], stored)) write(realpathSync(path), [randomBytes(32), ...all], replace);
    },
    earlier(stored) {
      const [newest, ...rest] = keys();
      return areUnder(newest, stored) ? rest.map(digestOf) : [];
    },
    drop(digests) {
      const [newest, ...rest] = keys();
      write(realpathSync(path), [newest, ...rest.filter((key) => !digests.includes(digestOf(key)))], replace);
    },
  };
}

/** Keeps the file's owner and group, so that a command run as root does not lock the service out. */
function replace(tempFile: string, path: string): void {
  const { uid, gid, mode } = statSync(path);
  try {
    chownSync(tempFile, uid, gid);
    chmodSync(tempFile, mode & 0o640);
  } catch {
    // Whoever may not give it away keeps it private.
  }
  // The temporary files of killed processes hold keys too.
  for (const name of readdirSync(dirname(path))) {
    const other = join(dirname(path), name);
    if (other !== tempFile && name.replace(TEMP_SUFFIX, '/') === `${basename(path)}/`) rmSync(other, { force: true });
  }
  renameSync(tempFile, path);
}

/** The file appears whole or not at all. Placed by a link, of two processes that race, one wins. */
function write(path: string, keys: Buffer[], place: (tempFile: string, path: string) => void): void {
  const tempFile = `${path}.${randomUUID()}`;
  try {
    writeFileSync(tempFile, keys.map((key) => `${key.toString('hex')}\n`).join(''), {
      flag: 'wx',
      mode: 0o600,
      flush: true,
    });
    place(tempFile, path);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST')
      throw new UsageError(`masterKeyFile: cannot write ${path} (${codeOf(error)}).`, { cause: error });
  } finally {
    rmSync(tempFile, { force: true });
  }
  const folder = openSync(dirname(path), 'r');
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}

export class WrongMasterKey extends UsageError {}
