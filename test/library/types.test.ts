import { spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../support/folders.ts';

const ROOT = join(import.meta.dirname, '../..');
const FLAGS = '--strict --exactOptionalPropertyTypes --module nodenext --target es2022 --types node --pretty false';

test("a strict program compiles against the package's declarations, and closes what it opens", () => {
  const cwd = dirname(scratch().write('package.json', '{}'));
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/chancery'));
  symlinkSync(join(ROOT, 'node_modules/@types'), join(cwd, 'node_modules/@types'));
  copyFileSync(join(import.meta.dirname, 'consumer.mts'), join(cwd, 'consumer.mts'));
  const run = (command, ...args) => spawnSync(command, args, { cwd, encoding: 'utf8' });

  const compiled = run(join(ROOT, 'node_modules/.bin/tsc'), ...FLAGS.split(' '), 'consumer.mts');
  expect(compiled).toMatchObject({ stdout: '', status: 0 });

  const { stdout, stderr } = run(process.execPath, 'consumer.mjs');
  expect(stderr).toBe('');
  expect(JSON.parse(stdout)).toEqual({
    refusal: 'not_found',
    usage: ['usage', 'ENOENT'],
    client: 'unauthorized',
    isClosed: 'UsageError: This Chancery has been closed.',
    isListening: false,
    own: ['unavailable', 'why'],
  });
});
