// Bundles the product with machine.ts in place of the operating system, and perhaps with a safeguard taken out.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const here = (name) => join(import.meta.dirname, name);

/** By file of the product, the imports that machine.ts answers. */
const REPLACED = {
  'adapters/workspace/workspace.ts': 'node:fs/promises',
  'adapters/system/liveness.ts': 'node:fs',
  'engine/worker.ts': 'node:os',
};
const GLOBALS = {
  'Math.random': 'random',
  'Date.now': 'now',
  'performance.now': 'now',
  setImmediate: 'setImmediate',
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
};
/** A write that the fence stops leaves no trace, so it is counted where it happens. */
const PROBE = [
  'engine/queries/jobs.ts',
  '=== 0) return undefined;',
  '=== 0) return void simulated.fenced(steps.at(-1)?.to);',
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
    onResolve({ filter: /^[^./]/ }, ({ path, importer }) => {
      if (path === 'uuid' || REPLACED[importer.split('/src/').at(-1)] === path) return { path: here('machine.ts') };
      // The bundle lies outside the checkout, so it names each package by its place.
      return path.startsWith('#') ? undefined : { path: import.meta.resolve(path), external: true };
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
      plugins: [plugin([PROBE, ...removals.flatMap((name) => REMOVALS[name])])],
    });
    return (await import(pathToFileURL(outfile).href)).simulate;
  } finally {
    rmSync(folder, { recursive: true });
  }
}
