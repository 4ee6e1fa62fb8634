import { createHash } from 'node:crypto';
import type { Readable } from 'node:stream';
import { recordAction } from '../../../adapters/database/events.ts';
import type { Job } from '../../../adapters/database/schema.ts';
import { type Member, streamZip } from '../../../adapters/system/zip-stream.ts';
import { damaged } from '../../../adapters/vault/frames.ts';
import { isoTime } from '../../../core/clock.ts';
import { Refusal } from '../../../core/refusal.ts';
import { authorOf, type Caller } from '../../../engine/caller.ts';
import type { Context } from '../../../engine/context.ts';
import { getJob } from '../../../engine/queries/jobs.ts';
import { listPublicKeys } from '../verify-store.ts';
import { type BundleSummary, CONTENTS, MOST_MEMBERS, SIGNATURE, SUMS } from './contents.ts';
import { type BundleMember, findNames, gatherJob, recordMember } from './job.ts';
import { certificateOf, readmeOf } from './papers.ts';
import type { Selection } from './select.ts';

/** Nothing if the caller may not read the job's documents. `reasonCode` names the grant that lets them. */
export type FindAccess = (job: Job) => Promise<{ reasonCode?: string | undefined } | undefined>;

const A_TRANSACTION = 100;

/** Records the read on each job, and then gives the zip. `summary` is whole once that has been read to its end. */
export async function openBundle(
  context: Context,
  caller: Caller,
  { jobs, about }: Selection,
  findAccess: FindAccess,
): Promise<{ chunks: Readable; summary(): BundleSummary }> {
  const { store, clock, signers, pool } = context;
  const name = typeof about === 'string' ? about : (await findNames(context, about)).join(', ') || `job ${about.id}`;
  const readable = await recordReads(context, caller, jobs, findAccess);
  const now = clock.now();
  const summary: BundleSummary = { schemaVersion: 1, name, tenant: caller.tenant, createdAt: isoTime(now), jobs: [] };
  const signer = signers.checkpoints;

  async function* contents(): AsyncGenerator<BundleMember> {
    for (const [index, { id }] of jobs.entries()) {
      const number = String(index + 1).padStart(String(jobs.length).length, '0');
      // It may have been erased while the jobs before it were sent.
      const job = await store.read((db) => getJob(db, id));
      const { described, members } = await gatherJob(context, job, number, readable.has(id));
      summary.jobs.push(described);
      yield* members;
    }
    const keys = (await listPublicKeys(context)).map((key) => key.export({ type: 'spki', format: 'pem' }));
    yield recordMember('public-keys.pem', keys.join(''));
    yield recordMember(CONTENTS, `${JSON.stringify(summary, null, 2)}\n`);
    yield recordMember('certificate.pdf', await pool.run('certificate', certificateOf(summary, signer.keyId)));
    yield recordMember('README.txt', readmeOf(summary));
  }

  async function* signed(): AsyncGenerator<Member> {
    const digests = new Map<string, string>();
    for await (const member of contents()) {
      if (digests.size + 3 > MOST_MEMBERS) {
        const most = MOST_MEMBERS.toLocaleString('en');
        throw new Refusal(`A bundle holds ${most} files at most. Name a job, or a narrower subject.`, 'too_large');
      }
      yield { ...member, chunks: digesting(member, digests) };
    }
    // Evidence starts with "DSSEv1" and a checkpoint with "chancery/", so neither can pass for this list, or it for them.
    const lines = [...digests.keys()].sort().map((name) => `${digests.get(name)}  ${name}\n`);
    const sums = Buffer.from(lines.join(''));
    const idempotencyKey = createHash('sha256').update(sums).digest('hex');
    yield recordMember(SUMS, sums);
    yield recordMember(SIGNATURE, await signer.sign(sums, { idempotencyKey, signal: new AbortController().signal }));
  }
  return { chunks: streamZip(signed(), new Date(now)), summary: () => summary };
}

/** Gives the ids of the jobs whose documents go in. */
export async function recordReads(context: Context, caller: Caller, jobs: Job[], findAccess: FindAccess) {
  const readable = new Set<string>();
  for (let start = 0; start < jobs.length; start += A_TRANSACTION) {
    const some = jobs.slice(start, start + A_TRANSACTION);
    const accesses = await Promise.all(some.map(findAccess));
    await context.store.write(
      async (tx) => {
        for (const [index, job] of some.entries()) {
          const access = accesses[index];
          if (access) readable.add(job.id);
          const reasonCode = access ? access.reasonCode : 'without_documents';
          recordAction(tx, job, { action: 'bundled', reasonCode }, authorOf(context, caller));
        }
      },
      { locks: some },
    );
  }
  return readable;
}

async function* digesting({ name, chunks, sha256 }: BundleMember, digests: Map<string, string>) {
  const hash = createHash('sha256');
  for await (const chunk of chunks) {
    hash.update(chunk);
    yield chunk;
  }
  const found = hash.digest('hex');
  if (found !== (sha256 ?? found)) throw damaged();
  digests.set(name, found);
}
