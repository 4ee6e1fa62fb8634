// The promises of docs/architecture.md, asserted from outside: from rows, files and the signer's own record.
// It imports nothing of the product, so that a mistake there is not repeated here.
import { AssertionError } from 'node:assert';
import { hash, type KeyObject, verify } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { filesHolding, filesIn } from '../support/folders.ts';

type Call = { bytes: Buffer; idempotencyKey: string };

/** What to look at. A part that is left out is not checked, and costs nothing. */
export interface Scene {
  /** Gives the rows of a `select` that suits both SQLite and PostgreSQL. */
  query(sql: string): object[] | Promise<object[]>;
  /** Work is under way, or a cleanup incident stands: only what must hold at every moment is checked. */
  unsettled?: boolean;
  /** How many jobs must be in each state, such as `{ delivered: 2 }`. No job may be in another. */
  states?: Record<string, number>;
  /** The calls that the signers themselves saw. */
  signerCalls?: Call[];
  documentSignerCalls?: Call[];
  /** The evidence key. Without it no signature is verified. */
  publicKey?: KeyObject | string;
  /** The folder of the job directories, or the paths that still hold plaintext. */
  work?: string | string[];
  /** The folder of the vault, or the ids of its objects. */
  vault?: string | string[];
  /** The folders of `--evidence` and `--out`. Once settled, each must have every delivered job's files. */
  evidence?: string;
  out?: string;
  /** The messages that recipients received. */
  messages?: { id: string }[];
  /** Each input's path, and the SHA-256 that it had at first. */
  inputs?: Record<string, string>;
  /** Passwords and document text, and the folders in which no file may have them. */
  secrets?: { texts: string[]; folders: string[] };
}

/** Throws, naming every broken promise. Otherwise gives the rows that it read. */
export async function check(scene: Scene) {
  const rows = await rowsOf(scene);
  const broken = RULES.flatMap((rule) => [...rule(rows, scene)].map((breach) => `${rule.name}: ${breach}`));
  if (broken.length > 0) throw new AssertionError({ message: `Broken promises:\n${broken.join('\n')}` });
  return rows;
}

const RULES = [
  outcome,
  history,
  signatures,
  signerRecord,
  evidence,
  results,
  plaintext,
  reservations,
  vault,
  messages,
  inputs,
];

async function rowsOf({ query, vault, messages, documentSignerCalls }: Scene) {
  const all = (table, columns = '*') => query(`select ${columns} from "${table}"`);
  const events = await query('select "body" from "events" order by "sequence"');
  return {
    events: events.map(({ body }) => JSON.parse(body)),
    jobs: await all('jobs', '"id", "tenant", "kind", "keyDigest", "state", "errorClass", "resultSha256", "deadline"'),
    attempts: await all(
      'attempts',
      '"id", "jobId", "number", "directory", "memoryBytes", "diskBytes", "purgedAt", "purgeError", "errorClass"',
    ),
    signatures: await all('signatures'),
    calls: await all('signerCalls'),
    documentCalls: documentSignerCalls ? await all('documentSignerCalls') : [],
    objects: vault ? await all('objects') : [],
    deliveries: messages ? await all('deliveries') : [],
  };
}

const by = (rows, keyOf) =>
  rows.reduce((groups, row) => groups.set(keyOf(row), [...(groups.get(keyOf(row)) ?? []), row]), new Map());
const byJob = (rows) => by(rows, ({ jobId }) => jobId);
const sha256 = (bytes) => hash('sha256', bytes);
const hasEnded = ({ state }) => state === 'delivered' || state === 'rejected';
const signedBytes = (payload) =>
  Buffer.from(`DSSEv1 28 application/vnd.in-toto+json ${Buffer.byteLength(payload)} ${payload}`);
const payloadOf = (bytes) => /^DSSEv1 \d+ \S+ \d+ (.*)$/s.exec(bytes.toString())[1];

function* outcome({ jobs }, { unsettled, states }) {
  for (const job of jobs) {
    if (!unsettled && !hasEnded(job)) yield `job ${job.id} is still ${job.state}`;
    if (job.state === 'rejected' && !job.errorClass) yield `job ${job.id} is rejected for no reason`;
  }
  const found = by(jobs, ({ state }) => state);
  for (const state of states ? new Set([...found.keys(), ...Object.keys(states)]) : []) {
    const [count, wanted] = [found.get(state)?.length ?? 0, states[state] ?? 0];
    if (count !== wanted) yield `${count} jobs are ${state}, not ${wanted}`;
  }
}

const ATTEMPT = '(admitted (decrypted (rendered )?(validated )?)?)';
const SIGNED = 'admitted decrypted (rendered )?validated signed committed (purged (delivered |rejected )?)?';
const LIFE = new RegExp(`^accepted (${ATTEMPT}(parked )?accepted )*(${SIGNED}|(${ATTEMPT}(parked )?)?(rejected )?)$`);

