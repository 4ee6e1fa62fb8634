import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { scratch } from './folders.ts';

export const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** The first block of code under a heading of the manual. */
export function example(page, heading) {
  const [, section] = readFileSync(inProject(page), 'utf8').split(`# ${heading}\n`);
  return /```\w+\n(.*?)```/s.exec(section)[1];
}

/** Runs code as a user's own module, which finds the built package by its name. */
export function runModule(at, code) {
  mkdirSync(at('node_modules'));
  symlinkSync(inProject(''), at('node_modules/chancery'));
  symlinkSync(inProject('node_modules/standardwebhooks'), at('node_modules/standardwebhooks'));
  return spawnSync(process.execPath, [at.write('example.mjs', code)], { cwd: at(), encoding: 'utf8' });
}

export function enrolmentFolder() {
  const at = scratch();
  cpSync(inProject('examples/enrolment'), at(), { recursive: true });
  return at;
}
