import { randomUUID } from 'node:crypto';
import { accessSync, constants, existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Clock } from '../core/clock.ts';
import { codeOf, isOutage, messageOf, UsageError } from '../core/errors.ts';
import type { Config, ConfigOptions } from './config.ts';
import { openStore, type Pacing, type Store } from './database/store.ts';
import { hashicorpClient } from './hashicorp/client.ts';
import { fileMaster, type Master } from './keys/master.ts';
import { transitMaster } from './keys/transit-master.ts';
import type { OwnSigners } from './signers/signers.ts';
import type { Blobs } from './vault/blobs.ts';
import { folderBlobs } from './vault/folder.ts';

/** The parts that the settings choose between. */
export interface Adapters {
  /** Default: the store's. */
  clock?: Clock;
  openStore(config: Config, pacing?: Pacing): Promise<Store>;
  /** `name` is what an error calls the place. */
  openBlobs(config: Config, name?: string): Promise<Blobs>;
}

export const embeddedPath = (data: string): string => join(data, 'chancery.db');

/** The journal lies beside the vault's objects, unless it has a folder of its own. */
export function openJournal(parts: Adapters, { data, settings }: Config): Promise<Blobs> {
  const { journalFolder, s3Url } = settings;
  const place = {
    vaultFolder: journalFolder ?? join(data, 'journal'),
    s3Url: journalFolder ? undefined : s3Url?.replace(/\?|$/, '/journal$&'),
  };
  return parts.openBlobs({ data, settings: { ...settings, ...place } }, 'journal');
}

/** A file that names the database that an installation has moved to, and outlasts `chancery.db`. */
export const movedPath = (data: string): string => join(data, 'moved');

export const ADAPTERS: Adapters = {
  async openStore({ data, settings: { databaseUrl, lease } }, pacing) {
    try {
      const database = databaseUrl
        ? await (await import('./database/postgres/database.ts')).postgresDatabase(databaseUrl, lease)
        : (await import('./database/sqlite.ts')).sqliteDatabase(embeddedPath(data));
      return await openStore(database, pacing);
    } catch (error) {
      if (isOutage(error)) throw error;
      throw new UsageError(
        `Cannot open the database ${databaseUrl ? 'of databaseUrl' : embeddedPath(data)}: ${messageOf(error)}.`,
        { cause: error },
      );
    }
  },
  async openBlobs({ data, settings: { s3Url, vaultFolder = join(data, 'vault'), plaintextWindow } }, name) {
    if (!s3Url) return folderBlobs(vaultFolder, name);
    return (await import('./vault/s3.ts')).s3Blobs(s3Url, join(data, 'spool'), 2 * plaintextWindow);
  },
};

export function openMaster({ data, settings }: Config, isFirstRun: boolean): Master {
  const { masterKeyFile, masterKeyTransit, vaultServer } = settings;
  const file = fileMaster(masterKeyFile ?? join(data, 'master.key'), isFirstRun && !masterKeyFile && !masterKeyTransit);
  return masterKeyTransit
    ? transitMaster(hashicorpClient('masterKeyTransit', vaultServer), masterKeyTransit, file)
    : file;
}

/** A host is a data directory: its processes can reach one another's plaintext. With SQLite there is only one. */
export function loadHostId({ data, settings }: Config): string {
  if (!settings.databaseUrl) return '';
  const path = join(data, 'host.id');
  if (!existsSync(path)) {
    const id = randomUUID();
    const tempFile = `${path}.${id}`;
    writeFileSync(tempFile, `${id}\n`, { flush: true });
    try {
      linkSync(tempFile, path);
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    } finally {
      rmSync(tempFile);
    }
  }
  return readFileSync(path, 'utf8').trim();
}

export function prepareDataDirectory(data: string): void {
  try {
    mkdirSync(data, { recursive: true, mode: 0o700 });
    accessSync(data, constants.R_OK | constants.W_OK);
  } catch (error) {
    throw new UsageError(`Cannot use ${data} as the data directory (${codeOf(error)}). Name another with --data.`, {
      cause: error,
    });
  }
}

export interface OpenOptions extends ConfigOptions, OwnSigners {
  /** Whether to make an installation where there is none. Default: true. */
  create?: boolean | undefined;
}
