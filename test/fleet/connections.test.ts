import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { check } from '../faults/checker.ts';
import { bareCopyOf, place } from '../features/backup/support.ts';
import { finished } from '../http/fixtures.ts';
import { backEndOf, execute, servers } from '../support/backend.ts';
import { commandIn } from '../support/command.ts';
import { scratch } from '../support/folders.ts';
import { openIn } from '../support/library.ts';
import { contract } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';
import { PGBOUNCER, startPgBouncer, startPostgres } from '../support/servers.js';
import { form, serviceIn } from '../support/service.ts';
import { cableTo, rowsOf } from './support.ts';

needing(PGBOUNCER)(
  'behind PgBouncer in transaction mode, two workers and a command work, and a backup restores',
  async () => {
    const [at, pooler] = [place(), await startPgBouncer(servers.postgres)];
    onTestFinished(pooler.stop);
    const direct = backEndOf(at).databaseUrl;
    const settings = { ...at.settings, databaseUrl: direct.replace(servers.postgres, pooler.url) };
    const service = await serviceIn(at, { settings });
    await serviceIn(at, { settings, api: false });
    const [app, chancery] = [await service.as('submitter'), await openIn(at, settings)];
    await finished(app);
    await chancery.backups.create(at('backup'));

    const sealOf = (marker) => finished(app, form({ password: 'secret', file: contract(marker) }), 'POST /v1/seals');
    const files = Array.from({ length: 20 }, (_, number) => at.write(`${number}.pdf`, contract(`local ${number}`, '')));
    await Promise.all([chancery.seal(files), ...files.map(sealOf)]);
    await check({ query: (query) => rowsOf(direct, query), states: { delivered: 41 } });
    const since = await chancery.audit.checkpoint();

    const copy = bareCopyOf(at);
    expect(await copy.restore(at('backup'), at('journal'))).toMatchObject({ records: true, signing: true });
    expect(await (await openIn(copy, copy.settings)).audit.verify({ since })).toMatchObject({ verified: true });
  },
);

needing('openssl')("TLS to the database checks the server's certificate and its name", async () => {
  const at = scratch();
  const flags =
    '-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=db -addext subjectAltName=DNS:localhost';
  for (const name of ['own', 'other'])
    execFileSync('openssl', ['req', ...flags.split(' '), '-keyout', at(`${name}.key`), '-out', at(`${name}.crt`)], {
      stdio: 'ignore',
    });
  const server = await startPostgres({
    tls: { key: readFileSync(at('own.key')), certificate: readFileSync(at('own.crt')) },
  });
  onTestFinished(server.stop);
  const file = at.write('a.pdf', contract('a', ''));
  const seal = async (host, query) =>
    (await openIn(at, { databaseUrl: `${server.url.replace('127.0.0.1', host)}/postgres?${query}` })).seal(file);
  const trusting = (name) => `sslmode=verify-full&sslrootcert=${at(`${name}.crt`)}`;

  await expect(seal('localhost', 'sslmode=disable')).rejects.toThrow('no encryption');
  await expect(seal('localhost', trusting('other'))).rejects.toThrow('SELF_SIGNED');
  await expect(seal('127.0.0.1', trusting('own'))).rejects.toThrow('ALTNAME');
  expect(await seal('localhost', trusting('own'))).toMatchObject([{ state: 'delivered' }]);
});

test.each(['databaseUrl', 's3Url'])(
  'a worker that starts while the server of %s is down waits for it, or for a signal',
  async (setting) => {
    const at = scratch();
    const cable = await cableTo(backEndOf(at)[setting]);
    const chancery = commandIn(at, {
      env: { [setting === 's3Url' ? 'CHANCERY_S3_URL' : 'CHANCERY_DATABASE_URL']: cable.url },
    });
    cable.cut();
    const [patient, stopped] = [chancery('worker'), chancery('worker')];
    for (const { output } of [patient, stopped])
      await expect.poll(() => output.stderr).toMatch(/Waiting to start\..* unavailable/);
    stopped.child.kill('SIGTERM');
    expect((await stopped).status).toBe(0);
    cable.mend();
    await expect.poll(() => patient.output.stderr).toContain('"started"');
  },
);

test("a process goes on when a newer release's migration adds a column under its prepared statements", async () => {
  const at = scratch();
  const chancery = await openIn(at);
  const seal = (name) => chancery.seal(at.write(name, contract(name, '')));
  await seal('a.pdf');
  execute(at, 'alter table jobs add later text; alter table attempts add later text');
  const [{ jobId }] = await seal('b.pdf');
  expect(await chancery.jobs.show(jobId)).toMatchObject({ state: 'delivered', attempts: [{ errorClass: null }] });
});
