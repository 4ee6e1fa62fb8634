import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { promisify } from 'node:util';
import { newDatabase, newPrefix, startPostgres, startS3 } from '../test/support/servers.js';
import { distant } from './distance.js';
import { CHANCERY, here } from './measure.js';
import { serving } from './service.js';
import { uploadSmall } from './workers.js';

const [NODE, MAIN] = CHANCERY;
const [BACKUP, DATA] = [here('.data/timed.backup'), here('.data/data')];
const [OBJECTS, REQUESTS] = [1000, 1500];

async function timed(env, ...args) {
  const started = performance.now();
  const { stdout } = await promisify(execFile)(NODE, [MAIN, ...args, '--json'], {
    env: { ...process.env, CHANCERY_DATA: DATA, ...env },
  });
  return { ...JSON.parse(stdout), seconds: (performance.now() - started) / 1000 };
}

/** A backup of small objects, and a restore that replays one small transaction after another. Each is the whole command. */
export async function backups() {
  const [postgres, s3] = await Promise.all([startPostgres({ fsync: true }), startS3()]);
  const near = { CHANCERY_DATABASE_URL: newDatabase(postgres.url), CHANCERY_S3_URL: newPrefix(s3.account, 'plain') };
  const bucket = await distant(near.CHANCERY_S3_URL, 20);
  const far = { ...near, CHANCERY_S3_URL: bucket.url };
  console.log('\nBackups, 20 ms from S3');
  async function restore() {
    const empty = await distant(newDatabase(postgres.url), 2);
    return timed({ ...far, CHANCERY_DATABASE_URL: empty.url }, 'restore', BACKUP).finally(empty.close);
  }
  async function run(service) {
    const { id } = await uploadSmall(service, OBJECTS);
    await service.until(`/v1/batches/${id}`, ({ open }) => open === 0);
    rmSync(BACKUP, { force: true });
    const made = await timed(far, 'backup', BACKUP);
    console.log(`  A backup of ${made.objects} objects: ${made.seconds.toFixed(1)} s`);

    const bare = await restore();
    console.log(`  Its restore, 2 ms from PostgreSQL: ${bare.seconds.toFixed(1)} s`);

    const { jobs } = await service.get('/v1/jobs?limit=100');
    for (let number = 0; number < REQUESTS; number++) {
      const headers = { authorization: `Bearer ${service.token}`, 'content-type': 'application/json' };
      const body = JSON.stringify({ reason: `${number}` });
      const answer = await fetch(`${service.url}/v1/jobs/${jobs[number % jobs.length].id}/holds`, {
        method: 'POST',
        headers,
        body,
      });
      const { detail } = await answer.json();
      if (!answer.ok) throw new Error(detail);
    }
    const { replayed, seconds } = await restore();
    const rate = (replayed - bare.replayed) / (seconds - bare.seconds);
    console.log(`  With ${replayed} entries: ${seconds.toFixed(1)} s, or ${rate.toFixed(0)} entries a second`);
  }
  await serving(run, { env: near }).finally(() => Promise.all([postgres.stop(), s3.stop()]));
  bucket.close();
}
