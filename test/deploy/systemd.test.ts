import { execFileSync, spawnSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/adapters/config.ts';
import { scratch } from '../support/folders.ts';
import { inProject } from '../support/manual.ts';
import { contract } from '../support/pdf.ts';
import { needing } from '../support/programs.ts';
import { SOFTHSM, softToken } from '../support/softhsm.ts';
import { expectToDeliver, install, launch, pairOf, read } from './support.ts';

const [SERVICE, WATCH] = ['deploy/chancery.service', 'deploy/chancery-watch.service'];
const all = (name, unit = SERVICE) =>
  read(unit)
    .split('\n')
    .filter((line) => line.startsWith(`${name}=`))
    .map((line) => pairOf(line)[1]);
const one = (name, unit = SERVICE) => all(name, unit).at(-1);
const analyze = (unit, ...args) => spawnSync('systemd-analyze', [...args, inProject(unit)], { encoding: 'utf8' });

/** Makes under `at` what systemd and the manual make under the root, and gives the unit's variables. */
function machineIn(at, unit = SERVICE) {
  for (const [kind, parent] of Object.entries({ State: 'var/lib', Runtime: 'run' })) {
    const mode = Number.parseInt(one(`${kind}DirectoryMode`, unit), 8);
    mkdirSync(at(parent, one(`${kind}Directory`, unit)), { recursive: true, mode });
  }
  at.write('etc/chancery/config.json', JSON.stringify({ port: 0, diskFreePercent: 0, workerWorkspace: 'disk' }));
  const variables = all('Environment', unit).map(pairOf);
  return { PATH: install(at), ...Object.fromEntries(variables.map(([name, path]) => [name, at(path)])) };
}

function callsIn(name) {
  if (!name.startsWith('@')) return [name];
  const [, ...lines] = execFileSync('systemd-analyze', ['syscall-filter', name], { encoding: 'utf8' }).split('\n');
  return lines
    .map((line) => line.trim())
    .filter((line) => /^[@\w]/.test(line))
    .flatMap(callsIn);
}

function allowedCalls(unit) {
  const allowed = new Set();
  for (const filter of all('SystemCallFilter', unit)) {
    for (const call of filter.replace('~', '').split(' ').flatMap(callsIn))
      allowed[filter.startsWith('~') ? 'delete' : 'add'](call);
  }
  return allowed;
}

for (const unit of [SERVICE, WATCH]) {
  needing('systemd-analyze')(`systemd has no complaint about ${unit}`, () => {
    const { status, stderr } = analyze(unit, 'verify');

    expect(stderr).not.toContain(basename(unit));
    expect(status).toBe(0);
  });

  needing('systemd-analyze')(`${unit} has an exposure of at most 2 in 10`, () => {
    const { stdout } = analyze(unit, 'security', '--offline=true');

    expect(Number(/Overall exposure level.*: ([\d.]+)/.exec(stdout)[1])).toBeLessThanOrEqual(2);
  });
}

test('the unit waits longer for a stop than the service drains', () => {
  const { settings } = loadConfig({ data: scratch()() }, {});

  expect(Number(/^(\d+)s$/.exec(one('TimeoutStopSec'))[1]) * 1000).toBeGreaterThan(settings.drainTime);
});

needing(...SOFTHSM)('the unit does not restart after a wrong PIN, and waits while the token is away', async () => {
  const at = scratch();
  const token = softToken(
    generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'pkcs8', format: 'pem' }),
  );
  const env = { ...machineIn(at), SOFTHSM2_CONF: process.env.SOFTHSM2_CONF };
  function startWith(changes) {
    at.write('etc/chancery/config.json', JSON.stringify({ signers: { office: { ...token.config, ...changes } } }));
    return launch(one('ExecStart').split(' '), env);
  }

  const { status, stderr } = await startWith({ pinFile: at.write('pin', 'mistaken') });
  expect(stderr).toContain('refused the PIN');
  expect(all('RestartPreventExitStatus')).toContain(String(status));

  const waiting = startWith({ token: 'away' });
  await expect.poll(() => waiting.output.stderr).toMatch(/Waiting to start.*no token/);
  expect(await waiting.signal('SIGTERM')).toMatchObject({ status: 0 });
});

test("the unit's command and variables start a service that keeps to its directories, and stops on SIGTERM", async () => {
  const at = scratch();
  const env = machineIn(at);
  const service = launch(one('ExecStart').split(' '), env);

  await expectToDeliver(service, env);

  expect(await service.signal('SIGTERM')).toMatchObject({ status: 0 });
  expect(readdirSync(at('var/lib'))).toEqual([one('StateDirectory')]);
  expect(readdirSync(at('var/lib', one('StateDirectory')))).toContain('master.key');
  expect(readdirSync(at('run'), { recursive: true })).toEqual([one('RuntimeDirectory')]);
});

needing('systemd-analyze', 'strace')('the unit allows the system calls and sockets that the service uses', async () => {
  const at = scratch();
  const env = machineIn(at);
  const service = launch(['strace', '-f', '-o', at('trace'), ...one('ExecStart').split(' ')], env);

  await expectToDeliver(service, env);
  await service.signal('SIGTERM');

  expectAllowed(at, SERVICE);
});

function expectAllowed(at, unit) {
  const trace = readFileSync(at('trace'), 'utf8');
  const seen = (pattern) => [...new Set([...trace.matchAll(pattern)].map(([, name]) => name))];
  const calls = seen(/^\d+ +(\w+)\(/gm);
  // SQLite calls fchown only as root.
  const allowed = new Set([...allowedCalls(unit), 'fchown']);
  expect(calls).toContain('setpriority');
  expect(calls.filter((call) => !allowed.has(call))).toEqual([]);
  expect(one('RestrictAddressFamilies', unit).split(' ')).toEqual(expect.arrayContaining(seen(/ socket\((AF_\w+)/g)));
  expect(one('MemoryDenyWriteExecute', unit)).toBe('no');
}

needing('systemd-analyze', 'strace')(
  "the watch's unit seals what arrives within its limits, and stops on SIGTERM",
  async () => {
    const at = scratch();
    const env = { ...machineIn(at, WATCH), CHANCERY_WATCH_SETTLE_TIME: '50ms', CHANCERY_WATCH_INTERVAL: '50ms' };
    mkdirSync(at('srv/chancery/inbox'), { recursive: true });
    at.write('etc/chancery/passwords.txt', 'secret');
    const command = one('ExecStart', WATCH)
      .split(' ')
      .map((word, index) => (index > 0 && word.startsWith('/') ? at(word) : word));
    const watch = launch(['strace', '-f', '-o', at('trace'), ...command], env);
    await expect.poll(() => watch.output.stderr).toContain('Watching');

    at.write('srv/chancery/inbox/contract.pdf', contract());

    await expect.poll(() => watch.output.stdout).toContain('contract.pdf: sealed');
    expect(await watch.signal('SIGTERM')).toMatchObject({ status: 0 });
    expect(readdirSync(at('var/lib/chancery/evidence'))).toEqual(['contract.evidence.json']);
    expect(readdirSync(at('run'), { recursive: true })).toEqual([one('RuntimeDirectory', WATCH)]);
    expectAllowed(at, WATCH);
  },
);
