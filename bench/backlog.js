import { cpSync, existsSync } from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import { openContext } from '../dist/app/open.js';
import { prepareJobs } from '../dist/engine/prepare.js';
import { declareObjects } from '../dist/engine/queries/objects.js';
import { submit } from '../dist/engine/submit.js';
import { Upload } from '../dist/engine/upload.js';
import { migrate, open } from '../dist/index.js';
import { newDatabase, psql, startPostgres } from '../test/support/servers.js';
import { here } from './measure.js';
import { serving } from './service.js';

const JOBS = 50_000;
const DAY = 86_400_000;

/** Uploaded seals, whose objects are on record but have no files. */
async function accept(data) {
  const chancery = await open({ data });
  await chancery.retention.policies.add({ name: 'default', inputs: '1d', artifacts: '1d', events: 'forever' });
  await chancery.close();
  const context = await openContext({ data, settings: { deadline: '3000d' } });
  await context.vault.blobs.verify();
  for (let first = 0; first < JOBS; first += 500) {
    const submissions = Array.from({ length: 500 }, (_, index) => {
      const upload = new Upload(context, 'default');
      const inputs = [{ objectId: upload.jobId, sha256: `${first + index}`.padStart(64, '0'), size: 1000 }];
      return { kind: context.kinds.seal, request: {}, upload, inputs, passwords: [] };
    });
    const candidates = await prepareJobs(context, 'default', submissions);
    await context.store.write(async (tx) => {
      for (const { job } of candidates) await declareObjects(tx, job, 'input', [job.id], job.acceptedAt);
      await submit(context, tx, candidates, context.worker.author());
    });
  }
  await context.close();
}

const since = Date.now() - 3 * DAY;
const ended = `update jobs set state = 'delivered', "finishedAt" = ${since} + "deadline" % ${DAY}, "resultSha256" = "inputSha256"`;
/** What is done to the accepted jobs. */
const SITUATIONS = {
  'waiting for a worker': `update jobs set "acceptedAt" = ${since}, "updatedAt" = ${since}, "readyAt" = ${since}`,
  'due for deletion': ended,
  'owed by the vault': `update jobs set deleted = 3; insert into copies (id, tenant, "schemaVersion", "jobId", class, layer, "hostId", "dueAt", "startedAt", "readyAt")
    select id || '.vault.' || id, tenant, 1, id, 'inputs', 'vault', '', ${since}, ${since}, 0 from jobs`,
};

async function timeRequests({ url, token }, execute) {
  for (const [situation, statements] of Object.entries(SITUATIONS)) {
    execute(statements);
    const medians = [];
    for (const path of ['/metrics', '/v1/retention/report?limit=100']) {
      const times = [];
      while (times.length < 9) {
        const started = performance.now();
        const answer = await fetch(url + path, { headers: { authorization: `Bearer ${token}` } });
        if (!answer.ok) throw new Error(await answer.text());
        await answer.text();
        times.push(performance.now() - started);
      }
      medians.push(times.sort((a, b) => a - b)[4].toFixed(0));
    }
    console.log(`  ${situation.padEnd(24)}/metrics ${medians[0]} ms, the retention report ${medians[1]} ms`);
  }
}

/** The two requests that look at all that is open or overdue. Each figure is the median of nine. */
export async function backlog() {
  const folder = here('.data/backlog');
  if (!existsSync(folder)) await accept(folder);
  const flags = ['--no-worker'];
  const copy = (data) => cpSync(folder, data, { recursive: true });
  const inSqlite = (statements) => {
    const database = new DatabaseSync(here('.data/data/chancery.db'), { timeout: 60_000 });
    database.exec(statements);
    database.close();
  };
  console.log(`\n${JOBS} jobs in SQLite`);
  await serving((service) => timeRequests(service, inSqlite), { flags, prepare: copy });

  const server = await startPostgres();
  const to = newDatabase(server.url);
  const inPostgres = (statements) => [statements, 'vacuum analyze'].map((each) => psql(to, each));
  async function move(data) {
    copy(data);
    await migrate({ data, to });
  }
  console.log(`\n${JOBS} jobs in PostgreSQL`);
  const env = { CHANCERY_DATABASE_URL: to };
  await serving((service) => timeRequests(service, inPostgres), { flags, env, prepare: move }).finally(server.stop);
}
