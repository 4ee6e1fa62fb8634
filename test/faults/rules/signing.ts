import { verify } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { filesIn, sha256 } from '../../support/folders.ts';
import { by, byJob } from './rows.ts';

const signedBytes = (payload) =>
  Buffer.from(`DSSEv1 28 application/vnd.in-toto+json ${Buffer.byteLength(payload)} ${payload}`);
const payloadOf = (bytes) => /^DSSEv1 \d+ \S+ \d+ (.*)$/s.exec(bytes.toString())[1];

export function* signatures({ jobs, signatures, events }) {
  for (const [key, found] of by(signatures, ({ tenant, keyDigest }) => `${tenant} ${keyDigest}`))
    if (found.length > 1) yield `key ${key} has ${found.length} signatures`;
  const [stored, commits] = [byJob(signatures), byJob(events.filter(({ to }) => to === 'committed'))];
  for (const { id, state, resultSha256 } of jobs) {
    const counts = [stored.get(id)?.length ?? 0, commits.get(id)?.length ?? 0, Number(resultSha256 !== null)];
    const wanted = state === 'rejected' ? counts[2] : Number(['committed', 'purged', 'delivered'].includes(state));
    if (counts.some((count) => count !== wanted))
      yield `job ${id} is ${state}, with [${counts}] signatures, commits and results`;
  }
}

export function* signerRecord({ calls, documentCalls }, { signerCalls = [], documentSignerCalls = [] }) {
  const keyOf = ({ idempotencyKey }) => idempotencyKey;
  const recorded = by([...calls, ...documentCalls], keyOf);
  for (const [key, seen] of by([...signerCalls, ...documentSignerCalls], keyOf)) {
    const count = recorded.get(key)?.length ?? 0;
    if (seen.length > count) yield `the signer saw ${key} ${seen.length} times, and ${count} are on record`;
    if (seen.some(({ bytes }) => !bytes.equals(seen[0].bytes))) yield `the signer saw different bytes under ${key}`;
  }
  const statements = by(signerCalls, ({ bytes }) => JSON.parse(payloadOf(bytes)).predicate.jobId);
  for (const [id, seen] of statements)
    if (new Set(seen.map(keyOf)).size > 1) yield `a retry of job ${id} gave the signer another statement`;
}

/** A packet's statement is stored encrypted, so it is taken from the signer or from its file. */
export function* evidence({ jobs, signatures, calls }, scene) {
  const { publicKey, signerCalls } = scene;
  const [jobOf, callsOf, files] = [by(jobs, ({ id }) => id), byJob(calls), envelopesIn(scene.evidence)];
  const seen = [...(signerCalls ?? []).map(({ bytes }) => payloadOf(bytes)), ...files.map(({ payload }) => payload)];
  const [known, written] = [by(seen, sha256), by(files, ({ signature }) => signature)];
  for (const { jobId, attempt, signature } of signatures) {
    const [job] = jobOf.get(jobId);
    const call = callsOf.get(jobId)?.find((call) => call.attempt === attempt);
    if (!call || (signerCalls && !known.has(call.idempotencyKey)))
      yield `the signature of job ${jobId} came from no signer call`;
    if (scene.evidence && !scene.unsettled && job.state === 'delivered' && !written.has(signature))
      yield `job ${jobId} has no evidence file`;
    const payload = job.kind === 'seal' ? call?.statement : known.get(call?.idempotencyKey)?.[0];
    if (!payload) continue;
    if (publicKey && !verify(null, signedBytes(payload), publicKey, Buffer.from(signature, 'base64')))
      yield `the signature of job ${jobId} does not verify`;
    if (written.get(signature)?.some((file) => file.payload !== payload))
      yield `the evidence file of job ${jobId} has another statement`;
    const digests = subjectsOf(payload);
    const result = digests.length === 1 ? digests[0] : sha256(digests.map((digest) => `${digest}\n`).join(''));
    if (result !== job.resultSha256 || JSON.parse(payload).predicate.jobId !== jobId)
      yield `the statement of job ${jobId} is about something else`;
  }
  const committed = new Set(signatures.map(({ signature }) => signature));
  for (const { name, signature } of files) if (!committed.has(signature)) yield `${name} has an uncommitted signature`;
}

const subjectsOf = (payload) => JSON.parse(payload).subject.map(({ digest }) => digest.sha256);

function envelopesIn(folder) {
  return (folder ? filesIn(folder) : [])
    .filter((name) => name.endsWith('.evidence.json'))
    .map((name) => {
      const { payload, signatures } = JSON.parse(readFileSync(join(folder, name), 'utf8'));
      return { name, payload: Buffer.from(payload, 'base64').toString(), signature: signatures[0].sig };
    });
}

export function* results({ jobs }, { out, evidence, unsettled, signerCalls = [] }) {
  if (!out) return;
  const payloads = [
    ...envelopesIn(evidence).map(({ payload }) => payload),
    ...signerCalls.map(({ bytes }) => payloadOf(bytes)),
  ];
  const statements = by(payloads, (payload) => JSON.parse(payload).predicate.jobId);
  const resultsOf = ({ id, resultSha256 }) =>
    statements.has(id) ? subjectsOf(statements.get(id).at(-1)) : [resultSha256];
  const signed = new Set(jobs.filter(({ resultSha256 }) => resultSha256).flatMap(resultsOf));
  const found = new Set();
  for (const name of filesIn(out)) {
    const digest = sha256(readFileSync(join(out, name)));
    if (name.endsWith('.pdf')) found.add(digest);
    if (name.endsWith('.pdf') ? !signed.has(digest) : !unsettled) yield `${name} is no committed result`;
  }
  for (const job of jobs)
    if (!unsettled && job.state === 'delivered' && !resultsOf(job).every((digest) => found.has(digest)))
      yield `job ${job.id} lacks a file`;
}
