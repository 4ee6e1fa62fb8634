import { type AuditEvent, listEventRows } from '../../adapters/database/events.ts';
import { TreeReader } from '../../adapters/database/log.ts';
import type { Job } from '../../adapters/database/schema.ts';
import { asBuffer } from '../../core/bytes.ts';
import { isoOrNull, isoTime } from '../../core/clock.ts';
import { envelopeOf } from '../../core/evidence/envelope.ts';
import { inclusionSpans, isIncluded, leafHash } from '../../core/evidence/merkle.ts';
import type { Receipt } from '../../core/evidence/receipt.ts';
import { standingIn } from '../../core/evidence/receipt.ts';
import { NotVerified } from '../../core/evidence/verifier.ts';
import type { Certificate } from '../../core/pdf/certificate.ts';
import { signCheckpoint } from '../../engine/checkpoints.ts';
import type { Context } from '../../engine/context.ts';
import { findSigned } from '../../engine/sign-once.ts';

export function makeReceipt(context: Context, job: Job): Promise<Receipt> {
  return context.store.read(async (db) => {
    const rows = await listEventRows(db, job.id);
    const checkpoint = await signCheckpoint(context, db, job.tenant);
    const tree = new TreeReader(db, job.tenant);
    const events = [];
    for (const { position, body } of rows) {
      const proof = position < checkpoint.size ? await tree.hashesOf(inclusionSpans(position, checkpoint.size)) : [];
      if (!isIncluded(leafHash(body), position, proof, checkpoint))
        throw new NotVerified(`Event ${position} is not as it was logged. Run "chancery audit verify".`);
      events.push({ position, event: body, proof: proof.map((hash) => hash.toString('base64')) });
    }
    const isCommitted = rows.some(({ body }) => JSON.parse(body).to === 'committed');
    const signed = isCommitted ? await findSigned(context, job) : undefined;
    const evidence = signed ? envelopeOf(signed) : null;
    const standing = standingIn(rows.map(({ body }) => JSON.parse(body)));
    return { schemaVersion: 1, jobId: job.id, ...standing, evidence, events, checkpoint: checkpoint.note };
  });
}

/** A receipt on one page, with the receipt itself attached. */
export async function makeCertificate(context: Context, job: Job): Promise<Buffer> {
  const receipt = await makeReceipt(context, job);
  const events = receipt.events.map(({ position, event }): AuditEvent & { position: number } => ({
    position,
    ...JSON.parse(event),
  }));
  const last = events.at(-1);
  const [origin = '', size = '', root = ''] = receipt.checkpoint.split('\n');
  const certificate: Certificate = {
    title: 'Certificate of processing',
    subtitle: `Job ${job.id} is ${job.state}${job.errorClass ? ` (${job.errorClass})` : ''}.`,
    sections: [
      {
        heading: 'The document',
        rows: [
          ['Input SHA-256', last?.inputSha256 ?? 'none: it could not be read'],
          ['Result SHA-256', last?.outputSha256 ?? 'none'],
          ['Signed with the key', last?.keyId ?? 'nothing was signed'],
          ['Retention policy', job.policy],
          ['Withdrawn', isoOrNull(job.withdrawnAt) ?? 'no'],
          ['Superseded by', job.supersededBy ? `job ${job.supersededBy}` : 'none'],
        ],
      },
      {
        heading: 'What happened, in UTC',
        rows: events.map((event) => [
          event.time.replace('T', ' ').slice(0, -1),
          `${wordsFor(event)}  ·  entry ${event.position}`,
        ]),
      },
      {
        heading: 'The checkpoint that covers it',
        rows: [
          ['Log', origin],
          ['Entries', size],
          ['Root hash', root],
        ],
      },
    ],
    footnote: `Issued ${isoTime(context.clock.now())}. This page only shows the attached receipt.json, which is the proof. Check that with: chancery verify receipt.json --key public.pem`,
    attachment: { name: 'receipt.json', text: JSON.stringify(receipt, null, 2) },
    time: context.clock.now(),
  };
  return asBuffer(await context.pool.run('certificate', certificate));
}

function wordsFor({ to, action = 'sent', errorClass, retentionClass, layer, actor }: AuditEvent): string {
  const details = [errorClass, retentionClass, layer && `in ${layer}`].filter(Boolean).join(' ');
  return `${(to ?? action).replaceAll('_', ' ')}${details && `: ${details}`}, by ${actor.replace(/:.{9,}(.{8})$/, ' …$1')}`;
}
