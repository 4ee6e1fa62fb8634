// Compiles src/ to dist/. In a fresh clone it installs the dependencies first.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, rmSync } from 'node:fs';

const run = (command, ...args) => execFileSync(command, args, { stdio: ['ignore', 2, 2] });

if (!existsSync('node_modules/.bin/tsc')) {
  run('npm', 'ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
}
rmSync('dist', { recursive: true, force: true });
run('node_modules/.bin/tsc');
chmodSync('dist/cli/main.js', 0o755);
