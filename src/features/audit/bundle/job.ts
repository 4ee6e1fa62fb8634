import { basename } from 'node:path';
import type { Job } from '../../../adapters/database/schema.ts';
import { select } from '../../../adapters/database/statements.ts';
import type { Member } from '../../../adapters/system/zip-stream.ts';
import { isoOrNull, isoTime } from '../../../core/clock.ts';
import { envelopeText } from '../../../core/evidence/envelope.ts';
import type { Statement } from '../../../core/evidence/statement.ts';
import type { Context } from '../../../engine/context.ts';
import { decryptDetails, signsPdfs } from '../../../engine/details.ts';
import { listOriginals, readOriginal } from '../../../engine/originals.ts';
import { isDeleted } from '../../../engine/queries/jobs.ts';
import { loadOutputs, readArtifact } from '../../../engine/signing/outputs.ts';
import { makeReceipt } from '../receipt.ts';
import type { BundledDocument, BundledJob } from './contents.ts';
import { namer, prefixed, typeOfOriginal } from './names.ts';

/** A document's `sha256` is what its bytes must turn out to have. */
export type BundleMember = Member & { sha256?: string };

export function recordMember(name: string, content: string | Uint8Array): BundleMember {
  const bytes = Buffer.from(content);
  return { name, size: bytes.length, chunks: [bytes] };
}

/** The words that people know a job by, the most telling first. None once its details have been deleted. */
export async function findNames({ keyring, store }: Context, job: Job): Promise<string[]> {
  const { key, id, reference, path } = decryptDetails(keyring, job);
  const [item] =
    path || job.kind !== 'seal' ? [] : await store.read((db) => select(db, 'batchItems', { jobId: job.id }));
  const file = job.kind === 'seal' && basename(item ? keyring.jobKey(job).decrypt(item.name) : path);
  return [...new Set([key?.join(' / ') ?? id, reference, file].flatMap((name) => name || []))];
}

/** What a bundle says of one job, and the members of its folder. No document is read yet. */
export async function gatherJob(context: Context, job: Job, number: string, mayRead: boolean) {
  const names = await findNames(context, job);
  const folder = prefixed(number, names[0]?.replace(/\.pdf$/i, '') ?? '');
  const receipt = await makeReceipt(context, job);
  const statement: Statement | undefined =
    (receipt.evidence && JSON.parse(Buffer.from(receipt.evidence.payload, 'base64').toString())) ?? undefined;
  const members = [recordMember(`${folder}/receipt.json`, `${JSON.stringify(receipt, null, 2)}\n`)];
  if (receipt.evidence) members.push(recordMember(`${folder}/evidence.json`, envelopeText(receipt.evidence)));

  const nameFor = namer();
  function include(prefix: string, found: { name: string; sha256: string; size: number }, chunks: Member['chunks']) {
    if (!mayRead) return { ...found, member: null, state: 'withheld' } as const;
    const member = `${folder}/${nameFor(prefix, found.name)}`;
    members.push({ ...found, name: member, chunks });
    return { ...found, member, state: 'included' } as const;
  }

  const originals = (await listOriginals(context, job)).map((original): BundledDocument => {
    const { sha256, size, objectId } = original;
    const found = { name: typeOfOriginal(job, original, statement).name, sha256, size };
    if (!objectId) return { ...found, member: null, state: original.state === 'deleted' ? 'deleted' : 'not_kept' };
    // The evidence lists a letter's images apart, and only those that the letter shows.
    const isImage = statement?.predicate.inputs.every(({ digest }) => digest.sha256 !== sha256);
    return include(isImage ? 'image' : 'original', found, readOriginal(context, job, { objectId, size }));
  });
  // Once a packet's manifest is deleted, only its evidence knows what it was made of.
  if (originals.length === 0)
    for (const { digest, size } of statement?.predicate.inputs ?? [])
      originals.push({ name: digest.sha256, ...digest, size, member: null, state: 'not_kept' });

  const isReleased = job.resultSha256 !== null && job.state !== 'committed';
  const outputs = isReleased ? await loadOutputs(context, job) : undefined;
  const files = new Map(outputs?.files.map((file) => [file.name, file]));
  const absence = !signsPdfs(job) ? 'not_kept' : isDeleted(job, 'artifacts') ? 'deleted' : 'not_released';
  const results = (statement?.subject ?? []).map(({ name, digest }): BundledDocument => {
    const file = files.get(name);
    if (!outputs || !file?.signed) return { name, ...digest, size: null, member: null, state: absence };
    return include('result', { name, ...digest, size: file.signed.size }, readArtifact(context, job, outputs, file));
  });

  const { id, kind, state, supersedes } = job;
  const described: BundledJob = {
    id,
    folder,
    name: names.join(', ') || null,
    kind,
    state,
    acceptedAt: isoTime(job.acceptedAt),
    supersedes,
    supersededBy: job.supersededBy,
    withdrawnAt: isoOrNull(job.withdrawnAt),
    evidence: statement ? 'included' : job.resultSha256 === null ? 'not_signed' : 'expired',
    originals,
    results,
  };
  return { described, members };
}
