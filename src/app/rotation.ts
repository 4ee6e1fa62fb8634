import { jobKeysAfter, listKeys, rewrapKey } from '../adapters/database/keys.ts';
import { update } from '../adapters/database/statements.ts';
import type { Transaction } from '../adapters/database/store.ts';
import { sleep } from '../core/clock.ts';
import { random } from '../core/encryption.ts';
import { type Caller, recordAs } from '../engine/caller.ts';
import type { Context } from '../engine/context.ts';
import { HEARTBEATS_PER_LEASE } from '../engine/periodic.ts';
import { checkMaster } from '../engine/register.ts';
import { dropEarlierKeys } from '../features/backup/earlier-keys.ts';

const PAGE = 200;

/**
 * The jobs' keys get a new wrapping key, so that the old master key and an old copy of the database together
 * open nothing that is stored from here on. Run again after a crash, it finishes the work.
 */
export async function rotateMaster(context: Context, caller: Caller): Promise<number> {
  const { store, keyring, clock, settings, worker } = context;
  const { master } = keyring;
  let count = 0;
  await checkMaster(context);
  await store.write(async ({ db }) => {
    const stored = await listKeys(db);
    // A file that another host's rotation has left behind must not pass for a rotation that has begun.
    for (const { wrapped, purpose } of stored) await master.unwrap(wrapped, purpose);
    await master.renew(stored);
  });
  const others = await store.read((db) => worker.peers(db));
  const beat = others.length > 0 ? Math.ceil(settings.lease / HEARTBEATS_PER_LEASE) : 0;
  await keyring.refresh();
  await keyring.add({ wrapping: random(32) }, clock.now() + 2 * beat);
  if (beat > 0) await sleep(clock, 3 * beat, new AbortController().signal);

  for (let after: string | undefined = ''; after !== undefined; ) {
    const from: string = after;
    const ids: string[] = await store.write((tx) => rewrapJobs(context, tx, from));
    count += ids.length;
    after = ids.at(-1);
  }
  await store.write(async (tx) => {
    for (const row of await listKeys(tx.db)) {
      const wrapped = await master.wrap(await master.unwrap(row.wrapped, row.purpose), row.purpose);
      await rewrapKey(tx, { ...row, wrapped });
    }
    recordAs(context, tx, caller, { action: 'keys_rotated', subject: 'master' });
  });
  await dropEarlierKeys(context);
  return count;
}

async function rewrapJobs({ keyring }: Context, { db }: Transaction, after: string): Promise<string[]> {
  const jobs = await jobKeysAfter(db, after, PAGE);
  for (const job of jobs) {
    const anew = (wrapped: string) => wrapped && keyring.newJobKey(job.id, keyring.jobKey(job, wrapped).bytes).wrapped;
    const { id, wrappedKey, workingKey, artifactKey } = job;
    const keys = {
      wrappedKey: anew(wrappedKey),
      workingKey: workingKey && anew(workingKey),
      artifactKey: artifactKey && anew(artifactKey),
    };
    await update(db, 'jobs', keys, { id });
  }
  return jobs.map(({ id }) => id);
}
