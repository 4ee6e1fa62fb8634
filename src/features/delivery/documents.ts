import { Readable } from 'node:stream';
import { v7 as uuid } from 'uuid';
import { type AuditAction, recordAction } from '../../adapters/database/events.ts';
import type { Job } from '../../adapters/database/schema.ts';
import { scopeOf } from '../../adapters/database/scope.ts';
import type { GrantRow } from '../../adapters/database/service-schema.ts';
import { insert } from '../../adapters/database/statements.ts';
import type { Grant } from '../../core/api/resources.ts';
import { isoTime } from '../../core/clock.ts';
import { Refusal } from '../../core/refusal.ts';
import { authorOf, type Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { signsPdfs } from '../../engine/details.ts';
import { isDeleted } from '../../engine/queries/jobs.ts';
import {
  type Artifact,
  loadOutputs,
  type OutputFile,
  type Outputs,
  readArtifact,
} from '../../engine/signing/outputs.ts';
import { listGrants, listTokens } from '../access/queries.ts';
import { actorOf, isPerson } from '../access/sessions.ts';
import { type Bearer, isLive } from '../access/tokens.ts';
import { revokeLinks } from './link-queries.ts';
import { isInVault, type Link, makeLinks } from './links.ts';
import { filesFor } from './recipients.ts';

// Every way in which a signed PDF is read over HTTP.

export interface Download extends Omit<Artifact, 'pages'> {
  /** Default: a PDF's. */
  mediaType?: string;
  /** Finds that the vault answers, records the download, and only then gives its bytes. */
  open(start: number, end: number): Promise<Readable>;
}

/** A job's PDFs, once they may leave. */
export async function releasedOutputs(context: Context, job: Job): Promise<Outputs> {
  if (job.resultSha256 === null || job.state === 'committed') {
    throw new Refusal(
      `Job ${job.id} is ${job.state}, and has no signed documents${job.finishedAt === null ? ' yet' : ''}.`,
    );
  }
  const outputs = await loadOutputs(context, job);
  if (outputs) return outputs;
  if (!signsPdfs(job)) throw new Refusal('A seal without "embed" keeps no document, only its evidence.');
  throw new Refusal(`The documents of job ${job.id} have been deleted.`, 'gone');
}

/** The same, for a promise of them: they must be in the vault. */
export async function storedOutputs(context: Context, job: Job): Promise<Outputs> {
  const outputs = await releasedOutputs(context, job);
  if (await isInVault(context, job, outputs)) return outputs;
  throw new Refusal(`The vault lacks the documents of job ${job.id}. Restore them from a backup.`);
}

export function downloadOf(
  context: Context,
  caller: Caller,
  job: Job,
  outputs: Outputs,
  file: OutputFile | undefined,
  reasonCode?: string,
): Download {
  if (!file?.signed) throw new Refusal('The job has no artifact of that name.', 'not_found');
  const { name, signed } = file;
  const auditAction = { action: 'downloaded', subject: signed.sha256, reasonCode } as const;
  const open = (start: number, end: number) =>
    openRecorded(context, caller, job, auditAction, readArtifact(context, job, outputs, file, start, end));
  return { name, ...signed, open };
}

export async function openRecorded(
  context: Context,
  caller: Caller,
  job: Job,
  auditAction: AuditAction,
  chunks: AsyncGenerator<Buffer>,
): Promise<Readable> {
  const first = await chunks.next();
  try {
    await context.store.write(async (tx) => recordAction(tx, job, auditAction, authorOf(context, caller)), {
      locks: [job],
    });
  } catch (error) {
    await chunks.return(undefined);
    throw error;
  }
  // Unlike a generator around it, a stream closes `chunks` even if it is never read.
  const stream = Readable.from(chunks, { objectMode: false });
  if (!first.done) stream.unshift(first.value);
  return stream;
}

/** Nothing if the token may not read the job's documents. `reasonCode` names the grant that lets it. */
export async function findAccess(
  context: Context,
  bearer: Bearer,
  job: Job,
): Promise<{ reasonCode?: string } | undefined> {
  if (bearer.role === 'submitter' || bearer.role === 'admin') return {};
  const grants = await context.store.read((db) => listGrants(db, job.id));
  const grant = grants.find(({ tokenId, expiresAt }) => tokenId === bearer.id && expiresAt > context.clock.now());
  return grant && { reasonCode: `grant:${grant.id}` };
}

export async function requireAccess(context: Context, bearer: Bearer, job: Job): Promise<{ reasonCode?: string }> {
  const access = await findAccess(context, bearer, job);
  if (access) return access;
  throw new Refusal('This role reads no documents. An admin can grant it one job for a time.', 'forbidden');
}

export async function downloadByToken(context: Context, bearer: Bearer, job: Job, name: string): Promise<Download> {
  const { reasonCode } = await requireAccess(context, bearer, job);
  const outputs = await releasedOutputs(context, job);
  const file = outputs.files.find((file) => file.name === name);
  return downloadOf(context, bearer, job, outputs, file, reasonCode);
}

export async function createLinks(
  context: Context,
  caller: Caller,
  job: Job,
  baseUrl: string,
  wanted: { expiresIn?: number; outputs?: string[] },
): Promise<Link[]> {
  const { linkLifetime, maxLinkLifetime } = context.settings;
  const lifetime = wanted.expiresIn === undefined ? Math.min(linkLifetime, maxLinkLifetime) : 1000 * wanted.expiresIn;
  if (lifetime > maxLinkLifetime)
    throw new Refusal(`A link may last ${maxLinkLifetime / 1000} seconds at most.`, 'invalid');
  const chosen = filesFor(
    { outputs: wanted.outputs?.map((name) => name.replace(/\.pdf$/i, '')) },
    (await storedOutputs(context, job)).files,
  );
  const files = chosen.map(([position, { name }]) => ({ id: uuid(), position, name }));
  return makeLinks(context, job, { baseUrl, lifetime, files }, authorOf(context, caller));
}

/** Revokes one link, or all that the job has. Gives how many still stood. */
export function revoke(context: Context, caller: Caller, job: Job, linkId?: string): Promise<number> {
  return context.store.write(
    async (tx) => {
      const author = authorOf(context, caller);
      const ids = await revokeLinks(tx, job.id, linkId, author.now);
      for (const subject of ids) recordAction(tx, job, { action: 'link_revoked', subject }, author);
      return ids.length;
    },
    { locks: [job] },
  );
}

export async function grantAccess(
  context: Context,
  caller: Caller,
  job: Job,
  wanted: { tokenId: string; reason: string; expiresIn: number },
): Promise<Grant> {
  const { store, keyring } = context;
  const { tokenId, reason, expiresIn } = wanted;
  const author = authorOf(context, caller);
  const token = (await store.read((db) => listTokens(db, job.tenant))).find(({ id }) => id === tokenId);
  if (!token) throw new Refusal('This tenant has no token with that id.', 'invalid');
  // A person may sign in again.
  if (!isPerson(token) && !isLive(token, author.now))
    throw new Refusal('That token has expired or was revoked. Name another.', 'invalid');
  // The other roles read every job or none, so their grant would record a limit that does not hold.
  if (token.role !== 'operator' && token.role !== 'auditor')
    throw new Refusal(`A grant is for an operator or an auditor, and that token's role is ${token.role}.`, 'invalid');
  const times = { createdAt: author.now, expiresAt: author.now + 1000 * expiresIn };
  const row = {
    id: uuid(),
    ...scopeOf(job.tenant),
    jobId: job.id,
    tokenId,
    reason: keyring.jobKey(job).encrypt(isDeleted(job, 'artifacts') ? '' : reason),
    ...times,
  };
  await store.write(
    async (tx) => {
      await insert(tx.db, 'grants', [row]);
      recordAction(tx, job, { action: 'granted', subject: row.id, reasonCode: actorOf(token) }, author);
    },
    { locks: [job] },
  );
  return describeGrant(context, job, row);
}

export async function describeGrants(context: Context, job: Job): Promise<Grant[]> {
  return (await context.store.read((db) => listGrants(db, job.id))).map((row) => describeGrant(context, job, row));
}

function describeGrant({ keyring }: Context, job: Job, { id, tokenId, reason, createdAt, expiresAt }: GrantRow): Grant {
  return {
    id,
    tokenId,
    reason: keyring.jobKey(job).decrypt(reason),
    createdAt: isoTime(createdAt),
    expiresAt: isoTime(expiresAt),
  };
}
