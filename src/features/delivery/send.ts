import type { DeliveryRow } from '../../adapters/database/service-schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import { findSignedCheckpoint } from '../../engine/checkpoints.ts';
import { decryptDetails, decryptReason } from '../../engine/details.ts';
import { loadOutputs } from '../../engine/signing/outputs.ts';
import type { Sent } from './channel.ts';
import { listTargets, tenantSecret } from './endpoints.ts';
import { wasLinkRevoked } from './follow-ups.ts';
import { isInVault, makeLinks } from './links.ts';
import { type MessageFiles, type Sending, sendMail } from './mail.ts';
import { findDelivery } from './queries.ts';
import { decryptRecipient, filesFor } from './recipients.ts';
import { describeDelivery, findCurrent, isFollowUp } from './status.ts';
import { sendWebhook } from './webhook.ts';

/** Makes one message, and hands it to its channel. */
export async function send(sending: Sending): Promise<Sent> {
  const { context, job, delivery, ownUrl } = sending;
  const resolved = decryptRecipient(context, job, delivery);
  if (!resolved) return sendOutcome(sending);
  if (delivery.withdrawnAt !== null) return { outcome: 'permanent', error: 'withdrawn' };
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
  const isRevoked = await context.store.read((db) => isCutOff(db, delivery));
  if (isRevoked) return { outcome: 'permanent', error: 'link_revoked' };
  const links = () => makeLinks(context, job, wanted, context.worker.author());
  const parcel = { outputs, files, links, findObjection: () => findObjection(sending) };
  return resolved.channel === 'email'
    ? sendMail(sending, resolved, parcel)
    : sendDocuments(sending, resolved.address, parcel);
}

/** A withdrawal waits only for a sender that it takes for alive, so one that has stalled must look again. */
async function findObjection({ context: { store, worker }, delivery }: Sending): Promise<Sent | undefined> {
  const row = await worker.whileAlive(() => store.read((db) => findDelivery(db, delivery.id)));
  if (row?.withdrawnAt) return { outcome: 'permanent', error: 'withdrawn' };
  const isOurs = row?.state === 'sending' && row.workerId === worker.id;
  return isOurs ? undefined : { outcome: 'transient', error: 'lease_lost' };
}

/** A follow-up would bring back what was revoked in the message that it follows. */
async function isCutOff(db: Db, delivery: DeliveryRow): Promise<boolean> {
  const followed = isFollowUp(delivery) && (await findDelivery(db, delivery.followsId ?? ''));
  return wasLinkRevoked(db, await findCurrent(db, delivery), followed || delivery);
}

async function post(
  { context, job, delivery, signal }: Sending,
  target: { url: string; secret: string },
  type: string,
  more: object,
  findObjection?: MessageFiles['findObjection'],
): Promise<Sent> {
  const { key, id, reference = null } = decryptDetails(context.keyring, job);
  const data = {
    jobId: job.id,
    kind: job.kind,
    key: key ?? id ?? job.inputSha256,
    reference,
    resultSha256: job.resultSha256,
    ...more,
    checkpoint: await findSignedCheckpoint(context, job.tenant),
  };
  const payload = { type, timestamp: new Date(delivery.createdAt).toISOString(), data };
  const objection = await findObjection?.();
  if (objection) return objection;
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
  const { purpose, followsId } = delivery;
  const about = followsId && (await context.store.read((db) => findDelivery(db, followsId)));
  if (purpose && about) return post(sending, target, purpose, { delivery: describeDelivery(context, job, about) });
  const { state, errorClass } = job;
  return post(sending, target, `job.${state}`, { state, errorClass, reason: decryptReason(context.keyring, job) });
}

async function sendDocuments(
  sending: Sending,
  url: string,
  { files, links, findObjection }: MessageFiles,
): Promise<Sent> {
  const { context, job } = sending;
  const registered = (await listTargets(context, job.tenant)).find((target) => target.url === url);
  const artifacts = (await links()).map(({ name, url, expiresAt }, index) => ({
    name,
    ...files[index]?.[1].signed,
    url,
    expiresAt,
  }));
  const target = { url, secret: registered?.secret ?? tenantSecret(context, job.tenant) };
  return post(sending, target, 'documents.ready', { artifacts }, findObjection);
}
