import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { test } from 'vitest';

const POSTGRES = '/usr/lib/postgresql';
const postgresFolders = existsSync(POSTGRES)
  ? readdirSync(POSTGRES).map((version) => `${POSTGRES}/${version}/bin`)
  : [];
export const PATH = [process.env.PATH, ...postgresFolders].join(':');

const PACKAGES = {
  qpdf: 'qpdf',
  pdftoppm: 'poppler-utils',
  openssl: 'openssl',
  initdb: 'postgresql',
  script: 'bsdutils',
  setpriv: 'util-linux',
  ps: 'procps',
};

export const isInstalled = (program) =>
  spawnSync('/bin/sh', ['-c', 'command -v "$0"', program], { env: { PATH } }).status === 0;

/** `test`, for tests that need system programs. Without one they are skipped by name, or fail under CI=true. */
export function needing(...programs) {
  const missing = programs.filter((program) => !isInstalled(program));
  if (missing.length === 0) return test;
  const advice = `needs ${missing.join(' and ')}: apt-get install ${missing.map((name) => PACKAGES[name]).join(' ')}`;
  return (name) => {
    if (process.env.CI === 'true') {
      test(name, () => {
        throw new Error(`This test ${advice}`);
      });
    } else {
      process.stderr.write(`Skipped "${name}", which ${advice}\n`);
      test.skip(`${name} (${advice})`, () => {});
    }
  };
}
