import pMap from 'p-map';
import { v7 as uuid } from 'uuid';
import type { Document } from '../../inputs/documents.ts';
import { classify, type Failure } from '../../lifecycle/errors.ts';
import type { Fingerprint, Input } from '../../pool/input.ts';
import { acceptJobs } from '../../store/jobs.ts';
import { JOB_SCHEMA_VERSION, type Job } from '../../store/schema.ts';
import { type Details, detailsOf, unreadableKey } from '../details.ts';
import { rejectJob } from '../outcomes.ts';
import type { Item, Run } from './run.ts';

const A_TRANSACTION = 100;
/** Enough to keep the threads busy while one group waits for a large file. */
const GROUPS_AT_ONCE = 10;

/** Gives each document a durable job: the one that holds its key already, or a new one. */
export async function accept(run: Run, documents: Document[]): Promise<Item[]> {
  const groups = Array.from({ length: Math.ceil(documents.length / A_TRANSACTION) }, (_, index) =>
    documents.slice(index * A_TRANSACTION, (index + 1) * A_TRANSACTION),
  );
  return (await pMap(groups, (group) => acceptGroup(run, group), { concurrency: GROUPS_AT_ONCE })).flat();
}

async function acceptGroup(run: Run, documents: Document[]): Promise<Item[]> {
  const { store, keyring, worker } = run.context;
  const candidates = await Promise.all(
    documents.map(async (document) => {
      const found = await examine(run, document);
      return { document, found, draft: draftJob(run, document, 'sha256' in found ? found : undefined) };
    }),
  );
  run.signal.throwIfAborted();
  return store.write(async (tx) => {
    const holders = await acceptJobs(
      tx,
      candidates.map(({ draft }) => draft),
      worker.author(),
    );
    const items: Item[] = [];
    for (const { document, found, draft } of candidates) {
      const job = holders.get(draft.keyDigest) ?? draft;
      if ('sha256' in found) items.push({ document, job, wakeAt: 0, ...compare(run, job, document, found) });
      else
        items.push({
          document,
          job: (await rejectJob(tx, keyring, job, found, worker.author())) ?? job,
          wakeAt: 0,
          tried: true,
        });
    }
    return items;
  });
}

function examine({ context, signal }: Run, { path }: Document): Promise<Omit<Input, 'path'> | Failure> {
  return context.pool.run('fingerprint', { path, maxSize: context.settings.maxFileSize }, { signal }).catch(classify);
}

function draftJob({ context, hasProgram }: Run, { path, id: given }: Document, found: Fingerprint | undefined): Job {
  const { keyring, settings, worker, clock } = context;
  const id = uuid();
  const now = clock.now();
  const keyDigest = keyring.digest(settings.tenant, found ? [given ?? found.sha256] : unreadableKey(path));
  const key = keyring.newJobKey(id);
  return {
    id,
    tenant: settings.tenant,
    schemaVersion: JOB_SCHEMA_VERSION,
    kind: 'seal',
    keyDigest,
    heldKey: keyDigest,
    previousJobId: null,
    state: 'accepted',
    epoch: 0,
    attempt: 0,
    unknownFailures: 0,
    workerId: worker.id,
    needsProgram: hasProgram ? 1 : 0,
    inputSha256: found?.sha256 ?? null,
    inputSize: found?.size ?? 0,
    resultSha256: null,
    keyId: null,
    errorClass: null,
    reason: null,
    details: key.lock(JSON.stringify({ path, id: given } satisfies Details)),
    wrappedKey: key.wrapped,
    acceptedAt: now,
    readyAt: now,
    deadline: now + settings.deadline,
    updatedAt: now,
    finishedAt: null,
  };
}

/** An unsigned job for this very path is no conflict: its attempt will find that the file has changed, and free the id. */
function compare(
  { context }: Run,
  job: Job,
  { path }: Document,
  { sha256, stamp }: Omit<Input, 'path'>,
): Partial<Item> {
  if (job.inputSha256 === sha256) return { stamp };
  if (job.resultSha256 === null && detailsOf(context.keyring, job).path === path) return {};
  const reason = `Its id belongs to job ${job.id}, which has other content. Give this document a new id.`;
  return { conflict: { inputSha256: sha256 }, failure: { errorClass: 'key_conflict', reason } };
}
