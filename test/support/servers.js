// Real servers of our own on loopback. The benchmark starts them too, so this is plain JavaScript.
import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { on, once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { S3 } from '@aws-sdk/client-s3';

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
process.env.AWS_EC2_METADATA_DISABLED = 'true';

export const PGBOUNCER = '/usr/sbin/pgbouncer';
const POSTGRES = '/usr/lib/postgresql';
const postgresFolders = existsSync(POSTGRES)
  ? readdirSync(POSTGRES).map((version) => `${POSTGRES}/${version}/bin`)
  : [];
/** Where `.ci/run` installs the programs that Debian does not have. */
const TOOLS = fileURLToPath(new URL('../../.tools/bin', import.meta.url));
// Debian's own `psql` is a script that takes longer to start than most queries to run.
export const PATH = [...postgresFolders, process.env.PATH, TOOLS].join(':');

export const isInstalled = (program) =>
  program.startsWith('/') ? existsSync(program) : PATH.split(':').some((folder) => existsSync(join(folder, program)));

/** Below the range that the system hands out by itself, so that a port stays free while its server restarts. */
export async function freePort() {
  for (;;) {
    const port = 12_000 + Math.floor(Math.random() * 20_000);
    const probe = createServer().listen(port, '127.0.0.1');
    if (await once(probe, 'listening').catch(() => {})) return once(probe.close(), 'close').then(() => port);
  }
}

/** PostgreSQL and PgBouncer will not run as root. */
function serverHome(prefix) {
  const home = mkdtempSync(join(tmpdir(), prefix));
  const user = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
  const own = (path) => user.uid && chownSync(path, user.uid, user.gid);
  own(home);
  function write(name, content) {
    writeFileSync(join(home, name), content, { mode: 0o600 });
    own(join(home, name));
    return join(home, name);
  }
  return { home, user, write };
}

/** With `tls`, a key and its certificate as PEM, it takes no other connection. */
export async function startPostgres({ fsync = false, tls = undefined } = {}) {
  const { home, user, write } = serverHome('chancery-pg-');
  const run = (program, ...args) =>
    execFileSync(program, ['-D', join(home, 'data'), ...args], { ...user, cwd: home, env: { PATH }, stdio: 'ignore' });
  const port = await freePort();
  const options = `-h 127.0.0.1 -p ${port} -k ${home} -c fsync=${fsync} -c full_page_writes=${fsync} -c max_connections=200`;
  const start = () => run('pg_ctl', '--wait', '-o', options, 'start');
  const crash = () => existsSync(join(home, 'data/postmaster.pid')) && run('pg_ctl', '--mode=immediate', 'stop');
  run('initdb', '--no-sync', '--auth=trust', '--username=test', '--encoding=UTF8');
  if (tls) {
    write('data/server.key', tls.key);
    write('data/server.crt', tls.certificate);
    write('data/postgresql.auto.conf', 'ssl = on');
    write('data/pg_hba.conf', 'hostssl all all all trust');
  }
  start();
  return {
    url: `postgres://test@127.0.0.1:${port}`,
    home,
    start,
    crash,
    stop() {
      crash();
      rmSync(home, { recursive: true });
    },
  };
}

/** PgBouncer in transaction mode, before the server at `url`. Its few connections change hands at every transaction. */
export async function startPgBouncer(url) {
  const { home, user, write } = serverHome('chancery-pgbouncer-');
  const port = await freePort();
  const settings = [
    ...[
      '[databases]',
      `* = host=127.0.0.1 port=${new URL(url).port} user=test`,
      '[pgbouncer]',
      'listen_addr = 127.0.0.1',
    ],
    ...[`listen_port = ${port}`, 'unix_socket_dir =', 'auth_type = any', 'pool_mode = transaction'],
    ...['default_pool_size = 5', 'server_round_robin = 1', 'log_connections = 0', 'log_disconnections = 0'],
  ];
  const child = spawn(PGBOUNCER, [write('pgbouncer.ini', settings.join('\n'))], {
    ...user,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  for await (const [said] of on(child.stderr, 'data')) if (String(said).includes('process up')) break;
  child.stderr.resume();
  async function stop() {
    if (child.kill('SIGKILL')) await once(child, 'exit');
    rmSync(home, { recursive: true });
  }
  return { url: `postgres://test@127.0.0.1:${port}`, stop };
}

export const psql = (url, query) =>
  execFileSync('psql', ['-XAtq', url, '-c', query], {
    env: { PATH },
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
    stdio: 'pipe',
  }).trim();

/** Gives the URL of a new database on the server at `url`. */
export function newDatabase(url) {
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  psql(`${url}/postgres`, `create database ${name}`);
  return `${url}/${name}`;
}

/** SeaweedFS, with the buckets `plain` and `versioned`. */
export async function startS3() {
  const home = mkdtempSync(join(tmpdir(), 'chancery-s3-'));
  const credentials = [{ accessKey: 'test', secretKey: randomUUID() }];
  writeFileSync(
    join(home, 's3.json'),
    JSON.stringify({ identities: [{ name: 'test', credentials, actions: ['Admin'] }] }),
  );
  const ports = {};
  for (const part of ['master', 'volume', 'filer', 's3'])
    for (const kind of ['port', 'port.grpc']) ports[`-${part}.${kind}`] = await freePort();
  const options = {
    ...ports,
    '-dir': home,
    '-ip': '127.0.0.1',
    '-ip.bind': '127.0.0.1',
    '-master.telemetry': false,
    '-master.peers': 'none',
    '-master.volumeSizeLimitMB': 2048,
    '-volume.max': 64,
    '-volume.minFreeSpace': '100MiB',
    '-s3': true,
    '-s3.port.iceberg': 0,
    '-s3.config': join(home, 's3.json'),
  };
  const account = { endpoint: `http://127.0.0.1:${ports['-s3.port']}`, secret: credentials[0].secretKey };
  let child;

  async function start() {
    const flags = Object.entries(options).map((option) => option.join('='));
    child = spawn('weed', [`-logdir=${home}`, 'server', ...flags], {
      cwd: home,
      env: { PATH, HOME: home },
      stdio: 'ignore',
    });
    for (let tries = 0; ; tries++) {
      const failure = await prepare(s3Client(account)).catch((error) => error);
      if (!failure) return;
      if (tries > 300 || child.exitCode !== null) throw failure;
      await delay(200);
    }
  }
  const crash = () => (child.kill('SIGKILL') ? once(child, 'exit') : undefined);
  async function stop() {
    await crash();
    rmSync(home, { recursive: true });
  }
  await start().catch((error) => stop().then(() => Promise.reject(error)));
  return { account, start, crash, stop };
}

async function prepare(s3) {
  for (const Bucket of ['plain', 'versioned']) {
    await s3.headBucket({ Bucket }).catch(() => s3.createBucket({ Bucket }));
    await s3.putObject({ Bucket, Key: 'ready', Body: 'x'.repeat(4096) });
  }
  await s3.putBucketVersioning({ Bucket: 'versioned', VersioningConfiguration: { Status: 'Enabled' } });
}

export const s3Client = ({ endpoint, secret }) =>
  new S3({
    endpoint,
    region: 'us-east-1',
    forcePathStyle: true,
    maxAttempts: 1,
    credentials: { accessKeyId: 'test', secretAccessKey: secret },
  });

/** Gives the `s3Url` of a new prefix. */
export const newPrefix = ({ endpoint, secret }, bucket = 'versioned') =>
  `s3://test:${secret}@${bucket}/${randomUUID()}?endpoint=${endpoint}&region=us-east-1`;

/** Every version, delete marker and unfinished upload under an `s3Url`. */
export async function objectsAt(s3Url) {
  const { hostname: Bucket, pathname, password, searchParams } = new URL(s3Url);
  const s3 = s3Client({ endpoint: searchParams.get('endpoint'), secret: password });
  const Prefix = `${pathname.slice(1)}/`;
  const { Versions = [], DeleteMarkers = [] } = await s3.listObjectVersions({ Bucket, Prefix });
  const { Uploads = [] } = await s3.listMultipartUploads({ Bucket, Prefix });
  return [...Versions, ...DeleteMarkers, ...Uploads].map(({ Key }) => Key.slice(Prefix.length));
}
