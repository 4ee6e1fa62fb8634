import { hash } from 'node:crypto';
import type { Job } from '../../adapters/database/schema.ts';
import type { DeliveryRow, LinkRow } from '../../adapters/database/service-schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import type { Context } from '../../engine/context.ts';
import { getJob, isDeleted } from '../../engine/queries/jobs.ts';
import { loadBrand } from './brand.ts';
import { type Download, downloadOf, releasedOutputs } from './documents.ts';
import { deliveryIdOf, findLink, listLinks } from './link-queries.ts';
import { documentsPage } from './page.ts';
import { findDelivery } from './queries.ts';
import { decryptRecipient, namedFilesFor, normalAddress, type ResolvedRecipient } from './recipients.ts';
import { findCurrent } from './status.ts';

/** What a link leads to. */
export interface Visit {
  link: LinkRow;
  job: Job;
  /** The message that it went in. A link made through the API has none. */
  message: { row: DeliveryRow; recipient: ResolvedRecipient; current: DeliveryRow } | undefined;
  /** Why it no longer works. */
  ending: 'withdrawn' | 'replaced' | 'deleted' | 'revoked' | 'expired' | undefined;
}

export async function findVisit(context: Context, db: Db, secret: string): Promise<Visit | undefined> {
  const link = await findLink(db, hash('sha256', secret));
  if (!link) return undefined;
  const job = await getJob(db, link.jobId);
  const id = isDeleted(job, 'artifacts') ? undefined : deliveryIdOf(link.id);
  const row = id === undefined ? undefined : await findDelivery(db, id);
  const recipient = row && decryptRecipient(context, job, row);
  const message = recipient && { row, recipient, current: await findCurrent(db, row) };
  return { link, job, message, ending: endingOf(context, { link, job, message }) };
}

function endingOf(context: Context, { link, job, message }: Omit<Visit, 'ending'>): Visit['ending'] {
  if (job.withdrawnAt !== null) return job.supersededBy ? 'replaced' : 'withdrawn';
  if (isDeleted(job, 'artifacts')) return 'deleted';
  // A message that was being sent while its address was corrected may have made its links afterwards.
  const current = message && decryptRecipient(context, job, message.current);
  if (link.revokedAt !== null || (current && normalAddress(current) !== normalAddress(message.recipient)))
    return 'revoked';
  if (link.expiresAt > context.clock.now()) return undefined;
  return job.supersededBy ? 'replaced' : 'expired';
}

export const hasPage = ({ message }: Visit): boolean => message?.recipient.channel === 'email';

/** The files that a working link opens: its own, and for a mail those of its other links that still stand. */
async function loadFiles(context: Context, visit: Visit) {
  const { link, job, message } = visit;
  const outputs = await releasedOutputs(context, job);
  const links = hasPage(visit)
    ? (await context.store.read((db) => listLinks(db, job.id))).filter(
        (other) => deliveryIdOf(other.id) === message?.row.id && other.revokedAt === null,
      )
    : [link];
  const files = namedFilesFor(message?.recipient ?? {}, outputs.files).flatMap((named) => {
    const linkId = links.find(({ position }) => position === named.position)?.id;
    return linkId ? { ...named, linkId } : [];
  });
  return { outputs, files };
}

/** Gives nothing if the link does not open that file. */
export async function downloadByLink(context: Context, visit: Visit, position: number): Promise<Download | undefined> {
  const { job } = visit;
  const { outputs, files } = await loadFiles(context, visit);
  const found = files.find((file) => file.position === position);
  if (!found) return undefined;
  const caller = { tenant: job.tenant, actor: `link:${found.linkId}` };
  return { ...downloadOf(context, caller, job, outputs, found.file), name: found.name };
}

export async function showDocuments(context: Context, visit: Visit): Promise<string> {
  const { job, link, message } = visit;
  const { title, ...look } = await loadBrand(context, job);
  const { files } = await loadFiles(context, visit);
  return documentsPage(look, {
    title: (message?.recipient.channel === 'email' && message.recipient.subject) || title,
    isReplaced: job.supersededBy !== null,
    expiresAt: link.expiresAt,
    files: files.map(({ position, name, file }) => ({ position, name, size: file.signed?.size ?? 0 })),
  });
}
