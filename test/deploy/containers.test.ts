import { randomUUID } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { loadConfig } from '../../src/adapters/config.ts';
import { jsonLines } from '../support/command.ts';
import { scratch } from '../support/folders.ts';
import { inProject } from '../support/manual.ts';
import { needing, PATH } from '../support/programs.ts';
import { freePort, psql, startPostgres } from '../support/servers.js';
import { addressOf, expectToDeliver, install, launch, pairOf, read } from './support.ts';

const dockerfile = read('deploy/Dockerfile');
const lastStage = dockerfile.slice(dockerfile.lastIndexOf('\nFROM '));
const instructions = (name, text = lastStage) =>
  [...text.matchAll(new RegExp(`^${name} (.*)`, 'gm'))].map(([, rest]) => rest);
const imageVariables = Object.fromEntries(instructions('ENV').map(pairOf));
const [entrypoint, defaultCommand] = ['ENTRYPOINT', 'CMD'].map((name) => JSON.parse(instructions(name)[0]));
const SECRETS = { POSTGRES_PASSWORD: randomUUID(), S3_SECRET_KEY: randomUUID() };

/** Compose's `$$`, `${NAME:-default}` and `${NAME:?error}`. */
function servicesWith(variables, text = read('deploy/compose.yaml')) {
  const filled = text.replace(/\$\$|\$\{(\w+):([-?])(.*?)\}/g, (_, name, kind, otherwise) => {
    if (kind === '?' && !variables[name]) throw new Error(`${name}: ${otherwise}`);
    return name ? (variables[name] ?? otherwise) : '$';
  });
  return parse(filled, { merge: true }).services;
}

/** Lays out under `at` what the last stage copies, from this build, and gives the image's variables. */
function imageIn(at) {
  const [home] = instructions('WORKDIR');
  mkdirSync(at(home), { recursive: true });
  for (const copy of instructions('COPY')) {
    for (const source of copy.replace(`--from=build ${home}/`, '').split(' ').slice(0, -1)) {
      if (source === 'node_modules') symlinkSync(inProject(source), at(home, source));
      else cpSync(inProject(source), at(home, source), { recursive: true });
    }
  }
  const [, main] = /ln -s (\S+) \/usr\/local\/bin\/chancery/.exec(lastStage);
  return { ...imageVariables, CHANCERY_DATA: at(imageVariables.CHANCERY_DATA), PATH: install(at, at(main)) };
}
const ON_LOOPBACK = { CHANCERY_HOST: '127.0.0.1', CHANCERY_PORT: '0' };

/** Runs the `s3` service's command and health check, on free ports of loopback. */
async function startStore(at, { command, environment, healthcheck }) {
  const ports = {};
  for (const part of ['master', 'volume', 'filer', 's3'])
    for (const kind of ['port', 'port.grpc']) ports[`${part}.${kind}`] = await freePort();
  const flags = Object.entries(ports).map(([name, port]) => `-${name}=${port}`);
  const ours = [...flags, `-dir=${at()}`, '-volume.max=64', '-volume.minFreeSpace=100MiB'];
  const env = { ...environment, PATH, HOME: at() };
  launch(
    ['weed', `-logdir=${at()}`, ...command.map((flag) => flag.replace('0.0.0.0', '127.0.0.1')), ...ours],
    env,
    at(),
  );
  const check = healthcheck.test[1].replace('9333', `${ports['master.port']}.${ports['master.port.grpc']}`);
  await expect.poll(async () => (await launch(['sh', '-c', check], env, at())).status, { interval: 1000 }).toBe(0);
  const address = `127.0.0.1:${ports['s3.port']}`;
  await expect.poll(async () => (await fetch(`http://${address}/healthz`)).ok).toBe(true);
  return address;
}

test('the build context holds just what the Dockerfile copies', () => {
  const copied = instructions('COPY', dockerfile)
    .filter((copy) => !copy.startsWith('--from'))
    .flatMap((copy) => copy.split(' ').slice(0, -1));
  const [everything, ...exceptions] = read('.dockerignore').match(/^[^#\n].*/gm);

  expect(everything).toBe('*');
  expect(new Set(exceptions)).toEqual(new Set(copied.map((path) => `!${path}`)));
  expect(copied.filter((path) => !existsSync(inProject(path)))).toEqual([]);
});

test("the image's files and command make a working service", async () => {
  const env = { ...imageIn(scratch()), ...ON_LOOPBACK };

  await expectToDeliver(launch([...entrypoint, ...defaultCommand], env), env);
});

test.each(['api', 'worker'])("Compose's settings for the %s are accepted, and leave it time to drain", (name) => {
  const { environment, stop_grace_period, volumes } = servicesWith(SECRETS)[name];

  const { settings } = loadConfig(
    { config: scratch().write('config.json', '{}') },
    { ...imageVariables, ...environment },
  );

  expect(settings).toMatchObject({ host: '0.0.0.0', tlsProxy: name === 'api', allowDiskWorkspace: false });
  expect(Number(/^(\d+)s$/.exec(stop_grace_period)[1]) * 1000).toBeGreaterThan(settings.drainTime);
  expect(volumes).toEqual([`data:${imageVariables.CHANCERY_DATA}`]);
});

test.each(Object.keys(SECRETS))('the Compose file has no default for %s', (name) => {
  expect(() => servicesWith({ ...SECRETS, [name]: undefined })).toThrow(name);
});

needing('initdb', 'weed')("Compose's API and workers start together on its servers, and deliver a packet", async () => {
  const { postgres, s3 } = servicesWith(SECRETS);
  const database = await startPostgres();
  onTestFinished(database.stop);
  const user = postgres.environment.POSTGRES_USER;
  psql(`${database.url}/postgres`, `create role ${user} login`);
  psql(`${database.url}/postgres`, `create database ${user} owner ${user}`);
  const store = await startStore(scratch(), s3);
  const addressed = read('deploy/compose.yaml')
    .replace('postgres:5432', new URL(database.url).host)
    .replace('s3:8333', store);
  const { api, worker } = servicesWith(SECRETS, addressed);
  const image = { ...imageIn(scratch()), ...ON_LOOPBACK, AWS_EC2_METADATA_DISABLED: 'true' };
  const env = { ...image, ...api.environment };

  const containers = [api, ...Array(worker.deploy.replicas).fill(worker)].map(({ command, environment }) =>
    launch([...entrypoint, ...command], { ...image, ...environment }),
  );

  await expectToDeliver(containers[0], env);
  const url = await addressOf(containers[0]);
  const check = api.healthcheck.test.slice(1).map((word) => word.replace('http://127.0.0.1:8080', url));
  expect(await launch(check, env)).toMatchObject({ status: 0 });
  const roles = async () =>
    jsonLines((await launch(['chancery', 'workers', '--json'], env)).stdout).map(({ role }) => role);
  await expect.poll(async () => (await roles()).sort()).toEqual(['api', 'worker', 'worker']);
  expect((await fetch(`http://${store}/chancery`)).status).toBe(403);
  for (const container of containers) expect(await container.signal('SIGTERM')).toMatchObject({ status: 0 });
});
