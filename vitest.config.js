import { defineConfig } from 'vitest/config';
import { isInstalled } from './test/support/servers.js';

const common = {
  testTimeout: 120_000,
  hookTimeout: 120_000,
  expect: { requireAssertions: true, poll: { timeout: 60_000, interval: 20 } },
};
const embedded = { ...common, name: 'embedded', include: ['test/**/*.test.ts'], exclude: ['test/{fleet,install}/**'] };
// The same tests again, wherever they reach the store, the queue or the vault.
const postgres = {
  ...common,
  name: 'postgres',
  include: [
    'test/{app,client,e2e,engine,features,fleet,http}/**/*.test.ts',
    'test/adapters/{database,vault}/*.test.ts',
  ],
  exclude: ['test/features/backup/**', 'test/e2e/{corpus,docs,manual,packet,terminal}.test.ts'],
  globalSetup: 'test/support/setup.js',
};
// These download the dependencies from the registry.
const install = { ...common, name: 'install', include: ['test/install/*.test.ts'], testTimeout: 300_000 };

const hasServers = process.env.CI === 'true' || ['initdb', 'weed'].every(isInstalled);
if (!hasServers) console.error('Skipped the tests on PostgreSQL and S3, which need initdb and weed. See .ci/run.');

export default defineConfig({
  // One more than two cores, since many tests wait for a server or a lease.
  test: { maxWorkers: 3, projects: [embedded, install, ...(hasServers ? [postgres] : [])].map((test) => ({ test })) },
});
