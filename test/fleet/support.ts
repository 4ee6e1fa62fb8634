import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished } from 'vitest';
import { backEndOf } from '../support/backend.ts';
import { commandIn } from '../support/command.ts';
import { filesHolding } from '../support/folders.ts';
import { psql } from '../support/servers.js';
import { callerOf, served } from '../support/service.ts';

/** Hosts of one installation: each has a data directory of its own in `at`, and runs the built command. */
export function fleetIn(at, settings = {}) {
  const masterKeyFile = at.write('master.key', randomBytes(32).toString('hex'));
  const common = { ...backEndOf(at), masterKeyFile, workerWorkspace: 'disk', threads: 1, lease: '3s', ...settings };

  function host(name, own = {}, main = undefined) {
    const chancery = commandIn(at, { main, env: { CHANCERY_DATA: at(name), ...environmentOf({ ...common, ...own }) } });
    async function worker() {
      const run = chancery('worker');
      await expect.poll(() => run.output.stderr).toMatch(/"started"|^chancery:/m);
      expect(run.output.stderr).toContain('"started"');
      return { child: run.child, output: run.output, ended: run };
    }
    async function api() {
      const { url, run } = await served(chancery, '--no-worker');
      const call = callerOf(url, (await chancery('tokens', 'create', '--role', 'admin')).stdout.trim());
      return Object.assign(call, { child: run.child, ended: run });
    }
    const work = at(name, 'work');
    return Object.assign(chancery, {
      worker,
      api,
      directories: () => (existsSync(work) ? readdirSync(work) : []),
      plaintext: () => filesHolding(at(name), 'MARKER'),
    });
  }
  return { host, rows: (query) => rowsOf(common.databaseUrl, query) };
}

export const rowsOf = (url, query) => JSON.parse(psql(url, `select coalesce(json_agg(r), '[]') from (${query}) r`));

const environmentOf = (settings) =>
  Object.fromEntries(
    Object.entries(settings).map(([name, value]) => [
      `CHANCERY_${name.replace(/[A-Z]/g, '_$&').toUpperCase()}`,
      typeof value === 'object' ? JSON.stringify(value) : value,
    ]),
  );

export async function killed(run) {
  run.child.kill('SIGKILL');
  await run.ended;
}

/** The network between us and the loopback server that `url` names. Gives the URL that leads through it. */
export async function cableTo(url) {
  const [address, port] = /127\.0\.0\.1:(\d+)/.exec(url);
  const sockets = new Set();
  let state = 'up';
  const deaf = new Set();
  const server = createServer({ noDelay: true }, (near) => {
    if (state === 'cut') return near.resetAndDestroy();
    const far = connect({ port: Number(port), host: '127.0.0.1', noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on('error', () => {}).on('close', () => sockets.delete(from) && to.end());
      from.on('data', (chunk) => {
        if (from === near) cable.onSend?.(chunk, () => deaf.add(near));
        if (from === far && deaf.has(near)) near.destroy();
        else if (state === 'up') to.write(chunk);
      });
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  function become(next) {
    state = next;
    if (next !== 'silent') for (const socket of sockets) socket.destroy();
  }
  onTestFinished(() => void server.close().unref());
  const cable = {
    url: url.replace(address, `127.0.0.1:${server.address().port}`),
    /** Set it to `(chunk, loseReply) => …` to see what is sent, before it is passed on. */
    onSend: undefined,
    cut: () => become('cut'),
    /** Loses everything, and tells nobody. */
    silence: () => become('silent'),
    mend: () => become('up'),
  };
  return cable;
}
