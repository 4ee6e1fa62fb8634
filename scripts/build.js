// Compiles src/ and web/ to dist/. In a fresh clone it installs the dependencies first.
import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';

const run = (command, ...args) => execFileSync(command, args, { stdio: ['ignore', 2, 2] });

if (!existsSync('node_modules/.bin/esbuild')) {
  run('npm', 'ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
}
rmSync('dist', { recursive: true, force: true });
run('node_modules/.bin/tsc');

// Node takes longer to load hundreds of small modules than a short command takes to run. So the command and the PDF
// thread are bundled, with the libraries that have the most files. The library's own modules stay as tsc wrote them.
const INLINED = ['kysely', 'uuid', 'zod'];
const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const external = Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => !INLINED.includes(name));
// Not by esbuild, which turns a module's constants into variables, so that V8 can no longer fold them.
await (await import('rolldown')).build({
  input: { 'cli/main': 'src/cli/main.ts', 'pool/thread': 'src/pool/thread.ts' },
  external: (id) => external.some((name) => `${id}/`.startsWith(`${name}/`)),
  platform: 'node',
  logLevel: 'warn',
  output: { dir: 'dist', chunkFileNames: 'chunks/[name]-[hash].js', comments: false },
});
const licenceOf = (name) => readdirSync(`node_modules/${name}`).find((file) => file.startsWith('LICENSE'));
for (const name of INLINED) copyFileSync(`node_modules/${name}/${licenceOf(name)}`, `dist/chunks/LICENSE-${name}`);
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
for (const name of ['preact', 'uplot']) copyFileSync(`node_modules/${name}/LICENSE`, `dist/web/LICENSE-${name}`);
