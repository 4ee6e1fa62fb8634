import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { packetForm } from '../http/fixtures.ts';
import { backEndOf } from '../support/backend.ts';
import { commandIn } from '../support/command.ts';
import { scratch } from '../support/folders.ts';
import { hookServer } from '../support/hooks.ts';
import { psql, startPostgres } from '../support/servers.js';
import { serviceIn } from '../support/service.ts';
import { rowsOf } from './support.ts';

/** A server of its own, which takes TLS, and asks the user `clerk` for a password. */
async function guardedServer() {
  const server = await startPostgres();
  onTestFinished(server.stop);
  const inData = (name) => join(server.home, 'data', name);
  const admin = (query) => psql(`${server.url}/postgres`, query);
  const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=DNS:localhost'];
  const files = ['-keyout', inData('server.key'), '-out', inData('server.crt')];
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes'];
  execFileSync('openssl', ['req', '-x509', ...key, ...subject, ...files], { stdio: 'ignore' });
  execFileSync('chown', ['--reference', inData(''), inData('server.key')]);
  const rules = readFileSync(inData('pg_hba.conf'), 'utf8');
  writeFileSync(inData('pg_hba.conf'), `host all clerk 127.0.0.1/32 scram-sha-256\n${rules}`);
  admin("create role clerk login password 'tulip'");
  admin('create database office owner clerk');
  admin('alter system set ssl = on');
  admin('select pg_reload_conf()');
  const databaseUrl = `${server.url.replace('test@', 'clerk:tulip@')}/office`;
  /** The change holds for new connections, so the old ones are ended. */
  function change(statement) {
    admin(statement);
    admin("select pg_terminate_backend(pid, 5000) from pg_stat_activity where usename = 'clerk'");
  }
  return { databaseUrl, change, certificate: inData('server.crt') };
}

test.each([
  ['is read-only', 'alter role clerk set default_transaction_read_only = on', 'alter role clerk reset all'],
  ['refuses the password', "alter role clerk password 'other'", "alter role clerk password 'tulip'"],
])('a database that %s is an outage, which is paged', async (cause, fault, mend) => {
  const [at, pager, { databaseUrl, change }] = [scratch(), await hookServer(), await guardedServer()];
  const pages = () => pager.calls.map(({ body }) => JSON.parse(body));
  const service = await serviceIn(at, { settings: { databaseUrl, alertUrl: pager.url, checkInterval: '200ms' } });
  const api = await service.as('admin');

  change(fault);
  const unavailable = { status: 503, body: { detail: expect.stringContaining(cause) } };
  await expect.poll(() => api('GET /readyz')).toMatchObject(unavailable);
  expect((await api('POST /v1/packets', packetForm())).status).toBe(503);
  await expect.poll(() => pages().at(-1)?.text).toContain(cause);
  expect(pages().at(-1).data.delivery).toBe('red');

  change(mend);
  await expect.poll(() => pages().at(-1).type).toBe('alerts.resolved');
  expect((await api('GET /readyz')).status).toBe(200);
  expect((await api('GET /v1/health/snapshots')).body.snapshots.some(({ firing }) => firing > 0)).toBe(true);
});

test("sslrootcert=system verifies the server against the machine's authorities", async () => {
  const [at, { databaseUrl, certificate }] = [scratch(), await guardedServer()];
  const CHANCERY_DATABASE_URL = `${databaseUrl.replace('127.0.0.1', 'localhost')}?sslrootcert=system`;
  const create = (env) => commandIn(at, { env: { CHANCERY_DATABASE_URL, ...env } })('keys', 'export');
  expect((await create()).stderr).toContain('SELF_SIGNED');
  expect(await create({ NODE_EXTRA_CA_CERTS: certificate })).toMatchObject({ status: 0 });
});

test('a command that only reads makes nothing in an empty database', async () => {
  const at = scratch();
  const run = await commandIn(at)('jobs', 'list');
  expect(run).toMatchObject({ status: 2, stderr: expect.stringContaining('no installation in the database') });
  expect(rowsOf(backEndOf(at).databaseUrl, "select 1 from pg_tables where schemaname = 'public'")).toEqual([]);
});
