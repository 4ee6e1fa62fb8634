import { once } from 'node:events';
import { cpSync, rmSync } from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import { SMTPServer } from 'smtp-server';
import { migrate, open } from '../dist/index.js';
import { newDatabase, psql, startPostgres } from '../test/support/servers.js';
import { here } from './measure.js';
import { serving } from './service.js';

const [JOBS, EACH] = [500, 200];
const STATUSES = ['', 'downloaded', 'sent', 'bounced', 'failed', 'not-downloaded'];

/** Sends real packets, and then copies each one's delivery. Six in ten have downloaded, and one in a hundred bounced. */
async function prepare(data) {
  const onData = (stream, _, done) => stream.resume().on('end', done);
  const sink = new SMTPServer({ authOptional: true, disableReverseLookup: true, onData });
  await once(sink.listen(0, '127.0.0.1'), 'listening');
  const smtp = { host: '127.0.0.1', port: sink.server.address().port, from: 'office@school.example' };
  const chancery = await open({ data, settings: { smtp, publicUrl: 'https://school.example' } });
  const documents = [{ id: 'fees', file: here('../examples/enrolment/fees.pdf') }];
  const recipients = [{ channel: 'email', address: 'parent@home.example' }];
  await chancery.packet(Array.from({ length: JOBS }, (_, key) => ({ schemaVersion: 1, key, documents, recipients })));
  await chancery.close();
  sink.close();

  const db = new DatabaseSync(`${data}/chancery.db`);
  const changed = {
    id: `substr(id, 1, 33) || printf('%03x', n)`,
    downloadedAt: 'case when n % 10 > 3 then finishedAt end',
    finalStatus: `case when n % 100 = 1 then 'bounced' end`,
  };
  const columns = db.prepare(`select name from pragma_table_info('deliveries')`).all();
  db.exec(`with recursive copies(n) as (select 1 union all select n + 1 from copies where n < ${EACH - 1})
    insert or ignore into deliveries select ${columns.map(({ name }) => changed[name] ?? `"${name}"`)} from deliveries, copies`);
  // This process would count as a worker until its lease ran out, and keep the copy from moving.
  db.exec('update workers set aliveUntil = 0');
  db.close();
}

async function timePages({ get }) {
  const [{ id: batch }] = (await get('/v1/batches')).batches;
  for (const filter of [
    ...STATUSES.map((status) => status && `status=${status}`),
    `batch=${batch}&status=not-downloaded`,
  ]) {
    const times = [];
    for (let after = ''; times.length < 20; ) {
      const started = performance.now();
      const { next, detail } = await get(`/v1/deliveries?limit=100&${filter}${after}`);
      if (detail) throw new Error(`${filter}: ${detail}`);
      times.push(performance.now() - started);
      after = next ? `&after=${next}` : '';
    }
    const [median, slowest] = [10, 19].map((place) =>
      times
        .sort((a, b) => a - b)
        [place].toFixed(1)
        .padStart(7),
    );
    console.log(`  ${(filter.replace(batch, '{id}') || 'all').padEnd(36)}${median} ms, at most${slowest} ms`);
  }
}

/** Twenty pages of a hundred for each filter, over HTTP, on each back end. */
export async function deliveries() {
  const folder = here('.data/deliveries');
  rmSync(folder, { recursive: true, force: true });
  await prepare(folder);
  const copy = (data) => cpSync(folder, data, { recursive: true });
  console.log(`\n${JOBS * EACH} deliveries in SQLite`);
  await serving(timePages, { prepare: copy });

  const server = await startPostgres({ fsync: true });
  try {
    const to = newDatabase(server.url);
    async function move(data) {
      copy(data);
      await migrate({ data, to });
      psql(to, 'vacuum analyze');
    }
    console.log(`\n${JOBS * EACH} deliveries in PostgreSQL`);
    await serving(timePages, { env: { CHANCERY_DATABASE_URL: to }, prepare: move });
  } finally {
    server.stop();
  }
}
