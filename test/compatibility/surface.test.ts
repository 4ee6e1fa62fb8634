import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

const here = (name) => join(import.meta.dirname, name);
const linesOf = (text) => text.trim().split('\n');

test('every command, flag, route, export and method of commit 38f3a75 is still there', async () => {
  const pinned = linesOf(readFileSync(here('38f3a75.txt'), 'utf8'));
  const kinds = new Set(pinned.map((line) => line.split(' ')[0]));
  expect([...kinds]).toEqual(['command', 'declaration', 'flag', 'method', 'route', 'value']);

  const { stdout } = await promisify(execFile)(process.execPath, [here('surface.js'), here('../..')]);
  const offered = new Set(linesOf(stdout));
  expect(pinned.filter((line) => !offered.has(line))).toEqual([]);
});
