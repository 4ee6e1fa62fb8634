// Bundles the product with machine.ts in place of the operating system, and perhaps with a safeguard taken out.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const here = (name) => join(import.meta.dirname, name);

const BACKUP_FILES = [
  'node:fs',
  'node:fs/promises',
  'node:stream/promises',
  'node:stream/consumers',
  'system/files.ts',
];
/** By double, the files of the product that get it, and the ends of the imports that it answers. */
const DOUBLES = [
  ['machine.ts', /^adapters\/workspace\/workspace/, ['node:fs/promises']],
  ['machine.ts', /^adapters\/system\/liveness/, ['node:fs']],
  ['machine.ts', /^engine\/worker/, ['node:os']],
  ['machine.ts', /./, ['uuid']],
  ['codecs.ts', /^(engine|features|adapters\/keys)\//, ['node:zlib', 'core/encryption.ts']],
  ['files.ts', /^features\/backup\//, [...BACKUP_FILES, '/mounts.ts', '/folder.ts', '/config.ts', 'adapters/open.ts']],
  ['files.ts', /^features\/delivery\/links/, ['node:stream/consumers']],
];
const GLOBALS = {
  'Math.random': 'random',
  'Date.now': 'now',
  'performance.now': 'now',
  setImmediate: 'setImmediate',
  'Object.freeze': 'same',
  'process.pid': 'pid',
  'process.kill': 'kill',
};

const FENCE = 'const fence = { id: job.id, state: job.state, epoch: job.epoch };';
/** Each is a list of [file, text, replacement]. */
export const REMOVALS = {
  fence: [['engine/queries/jobs.ts', FENCE, 'const fence = { id: job.id };']],
  epoch: [['engine/queries/jobs.ts', FENCE, 'const fence = { id: job.id, state: job.state };']],
  constraints: [
    [
      'adapters/database/migrations/001-jobs.ts',
      'constraint "oneSignatureAKey" unique ("tenant", "keyDigest")',
      'check (true)',
    ],
    ['adapters/database/migrations/001-jobs.ts', '"jobId" text primary key', '"jobId" text'],
    [
      'adapters/database/migrations/001-jobs.ts',
      'constraint "oneJobAKey" unique ("tenant", "heldKey")',
      'check (true)',
    ],
  ],
  lookup: [['engine/queries/jobs.ts', '(earlier && (earlier.heldKey || earlier.withdrawnAt || !resubmit)) || ', '']],
  confirmation: [['adapters/workspace/workspace.ts', 'await confirm?.();\n    destination.', 'destination.']],
  purge: [['adapters/workspace/workspace.ts', 'purgeError: await purge(tempPaths)', 'purgeError: undefined']],
  senders: [
    ['features/delivery/withdraw.ts', 'while (await isBeingSent(context, id))', 'while (false)'],
    ['features/delivery/mail.ts', 'if (objection) return objection;', ''],
    ['features/delivery/send.ts', 'if (objection) return objection;', ''],
  ],
  holds: [
    ['features/retention/deletion.ts', ' || holdsOn(job, holdings).length > 0', ''],
    ['features/retention/excuses.ts', "[notHeld('jobs', heldSince), ...own]", '[sql`true`, ...own]'],
  ],
  removal: [['features/retention/removers.ts', 'await vault.blobs.remove(', 'void (']],
  replay: [
    [
      'features/backup/entries.ts',
      'await Promise.all(patches.map(',
      'await Promise.all(patches.filter((row) => !row.deleted).map(',
    ],
  ],
  flush: [
    [
      'features/backup/keeper.ts',
      'if (!this.#mayQueue) return;',
      'if (!this.#mayQueue || this.#flushedAt > 0) return;',
    ],
  ],
  keys: [['features/backup/earlier-keys.ts', 'earlier.filter((digest) => !isNeeded(digest))', 'earlier']],
  alert: [['features/monitoring/findings.ts', 'delivery_stalled: stalledDeliveries', 'delivery_stalled: () => []']],
};
/** What every schedule changes: a probe, the channels, and whatever would bring in real time or real chance. */
const ALWAYS = [
  // A write that the fence stops leaves no trace, so it is counted where it happens.
  ['engine/queries/jobs.ts', '=== 0) return undefined;', '=== 0) return void simulated.fenced(steps.at(-1)?.to);'],
  [
    'features/delivery/email.ts',
    "const { oauth, user = '' } = smtp;",
    'return simulated.handOver(id, true); const oauth = 0, user = 0;',
  ],
  [
    'features/delivery/webhook.ts',
    'const { allowPrivate } = settings;',
    'return simulated.handOver(id, false); const allowPrivate = 0;',
  ],
  ['features/delivery/pause.ts', 'PROBE_WAIT = 20_000', 'PROBE_WAIT = 1000'],
  ['engine/periodic.ts', 'HEARTBEATS_PER_LEASE = 5', 'HEARTBEATS_PER_LEASE = 3'],
  ['adapters/database/connection.ts', 'return new Kysely<Tables>({', 'return simulated.direct(execute, Kysely, {'],
  ['features/backup/journal.ts', "random(8).toString('hex')", 'Math.floor(Math.random() * 2 ** 32)'],
];

function edited(path, edits) {
  let text = readFileSync(path, 'utf8');
  for (const [file, from, to] of edits.filter(([file]) => path.endsWith(`/src/${file}`))) {
    if (text.split(from).length !== 2) throw new Error(`src/${file} no longer has this exactly once: ${from}`);
    text = text.replace(from, to);
  }
  return text;
}

const plugin = (edits) => ({
  name: 'simulation',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /./ }, ({ path, importer }) => {
      const file = importer.split('/src/')[1] ?? '';
      const [double] =
        DOUBLES.find(([, files, ends]) => files.test(file) && ends.some((end) => path.endsWith(end))) ?? [];
      if (double) return { path: here(double) };
      // The bundle lies outside the checkout, so it names each package by its place.
      return /^([#./]|kysely$)/.test(path) ? undefined : { path: import.meta.resolve(path), external: true };
    });
    onLoad({ filter: /\/src\/.*\.ts$/ }, ({ path }) => ({ contents: edited(path, edits), loader: 'ts' }));
  },
});

/** Gives `simulate` of schedule.ts, with a database of its own. */
export async function load(removals = []) {
  const folder = mkdtempSync(join(tmpdir(), 'chancery-simulation-'));
  const outfile = join(folder, 'simulation.mjs');
  try {
    writeFileSync(
      join(folder, 'inject.js'),
      `export { globals as simulated } from ${JSON.stringify(here('machine.ts'))};`,
    );
    await build({
      entryPoints: [here('schedule.ts')],
      outfile,
      bundle: true,
      platform: 'node',
      format: 'esm',
      inject: [join(folder, 'inject.js')],
      define: {
        ...Object.fromEntries(Object.entries(GLOBALS).map(([name, ours]) => [name, `simulated.${ours}`])),
        'import.meta.url': JSON.stringify(import.meta.url),
      },
      plugins: [plugin([...ALWAYS, ...removals.flatMap((name) => REMOVALS[name])])],
    });
    return (await import(pathToFileURL(outfile).href)).simulate;
  } finally {
    rmSync(folder, { recursive: true });
  }
}
