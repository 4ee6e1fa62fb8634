import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { cpus } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import pg from 'pg';
import { newDatabase, newPrefix, startPostgres, startS3 } from '../test/support/servers.js';
import { distant } from './distance.js';
import { CHANCERY, here } from './measure.js';
import { serving } from './service.js';

const [NODE, MAIN] = CHANCERY;
const BACKUP = here('.data/workers.backup');
const [WARM_UP, MEASURED] = [6000, 8000];

export async function uploadSmall({ url, token }, count) {
  const [pdf, body] = [readFileSync(here('../examples/enrolment/fees.pdf')), new FormData()];
  for (let number = 0; number < count; number++)
    body.append('file', new Blob([pdf, `\n%${number}\n`]), `${number}.pdf`);
  const headers = { authorization: `Bearer ${token}` };
  const batch = await (await fetch(`${url}/v1/batches`, { method: 'POST', headers, body })).json();
  if (batch.total !== count) throw new Error(batch.detail);
  return batch;
}

function idleTime() {
  return cpus().reduce((sum, { times }) => sum + times.idle, 0) / cpus().length;
}

/**
 * Accepts `backlog` seals nearby, and lends `use` the function that runs some workers from afar, and measures what they
 * finish once they are warm.
 */
async function withBacklog({ postgres, s3, toDatabase, toS3, backlog, hasBackup }, use) {
  const near = {
    CHANCERY_DATABASE_URL: newDatabase(postgres.url),
    ...(s3 && { CHANCERY_S3_URL: newPrefix(s3.account, 'plain') }),
  };
  const database = await distant(near.CHANCERY_DATABASE_URL, toDatabase);
  const bucket = s3 && (await distant(near.CHANCERY_S3_URL, toS3));
  const envWith = (more) => ({ ...process.env, CHANCERY_DATA: here('.data/data'), CHANCERY_THREADS: '1', ...more });
  const far = { CHANCERY_DATABASE_URL: database.url, ...(s3 && { CHANCERY_S3_URL: bucket.url }) };
  const command = async (...args) => (await promisify(execFile)(NODE, [MAIN, ...args], { env: envWith(near) })).stdout;
  const client = new pg.Client(near.CHANCERY_DATABASE_URL);
  await client.connect();
  async function look() {
    const [{ count }] = (await client.query(`select count(*) from jobs where state = 'delivered'`)).rows;
    return [Number(count), performance.now(), database.trips, idleTime()];
  }
  async function run(count, concurrency) {
    const env = envWith({ ...far, ...(concurrency && { CHANCERY_WORKER_CONCURRENCY: concurrency }) });
    const workers = Array.from({ length: count }, () =>
      spawn(NODE, [MAIN, 'worker'], { env, stdio: ['ignore', 'ignore', 'pipe'] }),
    );
    await Promise.all(workers.map(({ stderr }) => once(stderr, 'data')));
    await delay(WARM_UP);
    const before = await look();
    await delay(MEASURED);
    const after = await look();
    await Promise.all(workers.map((worker) => worker.kill() && once(worker, 'exit')));
    if (after[0] === backlog) throw new Error('The backlog ran out.');
    const [jobs, time, trips, idle] = after.map((value, index) => value - before[index]);
    return { rate: (1000 * jobs) / time, trips: trips / jobs, busy: 1 - idle / time };
  }
  let result;
  async function prepare(service) {
    rmSync(BACKUP, { force: true });
    if (hasBackup) await command('backup', BACKUP);
    await uploadSmall(service, backlog);
    await client.query('vacuum analyze');
    result = await use(run);
  }
  await serving(prepare, { flags: ['--no-worker'], env: near }).finally(() => client.end());
  for (const proxy of [database, bucket]) proxy?.close();
  return result;
}

const print = (name, { rate, trips, busy }, base = rate) =>
  console.log(
    `  ${name.padEnd(24)}${rate.toFixed(1).padStart(6)} jobs/s, ${(rate / base).toFixed(2)} of the first,`,
    `${trips.toFixed(1)} round trips a job, cores ${(100 * busy).toFixed(0)}% busy`,
  );

/** More workers on one tenant's seals, with PostgreSQL 10 ms away and a backup made. */
export async function workers() {
  const postgres = await startPostgres({ fsync: true });
  console.log('\nWorkers with workerConcurrency 4, 10 ms from PostgreSQL');
  await withBacklog({ postgres, toDatabase: 10, backlog: 7000, hasBackup: true }, async (run) => {
    let base;
    for (const count of [1, 2, 4, 8]) {
      const measured = await run(count, 4);
      base ??= measured.rate;
      print(`${count}`, measured, base);
    }
    print('1, a job at a time', await run(1, 1), base);
  }).finally(postgres.stop);
}

/** One worker with and without a backup, in turns. */
export async function journalCost({ rounds }) {
  const [postgres, s3] = await Promise.all([startPostgres({ fsync: true }), startS3()]);
  console.log('\nOne worker, 2 ms from PostgreSQL and 20 ms from S3');
  const measure = (hasBackup) =>
    withBacklog({ postgres, s3, toDatabase: 2, toS3: 20, backlog: 7000, hasBackup }, (run) => run(1));
  try {
    for (let round = 0; round < rounds; round++) {
      const without = await measure(false);
      print('without a backup', without);
      print('with one', await measure(true), without.rate);
    }
  } finally {
    await Promise.all([postgres.stop(), s3.stop()]);
  }
}
