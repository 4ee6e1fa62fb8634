import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { contracts } from './batch.js';
import { CHANCERY, here, measure, PYTHON } from './measure.js';

const data = here('.data/data');

/** Lends `use` a new `chancery serve`, with its worker. Uploads and downloads go through curl. */
export async function serving(use, { flags = [], env = {}, prepare = () => {} } = {}) {
  rmSync(data, { recursive: true, force: true });
  await prepare(data);
  const [node, main] = CHANCERY;
  const options = { env: { ...process.env, ...env, CHANCERY_DATA: data }, stdio: ['ignore', 'pipe', 'ignore'] };
  const token = String(execFileSync(node, [main, 'tokens', 'create', '--role', 'admin'], options)).trim();
  const children = [];
  const start = (...args) => children[children.push(spawn(node, [main, ...args], options)) - 1];
  const server = start('serve', '--port', '0', ...flags);
  const url = /http\S+/.exec(await once(server.stdout, 'data'))[0];
  const authorization = `Bearer ${token}`;
  const get = async (path) => (await fetch(url + path, { headers: { authorization } })).json();
  async function curl(path, ...args) {
    const all = ['-sS', '--fail-with-body', '-H', `Authorization: ${authorization}`, url + path, ...args];
    const { stdout } = await promisify(execFile)('curl', all, { maxBuffer: Infinity });
    return stdout && JSON.parse(stdout);
  }
  async function until(path, isDone) {
    for (let found = await get(path); ; found = await get(path)) {
      if (isDone(found)) return found;
      await delay(250);
    }
  }
  try {
    await use({ get, curl, until, start, url, token, pid: server.pid });
  } finally {
    await Promise.all(children.map((child) => child.kill() && once(child, 'exit')));
    rmSync(data, { recursive: true });
  }
}

async function roundTrip({ curl, until }, file) {
  const packet = JSON.stringify({ schemaVersion: 1, key: file, documents: [{ id: 'scans' }] });
  const { id } = await curl('/v1/packets', '--form-string', `packet=${packet}`, '-F', `scans=@${file}`);
  const job = await until(`/v1/jobs/${id}`, ({ state }) => state === 'delivered' || state === 'rejected');
  if (job.reason) throw new Error(job.reason);
  await curl(`/v1/jobs/${id}/artifacts/packet.pdf`, '-o', '/dev/null');
  return job.artifacts[0].size;
}

/** What uploading, signing and downloading 500 MB add to the peak of a server that has made one small packet. */
export async function transfer() {
  const file = here('.data/scans-500.pdf');
  const make = `import pathlib, sys; from generate_packets import document; document(pathlib.Path(sys.argv[1]), 250, 2 * 10**6)`;
  if (!existsSync(file)) measure(['env', `PYTHONPATH=${here('.')}`, PYTHON, '-c', make, file]);
  await serving(async (service) => {
    const peak = () => 1024 * /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${service.pid}/status`, 'utf8'))[1];
    await roundTrip(service, here('../examples/enrolment/fees.pdf'));
    writeFileSync(`/proc/${service.pid}/clear_refs`, '5');
    const [before, started] = [peak(), performance.now()];
    const size = await roundTrip(service, file);
    const [megabytes, seconds] = [(peak() - before) / 1e6, (performance.now() - started) / 1000];
    console.log(
      `\n${(size / 1e6).toFixed(0)} MB uploaded, signed and downloaded in ${seconds.toFixed(1)} s: ${megabytes.toFixed(0)} MB added`,
    );
  });
}

/** Gives the path of a curl configuration that uploads the contracts as one batch. */
export function batchForm(documents) {
  const folder = contracts(documents);
  const rows = readFileSync(`${folder}/list.csv`, 'utf8')
    .trim()
    .split('\r\n')
    .slice(1)
    .map((row) => row.split(','));
  const described = Object.fromEntries(rows.map(([file, password]) => [file, { password: { password } }]));
  writeFileSync(here('.data/batch.json'), JSON.stringify({ documents: described }));
  const parts = [`batch=<${here('.data/batch.json')}`, ...rows.map(([file]) => `file=@${folder}/${file}`)];
  writeFileSync(here('.data/batch.curl'), parts.map((part) => `form = "${part}"`).join('\n'));
  return here('.data/batch.curl');
}

/** How long status requests take, fifty a second, from the start of a batch's upload to its end. */
export async function latency({ documents }) {
  const form = batchForm(documents);
  await serving(async ({ get, curl, until }) => {
    const { id } = await curl('/v1/seals', '-F', `file=@${here('../examples/enrolment/fees.pdf')}`);
    await until(`/v1/jobs/${id}`, ({ state }) => state === 'delivered');
    const timed = [];
    const asking = setInterval(() => {
      const asked = performance.now();
      timed.push(get(`/v1/jobs/${id}`).then(() => performance.now() - asked));
    }, 20);
    const started = performance.now();
    const batch = await curl('/v1/batches', '--config', form);
    const uploaded = performance.now();
    const { delivered } = await until(`/v1/batches/${batch.id}`, ({ open }) => open === 0);
    clearInterval(asking);
    if (delivered !== documents) throw new Error(`Only ${delivered} of ${documents} documents were sealed.`);
    const times = (await Promise.all(timed)).sort((a, b) => a - b);
    const [median, p99] = [0.5, 0.99].map((share) => times[Math.floor(share * times.length)].toFixed(1));
    const [upload, rest] = [uploaded - started, performance.now() - uploaded].map((time) => (time / 1000).toFixed(1));
    console.log(`\n${documents} documents over HTTP: accepted in ${upload} s, and all sealed ${rest} s later`);
    console.log(`  ${times.length} status requests: median ${median} ms, p99 ${p99} ms`);
  });
}
