import { Readable } from 'node:stream';
import type { Job } from '../../adapters/database/schema.ts';
import type { DeliveryRow } from '../../adapters/database/service-schema.ts';
import { asBuffer } from '../../core/bytes.ts';
import type { Context } from '../../engine/context.ts';
import { type OutputFile, type Outputs, readArtifact } from '../../engine/signing/outputs.ts';
import { loadBrand } from './brand.ts';
import type { Sent } from './channel.ts';
import { asDisplayName, asSubject, sendEmail } from './email.ts';
import type { Link } from './links.ts';
import { LOGO_ID, writeMail } from './mail-body.ts';
import { namedFilesFor, type ResolvedRecipient } from './recipients.ts';

export interface Sending {
  context: Context;
  job: Job;
  delivery: DeliveryRow;
  /** Where this process serves links, if it does. */
  ownUrl: string | undefined;
  signal: AbortSignal;
}

export interface MessageFiles {
  outputs: Outputs;
  files: [number, OutputFile][];
  links(): Promise<Link[]>;
  /** Why it must not go after all. Nothing may be awaited between this and the channel. */
  findObjection(): Promise<Sent | undefined>;
}

export async function sendMail(
  sending: Sending,
  to: Extract<ResolvedRecipient, { channel: 'email' }>,
  { outputs, files, links, findObjection }: MessageFiles,
): Promise<Sent> {
  const { context, job, delivery, signal } = sending;
  const { smtp } = context.settings;
  if (!smtp) return { outcome: 'transient', error: 'smtp_not_set' };
  const size = files.reduce((sum, [, { signed }]) => sum + (signed?.size ?? 0), 0);
  if (to.attach && size > smtp.maxAttachmentSize) return { outcome: 'permanent', error: 'too_large_to_attach' };

  const { title, ...look } = await loadBrand(context, job);
  const named = namedFilesFor(to, outputs.files);
  const made = to.attach ? [] : await links();
  const objection = await findObjection();
  if (objection) return objection;
  const { purpose } = delivery;
  const { subject, ...body } = writeMail(look, {
    title: to.subject || title,
    occasion: purpose === 'reminder' || purpose === 'renewal' ? purpose : undefined,
    name: to.name,
    message: to.message,
    files: named.map(({ name }, index) => ({ ...made[index], name })),
  });
  const logo = look.logo && { cid: LOGO_ID, filename: `logo.${look.logo.format}`, content: asBuffer(look.logo.bytes) };
  const attached = (to.attach ? named : []).map(({ name, file }) => ({
    filename: name,
    contentType: 'application/pdf',
    content: Readable.from(readArtifact(context, job, outputs, file)),
  }));
  const mail = {
    to: { name: asDisplayName(to.name), address: to.address },
    subject: asSubject(subject),
    date: new Date(delivery.createdAt),
    ...body,
    attachments: [...attached, ...(logo ? [logo] : [])],
  };
  return sendEmail(smtp, delivery.id, mail, signal).finally(() => {
    for (const { content } of attached) content.destroy();
  });
}
