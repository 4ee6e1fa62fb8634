import { Readable } from 'node:stream';
import type { Job } from '../../adapters/database/schema.ts';
import type { DeliveryRow } from '../../adapters/database/service-schema.ts';
import { noteOrNull } from '../../engine/checkpoints.ts';
import type { Context } from '../../engine/context.ts';
import { decryptDetails, decryptReason } from '../../engine/details.ts';
import { loadOutputs, type OutputFile, type Outputs, readArtifact } from '../../engine/signing/outputs.ts';
import { loadBrand } from './brand.ts';
import type { Sent } from './channel.ts';
import { asDisplayName, asSubject, sendEmail } from './email.ts';
import { listTargets, tenantSecret } from './endpoints.ts';
import { listRevokedLinks } from './link-queries.ts';
import { isInVault, type Link, makeLinks } from './links.ts';
import { wordingOf } from './mail-body.ts';
import { decryptRecipient, filesFor, type ResolvedRecipient } from './recipients.ts';
import { sendWebhook } from './webhook.ts';

interface Sending {
  context: Context;
  job: Job;
  delivery: DeliveryRow;
  /** Where this process serves links, if it does. */
  ownUrl: string | undefined;
  signal: AbortSignal;
}

interface MessageFiles {
  outputs: Outputs;
  files: [number, OutputFile][];
  links(): Promise<Link[]>;
}

/** Makes one message, and hands it to its channel. */
export async function send(sending: Sending): Promise<Sent> {
  const { context, job, delivery, ownUrl } = sending;
  const resolved = decryptRecipient(context, job, delivery);
  if (!resolved) return sendOutcome(sending);
  const outputs = await loadOutputs(context, job);
  if (!outputs) return { outcome: 'permanent', error: 'deleted' };
  // It is tried again, since a restore may yet put the document back.
  if (!(await isInVault(context, job, outputs))) return { outcome: 'transient', error: 'document_missing' };

  const files = filesFor(resolved, outputs.files);
  const wanted = {
    baseUrl: context.settings.publicUrl ?? ownUrl ?? resolved.baseUrl ?? '',
    lifetime: Math.min(context.settings.linkLifetime, context.settings.maxLinkLifetime),
    files: files.map(([position, { name }]) => ({ id: `${delivery.id}.${position}`, position, name })),
  };
  const revoked = await context.store.read((db) => listRevokedLinks(db, job.id));
  if (wanted.files.some(({ id }) => revoked.includes(id))) return { outcome: 'permanent', error: 'link_revoked' };
  const parcel = { outputs, files, links: () => makeLinks(context, job, wanted, context.worker.author()) };
  return resolved.channel === 'email'
    ? sendMail(sending, resolved, parcel)
    : sendDocuments(sending, resolved.address, parcel);
}

async function post(
  { context, job, delivery, signal }: Sending,
  target: { url: string; secret: string },
  type: string,
  more: object,
): Promise<Sent> {
  const { key, id, reference = null } = decryptDetails(context.keyring, job);
  const data = {
    jobId: job.id,
    kind: job.kind,
    key: key ?? id ?? job.inputSha256,
    reference,
    resultSha256: job.resultSha256,
    ...more,
    checkpoint: await noteOrNull(context, job.tenant),
  };
  const payload = { type, timestamp: new Date(delivery.createdAt).toISOString(), data };
  return sendWebhook(context.settings.webhooks, {
    ...target,
    id: delivery.id,
    payload,
    now: context.clock.now(),
    signal,
  });
}

async function sendOutcome(sending: Sending): Promise<Sent> {
  const { context, job, delivery } = sending;
  const target = (await listTargets(context, job.tenant)).find(({ id }) => id === delivery.endpointId);
  if (!target) return { outcome: 'permanent', error: 'endpoint_removed' };
  const { state, errorClass } = job;
  return post(sending, target, `job.${state}`, { state, errorClass, reason: decryptReason(context.keyring, job) });
}

async function sendDocuments(sending: Sending, url: string, { files, links }: MessageFiles): Promise<Sent> {
  const { context, job } = sending;
  const registered = (await listTargets(context, job.tenant)).find((target) => target.url === url);
  const artifacts = (await links()).map(({ name, url, expiresAt }, index) => ({
    name,
    ...files[index]?.[1].signed,
    url,
    expiresAt,
  }));
  return post(sending, { url, secret: registered?.secret ?? tenantSecret(context, job.tenant) }, 'documents.ready', {
    artifacts,
  });
}

async function sendMail(
  sending: Sending,
  to: Extract<ResolvedRecipient, { channel: 'email' }>,
  { outputs, files, links }: MessageFiles,
): Promise<Sent> {
  const { context, job, delivery, signal } = sending;
  const { smtp } = context.settings;
  if (!smtp) return { outcome: 'transient', error: 'smtp_not_set' };
  const size = files.reduce((sum, [, { signed }]) => sum + (signed?.size ?? 0), 0);
  if (to.attach && size > smtp.maxAttachmentSize) return { outcome: 'permanent', error: 'too_large_to_attach' };

  const { title, logo, ...look } = await loadBrand(context, job);
  const subject = (to.subject ?? title ?? 'Your signed documents').replace(/\s+/g, ' ');
  const listed = to.attach ? files.map(([, { name }]) => ({ name })) : await links();
  const attached = (to.attach ? files : []).map(([, file]) => ({
    filename: file.name,
    contentType: 'application/pdf',
    content: Readable.from(readArtifact(context, job, outputs, file)),
  }));
  const mail = {
    to: { name: asDisplayName(to.name), address: to.address },
    subject: asSubject(subject),
    date: new Date(delivery.createdAt),
    ...wordingOf({ subject, name: to.name, message: to.message, files: listed, logo: logo?.cid, ...look }),
    attachments: [...attached, ...(logo ? [logo] : [])],
  };
  return sendEmail(smtp, delivery.id, mail, signal).finally(() => {
    for (const { content } of attached) content.destroy();
  });
}
