import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { newDatabase, startPostgres } from '../test/support/servers.js';
import { contracts, sealAll } from './batch.js';
import { printRow, summary } from './measure.js';
import { batchForm, serving } from './service.js';

/** The batch on PostgreSQL and the folder vault beside the embedded run, then what a job of the service costs the database. */
export async function postgres({ documents, rounds }) {
  const folder = contracts(documents);
  const server = await startPostgres({ fsync: true });
  const newEnvironment = () => ({ CHANCERY_DATABASE_URL: newDatabase(server.url) });
  try {
    console.log(`\n${documents} documents on each back end`);
    const runs = Array.from({ length: rounds }, () => [
      sealAll(folder, documents),
      sealAll(folder, documents, newEnvironment()),
    ]);
    const [embedded, shared] = [0, 1].map((column) => summary(runs.map((round) => round[column])));
    printRow('SQLite', embedded);
    printRow('PostgreSQL', shared, `${(embedded.seconds / shared.seconds).toFixed(2)} of its throughput`);
    await costOfService(server, newEnvironment(), documents);
  } finally {
    server.stop();
  }
}

/** First the API alone accepts the batch, then one worker seals it. */
async function costOfService(server, env, documents) {
  const form = batchForm(documents);
  const client = new pg.Client(env.CHANCERY_DATABASE_URL);
  await client.connect();
  async function report(name, work) {
    const before = await usage(server, client);
    await work();
    const after = await usage(server, client);
    const [time, cpu, wal, size] = after.map((value, index) => (value - before[index]) / documents);
    console.log(
      `  ${name}: ${(1000 / time).toFixed(0)} jobs/s. A job takes ${cpu.toFixed(2)} ms of the database's CPU,`,
      `${(wal / 1000).toFixed(1)} KB of WAL and ${(size / 1000).toFixed(1)} KB of tables`,
    );
  }
  await serving(
    async ({ curl, until, start }) => {
      let id;
      await report('Accepting', async () => ({ id } = await curl('/v1/batches', '--config', form)));
      await report('Sealing', () => {
        start('worker');
        return until(`/v1/batches/${id}`, ({ delivered }) => delivered === documents);
      });
    },
    { flags: ['--no-worker'], env },
  );
  await client.end();
}

/** Milliseconds of time and of the server's CPU, and bytes of WAL and of tables. The probe's own CPU is left out. */
async function usage({ home }, client) {
  const query = `select pg_current_wal_lsn() - '0/0' as wal, pg_database_size(current_database()) as size`;
  const [{ wal, size }] = (await client.query(query)).rows;
  const [parent] = readFileSync(join(home, 'data/postmaster.pid'), 'utf8').split('\n');
  const children = readFileSync(`/proc/${parent}/task/${parent}/children`, 'utf8').trim().split(' ');
  const ticks = [parent, ...children.filter((pid) => Number(pid) !== client.processID)]
    .flatMap((pid) => readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ').slice(13, 17))
    .reduce((sum, field) => sum + Number(field), 0);
  return [performance.now(), 10 * ticks, Number(wal), Number(size)];
}
