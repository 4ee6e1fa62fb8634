import { by } from './rows.ts';

// What callers were told stays true, through every crash and through a restore.

const [INPUTS, ARTIFACTS, EVENTS] = [1, 2, 4];
const byId = (rows) => by(rows, ({ id }) => id);

export function* acknowledgements({ jobs, expired, signatures, eventRows }, { acknowledged = {} }) {
  const known = byId([...jobs, ...expired]);
  for (const id of acknowledged.jobs ?? []) if (!known.has(id)) yield `job ${id} was accepted, and is lost`;
  for (const { jobId, signature } of acknowledged.signatures ?? [])
    if (
      !signatures.some((row) => row.jobId === jobId && row.signature === signature) &&
      !(known.get(jobId)?.[0].deleted & EVENTS)
    )
      yield `the signature of job ${jobId} was released, and is lost`;
  const bodies = new Map(eventRows.map(({ position, body }) => [position, body]));
  for (const { position, body, jobId } of acknowledged.events ?? [])
    if (bodies.get(position) !== body && !(known.get(jobId)?.[0].deleted & EVENTS))
      yield `event ${position} is not what a checkpoint covered`;
}

export function* withdrawals({ deliveries }, { acknowledged = {}, messages = [] }) {
  const rows = byId(deliveries);
  for (const { jobId, at } of acknowledged.withdrawals ?? [])
    for (const { id, sentAt } of messages) {
      const [row] = rows.get(id) ?? [];
      if (row?.jobId === jobId && row.recipient && sentAt > at)
        yield `message ${id} was sent after its job was withdrawn`;
    }
}

export function* holds({ jobs, expired }, { acknowledged = {} }) {
  const known = byId([...jobs, ...expired]);
  for (const { jobId, deleted } of acknowledged.holds ?? [])
    if (known.get(jobId)?.[0].deleted > deleted) yield `job ${jobId} was deleted from while it was held`;
}

export function* deletions({ jobs, expired, copies }, { acknowledged = {}, vault, backups = [] }) {
  const known = byId([...jobs, ...expired]);
  const hasKey = (id, name) => known.get(id)?.[0][{ inputs: 'workingKey', artifacts: 'artifactKey' }[name]];
  for (const id of acknowledged.erasures ?? [])
    if ((~known.get(id)?.[0].deleted & (INPUTS | ARTIFACTS)) !== 0) yield `job ${id} was erased, and is back`;
  for (const { id, jobId, class: name, layer, startedAt } of copies.filter(({ deletedAt }) => deletedAt !== null)) {
    const isThere = {
      database: hasKey(jobId, name),
      vault: Array.isArray(vault) && vault.includes(id.split('.').at(-1)),
      backup: backups.some((madeAt) => madeAt < startedAt),
    }[layer];
    if (isThere) yield `the ${name} of job ${jobId} are on record as deleted from the ${layer}, and are there`;
  }
}
