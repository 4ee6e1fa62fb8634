// Preloaded into the built command. It numbers the steps that change what outlasts the process, and dies just before
// the one that KILL_AT names. With STEPS_FILE, it lists them there as it exits. A sync is no step, since a kill
// loses nothing that was written.
import fs from 'node:fs';
import http from 'node:http';
import { syncBuiltinESMExports } from 'node:module';
import { isMainThread } from 'node:worker_threads';
import { DatabaseSync } from '@photostructure/sqlite';

const { KILL_AT, STEPS_FILE } = process.env;
const { writeFileSync } = fs;
const steps = [];

function step(name) {
  if (steps.push(name) === Number(KILL_AT)) process.kill(process.pid, 'SIGKILL');
}

/** `nameOf` gives nothing for a call that is no step. */
function before(owner, method, nameOf) {
  const original = owner[method];
  owner[method] = function (...given) {
    const name = nameOf(...given);
    if (name) step(name);
    return original.apply(this, given);
  };
}

/** A file's name and its folder's, without the parts that differ from run to run. */
const shortened = (path) =>
  String(path)
    .split('/')
    .slice(-2)
    .join('/')
    .replace(/chancery-test-\w+/, '.')
    .replace(/[0-9a-f-]{36}|\d{15}\.\w+\.\w+/g, 'ID');

const fileOf = (fd) => shortened(typeof fd === 'number' ? fs.readlinkSync(`/proc/self/fd/${fd}`) : fd);

if (isMainThread) {
  for (const method of ['rename', 'link', 'rm']) {
    before(fs, `${method}Sync`, (path) => `${method} ${shortened(path)}`);
    before(fs.promises, method, (path) => `${method} ${shortened(path)}`);
  }
  before(fs, 'createWriteStream', (path) => `create ${shortened(path)}`);
  for (const method of ['write', 'writev']) before(fs, method, (fd) => `write ${fileOf(fd)}`);
  before(fs, 'writeFileSync', (path) => `write ${fileOf(path)}`);

  before(http, 'request', ({ method }) => ['PUT', 'POST', 'DELETE'].includes(method) && method);
  const { fetch } = globalThis;
  globalThis.fetch = (url, ...rest) => {
    if (String(url).endsWith('/rotate')) step('rotate');
    return fetch(url, ...rest);
  };
  // The binding's own methods are read-only.
  const { prototype } = DatabaseSync;
  DatabaseSync.prototype = Object.create(prototype, { exec: { value: prototype.exec, writable: true } });
  before(DatabaseSync.prototype, 'exec', (sql) => sql === 'commit' && 'commit');
  if (process.env.CHANCERY_DATABASE_URL || process.argv.includes('migrate')) {
    const { default: pg } = await import('pg');
    before(pg.Client.prototype, 'query', (query) => /\bcommit\b/i.test(query.text ?? query) && 'commit in PostgreSQL');
  }
  syncBuiltinESMExports();
  process.on('exit', () => {
    step('exit');
    if (STEPS_FILE) writeFileSync(STEPS_FILE, JSON.stringify(steps));
  });
}