function* history({ jobs, events }) {
  const transitions = byJob(events.filter(({ to }) => to !== null));
  for (const { id, state } of jobs) {
    const steps = transitions.get(id) ?? [];
    const life = steps.map(({ to }) => `${to} `).join('');
    const isChain = steps.every(({ from }, index) => from === (steps[index - 1]?.to ?? null));
    if (!isChain || !LIFE.test(life))
      yield `job ${id} cannot have gone ${steps.map(({ from, to }) => `${from}>${to}`)}`;
    if (steps.at(-1)?.to !== state) yield `job ${id} is ${state}, but its last event says ${steps.at(-1)?.to}`;
    let latest = 0;
    for (const { to, attempt } of steps) {
      if (to === 'admitted') latest++;
      if (attempt !== latest) yield `job ${id} was moved to ${to} by attempt ${attempt}, during attempt ${latest}`;
    }
  }
}

function* signatures({ jobs, signatures, events }) {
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

function* signerRecord({ calls, documentCalls }, { signerCalls = [], documentSignerCalls = [] }) {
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
function* evidence({ jobs, signatures, calls }, scene) {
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

function* results({ jobs }, { out, evidence, unsettled, signerCalls = [] }) {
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

function* plaintext({ attempts, events }, { work = [], secrets, unsettled }) {
  const left = Array.isArray(work) ? work : (existsSync(work) ? readdirSync(work) : []).map((name) => join(work, name));
  const reserved = new Set(attempts.filter(({ purgedAt }) => purgedAt === null).map(({ directory }) => directory));
  for (const path of left) if (!unsettled || !reserved.has(path)) yield `${path} is left`;
  if (!secrets) return;
  const isExcused = (path) => left.some((directory) => path.startsWith(`${directory}/`));
  for (const folder of secrets.folders)
    for (const name of filesHolding(folder, ...secrets.texts))
      if (!isExcused(join(folder, name))) yield `${name} holds a secret`;
  const log = JSON.stringify(events);
  for (const text of secrets.texts) if (log.includes(text)) yield `an event holds ${text}`;
}

/** An attempt without a number only reproduces the result of a job that has ended. */
function* reservations({ attempts, events }, { unsettled }) {
  const purged = new Set(events.filter(({ to }) => to === 'purged').map(({ jobId }) => jobId));
  for (const { id, jobId, number, purgedAt, memoryBytes, diskBytes } of attempts) {
    if (purgedAt !== null) continue;
    if (!unsettled) yield `attempt ${id} still reserves ${memoryBytes} bytes of memory and ${diskBytes} of disk`;
    if (number !== null && purged.has(jobId)) yield `job ${jobId} is purged, and its attempt ${number} is not`;
  }
  const held = new Set(
    attempts.filter(({ memoryBytes }) => memoryBytes > 0).map(({ jobId, number }) => `${jobId} ${number}`),
  );
  for (const { to, jobId, attempt } of events)
    if (to === 'decrypted' && !held.has(`${jobId} ${attempt}`))
      yield `job ${jobId} was decrypted with nothing reserved`;
}

function* vault({ objects, jobs }, { vault, unsettled }) {
  if (!vault) return;
  const present = new Set(Array.isArray(vault) ? vault : filesIn(vault));
  const signed = new Set(jobs.filter(({ resultSha256 }) => resultSha256).map(({ id }) => id));
  for (const { id, jobId, role, state } of objects) {
    const isThere = present.delete(id);
    if (state === 'kept' && !isThere) yield `the ${role} of job ${jobId} is lost`;
    if (state === 'kept' && role === 'artifact' && !signed.has(jobId)) yield `job ${jobId} keeps an unsigned artifact`;
    if (state !== 'kept' && isThere && !unsettled) yield `object ${id} is ${state}, and still there`;
  }
  for (const id of present) yield `object ${id} is on no record`;
}

function* messages({ deliveries, jobs, events }, { messages }) {
  if (!messages) return;
  const received = new Set(messages.map(({ id }) => id));
  const purged = new Set(events.filter(({ to }) => to === 'purged').map(({ jobId }) => jobId));
  const delivered = new Set(jobs.filter(({ state }) => state === 'delivered').map(({ id }) => id));
  for (const { id, jobId, state, required, recipient } of deliveries) {
    const hasArrived = received.delete(id);
    if (hasArrived && recipient && !purged.has(jobId)) yield `job ${jobId} was sent before its purge`;
    if (!hasArrived && (state === 'accepted' || (required && delivered.has(jobId))))
      yield `message ${id} never arrived`;
  }
  for (const id of received) yield `message ${id} is on no record`;
}

function* inputs(_rows, { inputs = {} }) {
  for (const [path, digest] of Object.entries(inputs))
    if (!existsSync(path) || sha256(readFileSync(path)) !== digest) yield `${path} was changed`;
}
