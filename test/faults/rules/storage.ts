import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { filesHolding, filesIn, sha256 } from '../../support/folders.ts';

export function* plaintext({ attempts, events }, { work = [], secrets, unsettled }) {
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
export function* reservations({ attempts, events }, { unsettled }) {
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

export function* vault({ objects, jobs }, { vault, unsettled, mayHaveStrays }) {
  if (!vault) return;
  const present = new Set(Array.isArray(vault) ? vault : filesIn(vault));
  const signed = new Set(jobs.filter(({ resultSha256 }) => resultSha256).map(({ id }) => id));
  for (const { id, jobId, role, state } of objects) {
    const isThere = present.delete(id);
    if (state === 'kept' && !isThere) yield `the ${role} of job ${jobId} is lost`;
    if (state === 'kept' && role === 'artifact' && !signed.has(jobId)) yield `job ${jobId} keeps an unsigned artifact`;
    if (state !== 'kept' && isThere && !unsettled) yield `object ${id} is ${state}, and still there`;
  }
  for (const id of mayHaveStrays ? [] : present) yield `object ${id} is on no record`;
}

export function* inputs(_rows, { inputs = {} }) {
  for (const [path, digest] of Object.entries(inputs))
    if (!existsSync(path) || sha256(readFileSync(path)) !== digest) yield `${path} was changed`;
}
