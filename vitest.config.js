import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const common = {
  testTimeout: 120_000,
  hookTimeout: 120_000,
  expect: { requireAssertions: true, poll: { timeout: 60_000, interval: 20 } },
};
const local = {
  ...common,
  // Loading the source takes longer than most files' tests, so a process loads it once and runs many files.
  isolate: false,
  restoreMocks: true,
  unstubEnvs: true,
  // No core is free to help the collector or the compiler. See src/cli/main.ts.
  execArgv: ['--no-parallel-scavenge', '--max-semi-space-size=64', '--max-inlined-bytecode-size-cumulative=100'],
  // These shorten the start of each program that a test runs.
  env: {
    NODE_EXTRA_CA_CERTS: '',
    NODE_COMPILE_CACHE: fileURLToPath(new URL('node_modules/.cache/node', import.meta.url)),
  },
  setupFiles: ['test/support/warm-threads.ts'],
};

/** These replace a module, load a native one or watch their own threads and memory, so each needs a process of its own. */
const ALONE = [
  'test/faults/{purge,sweep}.test.ts',
  'test/adapters/signers/pkcs11.test.ts',
  'test/adapters/threads/pool.test.ts',
  'test/properties/fuzz.test.ts',
];

/** These start servers of their own. */
const WITH_SERVERS = ['test/fleet/*.test.ts', 'test/deploy/containers.test.ts'];

/** These run the built command, drive a browser, or kill processes and fill volumes. */
const END_TO_END = ['test/{e2e,web,faults}/**/*.test.ts'];

/** These are slow on PostgreSQL, and mostly about something else, so only a campaign runs them there. */
const SELDOM_ON_POSTGRES = [
  'test/web/{batch,retention,send,sign-in}.main.test.ts',
  'test/app/drill.test.ts',
  'test/faults/{deletion-kills,mishaps,volumes,word-kills}.test.ts',
  'test/features/backup/{kills,volumes}.test.ts',
  'test/features/delivery/{page,providers,webhook}.test.ts',
  'test/http/limits.test.ts',
];

const projects = [
  {
    ...local,
    name: 'embedded',
    include: ['test/**/*.test.ts'],
    exclude: ['test/install/**', ...ALONE, ...WITH_SERVERS, ...END_TO_END],
  },
  { ...local, name: 'e2e', include: END_TO_END, exclude: ALONE },
  { ...local, name: 'isolated', include: ALONE, isolate: true, setupFiles: [] },
  // The fleet, and again the tests whose SQL, queue or vault can differ there.
  {
    ...local,
    name: 'postgres',
    include: [
      ...WITH_SERVERS,
      'test/{app,engine,features,http}/**/*.test.ts',
      'test/adapters/{database,vault}/*.test.ts',
      'test/web/*.main.test.ts',
      'test/faults/{deletion-kills,kills,mishaps,volumes,word-kills}.test.ts',
    ],
    exclude: [
      'test/app/{canary,verify}.test.ts',
      'test/engine/packet.test.ts',
      'test/features/backup/{earlier-keys,entries,listing}.test.ts',
      'test/features/delivery/{command,email}.test.ts',
      'test/features/monitoring/{commands,plaintext}.test.ts',
      'test/features/retention/unmounted.test.ts',
      'test/http/{serve,signing}.test.ts',
      ...(process.env.FULL === 'true' ? [] : SELDOM_ON_POSTGRES),
    ],
    globalSetup: 'test/support/setup.js',
  },
  {
    ...local,
    name: 'postgres-sweep',
    include: ['test/faults/sweep.test.ts'],
    isolate: true,
    setupFiles: [],
    globalSetup: 'test/support/setup-database.js',
  },
  // These download the dependencies from the registry.
  { ...common, name: 'install', include: ['test/install/*.test.ts'], testTimeout: 300_000 },
];

export default defineConfig({
  // More than two cores, since many tests wait for a server or a lease.
  test: { maxWorkers: 4, projects: projects.map((test) => ({ test })) },
});
