import type { KeyObject } from 'node:crypto';
import * as z from 'zod';
import { verifyCheckpoint } from './checkpoint.ts';
import { envelopeSchema } from './envelope.ts';
import { isIncluded, leafHash } from './merkle.ts';
import { jointDigest, type Statement } from './statement.ts';
import { NotVerified, parseJson, verifyEvidence } from './verifier.ts';

/** docs/audit.md describes each field. */
export const receiptSchema = z.object({
  schemaVersion: z.literal(1),
  jobId: z.string(),
  withdrawn: z.boolean().optional(),
  supersededBy: z.string().nullable().optional(),
  evidence: envelopeSchema.nullable(),
  events: z.array(z.object({ position: z.int().min(0), event: z.string(), proof: z.array(z.base64()) })).min(1),
  checkpoint: z.string(),
});

export type Receipt = z.infer<typeof receiptSchema>;

/** What has become of a job since it was signed. */
export interface Standing {
  withdrawn: boolean;
  supersededBy: string | null;
}

export const standingIn = (events: Pick<Fact, 'action' | 'subject'>[]): Standing => ({
  withdrawn: events.some(({ action }) => action === 'withdrawn'),
  supersededBy: events.findLast(({ action }) => action === 'superseded')?.subject ?? null,
});

/** Only a receipt has a `standing`, which is that of the day when it was made. */
export function verifyEvidenceOrReceipt(text: string, keys: KeyObject[]): Verified {
  const given = parseJson(text);
  if ('checkpoint' in Object(given)) return verifyReceipt(given, keys);
  const statement = verifyEvidence(text, keys);
  return { jobId: statement.predicate.jobId, statement };
}

/** Checks that a receipt's events are in the log, and are of its job. Gives its statement, if it has evidence. */
function verifyReceipt(given: unknown, keys: KeyObject[]): Verified {
  const { data: receipt } = receiptSchema.safeParse(given);
  if (!receipt) throw new NotVerified('The file is not a receipt.');
  const checkpoint = verifyCheckpoint(receipt.checkpoint, keys);
  const events = receipt.events.map(({ position, event, proof }, index) => {
    const hashes = proof.map((hash) => Buffer.from(hash, 'base64'));
    if (!isIncluded(leafHash(event), position, hashes, checkpoint))
      throw new NotVerified(`Event ${position} is not in the log that the checkpoint attests.`);
    if (position <= (receipt.events[index - 1]?.position ?? -1)) throw new NotVerified('The events are out of order.');
    return JSON.parse(event) as Fact;
  });
  checkSequence(events, receipt.jobId);
  const statement = receipt.evidence && verifyEvidence(JSON.stringify(receipt.evidence), keys);
  const attested = statement && jointDigest(statement.subject.map(({ digest }) => digest.sha256));
  const committed = events.find(({ to }) => to === 'committed')?.outputSha256 ?? null;
  if (attested !== committed || (statement && statement.predicate.jobId !== receipt.jobId))
    throw new NotVerified('The evidence is not that which the events say was committed.');
  const standing = standingIn(events);
  const { withdrawn = standing.withdrawn, supersededBy = standing.supersededBy } = receipt;
  if (withdrawn !== standing.withdrawn || supersededBy !== standing.supersededBy)
    throw new NotVerified('Its events do not bear out what it says of a withdrawal or a correction.');
  return { jobId: receipt.jobId, statement, standing };
}

interface Verified {
  jobId: string;
  statement: Statement | null;
  standing?: Standing;
}

interface Fact {
  action?: string;
  subject?: string;
  jobId: string;
  from: string | null;
  to: string | null;
  outputSha256: string | null;
}

function checkSequence(events: Fact[], jobId: string): void {
  if (events.some((event) => event.jobId !== jobId)) throw new NotVerified('An event is of another job.');
  const transitions = events.filter(({ to }) => to !== null);
  if (transitions.some(({ from }, index) => from !== (transitions[index - 1]?.to ?? null)))
    throw new NotVerified('A transition is missing.');
}
