import { DatabaseSync } from '@photostructure/sqlite';
import { inject } from 'vitest';
import { filesIn } from './folders.ts';
import { newDatabase, newPrefix, objectsAt, psql } from './servers.js';

/** Undefined in the `embedded` project. */
export const servers = inject('servers');
const chosen = new WeakMap();

/** The settings that give the installation in the folder `at` its own database and prefix, or none. */
export function backEndOf(at) {
  if (!servers) return {};
  if (!chosen.has(at)) {
    const databaseUrl = newDatabase(servers.postgres);
    chosen.set(at, { databaseUrl, s3Url: newPrefix(servers.s3) });
    at.onRemoval(() =>
      psql(`${servers.postgres}/postgres`, `drop database ${databaseUrl.split('/').at(-1)} with (force)`),
    );
  }
  return chosen.get(at);
}

export const variablesOf = ({ databaseUrl, s3Url }) => ({ CHANCERY_DATABASE_URL: databaseUrl, CHANCERY_S3_URL: s3Url });

const isDocument = (name) => !/^(journal\/|chancery-)/.test(name);

/** The objects in the vault's folder, without its marker. */
export const vaultFiles = (at) => filesIn(at('data', 'vault')).filter(isDocument);

/** What is in the vault, in whatever state. */
export const vaultObjects = async (at) =>
  servers ? (await objectsAt(backEndOf(at).s3Url)).filter(isDocument) : vaultFiles(at);

/** How many uploads have begun. A bucket shows none until it has a whole part. */
export const uploadsBegun = (at) =>
  servers ? Number(psql(backEndOf(at).databaseUrl, 'select count(*) from objects')) : vaultFiles(at).length;

/** Runs SQL behind the product's back. */
export function execute(at, statements) {
  if (servers) return void psql(backEndOf(at).databaseUrl, statements);
  const database = new DatabaseSync(at('data', 'chancery.db'), { timeout: 10_000 });
  try {
    database.exec(statements);
  } finally {
    database.close();
  }
}
