import { readFileSync } from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import { backEndOf, servers, vaultObjects } from '../support/backend.ts';
import { filesIn, sha256 } from '../support/folders.ts';
import { psql } from '../support/servers.js';

/** Reads the installation in `at('data')` behind the product's back. */
export function queryIn(at) {
  return (sql) => {
    if (servers)
      return JSON.parse(psql(backEndOf(at).databaseUrl, `select coalesce(json_agg(t), '[]') from (${sql}) t`));
    const database = new DatabaseSync(at('data', 'chancery.db'), { timeout: 10_000 });
    try {
      return database.prepare(sql).all();
    } finally {
      database.close();
    }
  };
}

/** The digests of the files in `at('in')`, to be taken before any work. */
export const inputsIn = (at) =>
  Object.fromEntries(filesIn(at('in')).map((name) => [at('in', name), sha256(readFileSync(at('in', name)))]));

/** The checker's view of the installation in `at('data')`, whose documents say `MARKER-` under the password `PASS-WORD`. */
export const sceneIn = async (at, more = {}) => ({
  query: queryIn(at),
  work: at('data', 'work'),
  vault: more.vault ?? (await vaultObjects(at)),
  secrets: { texts: ['MARKER-', 'PASS-WORD'], folders: [at('data')] },
  ...more,
});
