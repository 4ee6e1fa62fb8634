// Compiles src/ and web/ to dist/. In a fresh clone it installs the dependencies first.
import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';

const run = (command, ...args) => execFileSync(command, args, { stdio: ['ignore', 2, 2] });

if (!existsSync('node_modules/.bin/esbuild')) {
  console.error('Installing the dependencies.');
  // Under `npm install --global`, this npm would inherit that flag.
  run('npm', 'ci', '--no-global', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
}
rmSync('dist', { recursive: true, force: true });
run('node_modules/.bin/tsc');

// Node takes longer to load hundreds of small modules than a short command takes to run. So the command and the PDF
// thread are bundled, with the libraries that every run loads. The library's own modules stay as tsc wrote them.
// Only the command uses commander, which is therefore a development dependency, and is inlined as any such is.
const INLINED = '@exodus/bytes csv-parse kysely tinyglobby uuid zod'.split(' ');
const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const external = Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => !INLINED.includes(name));

/** Each of `firsts` is one chunk with all that it imports. esbuild would turn constants into variables, which V8 cannot fold. */
async function bundle(entry, firsts) {
  const groups = firsts.map((name) => ({ name: basename(name), test: (id) => id.endsWith(`src/${name}.ts`) }));
  const { output } = await (await import('rolldown')).build({
    input: { [entry]: `src/${entry}.ts` },
    external: (id) => external.some((name) => `${id}/`.startsWith(`${name}/`)),
    platform: 'node',
    logLevel: 'warn',
    output: { dir: 'dist', chunkFileNames: 'chunks/[name]-[hash].js', comments: false, codeSplitting: { groups } },
  });
  const folders = output.flatMap(({ moduleIds }) =>
    moduleIds.flatMap((id) => id.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []),
  );
  for (const folder of new Set(folders)) copyLicence(folder, 'dist/chunks');
}

function copyLicence(folder, to) {
  const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  copyFileSync(`${folder}/${licence}`, `${to}/LICENSE-${folder.split('node_modules/').at(-1).replace('/', '-')}`);
}

await bundle('cli/main', ['core/errors', 'cli/program', 'cli/terminal', 'index']);
await bundle('app/thread', ['app/tasks', 'kinds/packet/render']);
chmodSync('dist/cli/main.js', 0o755);

await (await import('esbuild')).build({
  entryPoints: ['web/index.html', 'web/icon.svg', 'web/main.tsx', { in: 'web/styles/index.css', out: 'main' }],
  outdir: 'dist/web',
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2022',
  logLevel: 'warning',
});
const { runbookPage } = await import('./runbook.js');
writeFileSync('dist/web/runbook.html', runbookPage(readFileSync('docs/runbook.md', 'utf8')));
for (const name of ['preact', 'uplot']) copyLicence(`node_modules/${name}`, 'dist/web');
