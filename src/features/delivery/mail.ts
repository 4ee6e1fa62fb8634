import { Readable } from 'node:stream';
import type { Job } from '../../adapters/database/schema.ts';
import type { DeliveryRow } from '../../adapters/database/service-schema.ts';
import type { Context } from '../../engine/context.ts';
import { type OutputFile, type Outputs, readArtifact } from '../../engine/signing/outputs.ts';
import { loadBrand } from './brand.ts';
import type { Sent } from './channel.ts';
import { asDisplayName, asSubject, sendEmail } from './email.ts';
import type { Link } from './links.ts';
import { wordingOf } from './mail-body.ts';
import type { ResolvedRecipient } from './recipients.ts';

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
}

export async function sendMail(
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
