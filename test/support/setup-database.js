import { startPostgres } from './servers.js';

/** For tests that need PostgreSQL, and no object store. */
export default async function setup({ provide }) {
  const postgres = await startPostgres();
  provide('servers', { postgres: postgres.url });
  return () => postgres.stop();
}
