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
  evidence: envelopeSchema.nullable(),
  events: z.array(z.object({ position: z.int().min(0), event: z.string(), proof: z.array(z.base64()) })).min(1),
  checkpoint: z.string(),
});

export type Receipt = z.infer<typeof receiptSchema>;

export function verifyEvidenceOrReceipt(text: string, keys: KeyObject[]): Statement | null {
  const given = parseJson(text);
  return 'checkpoint' in Object(given) ? verifyReceipt(given, keys) : verifyEvidence(text, keys);
}

/** Checks that a receipt's events are in the log, and are of its job. Gives its statement, if it has evidence. */
function verifyReceipt(given: unknown, keys: KeyObject[]): Statement | null {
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
  return statement;
}

interface Fact {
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
