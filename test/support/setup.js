import { startPostgres, startS3 } from './servers.js';

/** The servers that all tests of the `postgres` project share. */
export default async function setup({ provide }) {
  const [postgres, s3] = await Promise.all([startPostgres(), startS3()]);
  provide('servers', { postgres: postgres.url, s3: s3.account });
  return async () => {
    postgres.stop();
    await s3.stop();
  };
}
