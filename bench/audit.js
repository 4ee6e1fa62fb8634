import { cpSync, existsSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { migrate, open } from '../dist/index.js';
import { newDatabase, psql, startPostgres } from '../test/support/servers.js';
import { here } from './measure.js';
import { batchForm, serving } from './service.js';

const EVENTS = 1_000_000;
const JOBS = EVENTS / 8;
const A_RUN = 5000;
const PDF = here('../examples/enrolment/fees.pdf');

/** Gives a data directory whose events are those of real seals, and makes it if need be. */
async function history() {
  const [folder, draft] = [here('.data/history'), here('.data/history.draft')];
  if (existsSync(folder)) return folder;
  rmSync(draft, { recursive: true, force: true });
  const chancery = await open({ data: draft });
  const files = Array.from({ length: A_RUN }, (_, index) => `${draft}/${index}.pdf`);
  for (const file of files) symlinkSync(PDF, file);
  for (let first = 0; first < JOBS; first += A_RUN)
    await chancery.seal(files.map((file, index) => ({ file, id: `contract-${first + index}` })));
  for (const file of files) rmSync(file);
  await chancery.close();
  renameSync(draft, folder);
  return folder;
}

const dashboardRequests = ({ job, key, batch }) => [
  'health',
  'health/samples',
  'jobs?limit=50',
  'jobs?limit=50&state=parked&order=oldest',
  'jobs?limit=50&state=rejected',
  'jobs?limit=50&state=delivered',
  'jobs?limit=50&open=true',
  `jobs?search=${key}`,
  `jobs?search=${job.slice(-8)}`,
  `jobs/${job}/timeline`,
  'batches?limit=6',
  `batches/${batch}/documents?limit=50`,
  'templates',
  'retention/report?limit=100',
  'retention/policies',
  'retention/holds',
];

/** Each request is made for twenty jobs, spread over the log. */
async function timeRequests({ get, curl, until }, form) {
  const { id: batch } = await curl('/v1/batches', '--config', form);
  await until(`/v1/batches/${batch}`, ({ open }) => open === 0);
  const times = [];
  let requests;
  for (let number = 0; number < JOBS; number += JOBS / 20) {
    const key = `contract-${number}`;
    const [{ id: job }] = (await get(`/v1/jobs?key=${key}`)).jobs;
    requests = [
      `jobs/${job}/receipt`,
      `audit/checkpoint?since=${8 * number}`,
      ...dashboardRequests({ job, key, batch }),
    ];
    for (const [index, request] of requests.entries()) {
      const started = performance.now();
      const { detail } = await get(`/v1/${request}`);
      if (detail) throw new Error(`${request}: ${detail}`);
      times[index] = [...(times[index] ?? []), performance.now() - started].sort((a, b) => a - b);
    }
  }
  for (const [index, request] of requests.entries()) {
    const [median, slowest] = [times[index][10], times[index].at(-1)].map((time) => time.toFixed(1).padStart(7));
    console.log(`  ${request.replace(/[\da-f-]{36}/, '{id}').padEnd(44)}${median} ms, at most${slowest} ms`);
  }
  const started = performance.now();
  const { verified, events, reason } = await curl('/v1/audit/verify', '-X', 'POST');
  if (!verified) throw new Error(reason);
  console.log(`  ${events} events are verified in ${((performance.now() - started) / 1000).toFixed(1)} s`);
}

/** Proofs and the dashboard's requests over HTTP, with a million events, on each back end. */
export async function audit({ documents }) {
  const time = (service) => timeRequests(service, batchForm(documents));
  const folder = await history();
  const copy = (data) => cpSync(folder, data, { recursive: true });
  console.log(`\n${EVENTS} events in SQLite`);
  await serving(time, { prepare: copy });

  const server = await startPostgres({ fsync: true });
  try {
    const to = newDatabase(server.url);
    async function prepare(data) {
      copy(data);
      await migrate({ data, to });
      psql(to, 'vacuum analyze');
    }
    console.log(`\n${EVENTS} events in PostgreSQL`);
    await serving(time, { env: { CHANCERY_DATABASE_URL: to }, prepare });
  } finally {
    server.stop();
  }
}
