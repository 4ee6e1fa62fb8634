import { update } from '../../adapters/database/statements.ts';
import { authorOf } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { loadOutputs } from '../../engine/signing/outputs.ts';
import { filesFor } from './recipients.ts';
import { markDownloaded } from './status.ts';
import { findVisit, type Visit } from './visit.ts';

type Range = [start: number, end: number];

/** By a file's position: what has arrived, and what was sent on connections that were then cut off. */
type Progress = Record<number, { arrived: Range[]; cut: Range[] }>;

/** The bytes of a file that one answer sent. */
export interface Transfer {
  start: number;
  end: number;
  isWhole: boolean;
}

/** Beyond this many, the shortest are forgotten, so that no reader can make a row grow without end. */
const MOST_RANGES = 200;

function merged(ranges: Range[]): Range[] {
  const result: Range[] = [];
  for (const [start, end] of ranges.toSorted(([a], [b]) => a - b)) {
    const last = result.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else result.push([start, end]);
  }
  return result.sort((a, b) => b[1] - b[0] - (a[1] - a[0])).slice(0, MOST_RANGES);
}

function withTransfer({ arrived, cut }: Progress[number], { start, end, isWhole }: Transfer, size: number) {
  if (!isWhole) return { arrived, cut: merged([...cut, [start, end]]) };
  // A reader who asks for the rest, from within what was cut off, thereby says how much of that arrived.
  const resumed = end === size ? cut.find(([from, to]) => from <= start && start <= to) : undefined;
  return { arrived: merged([...arrived, [resumed?.[0] ?? start, end]]), cut };
}

/** Adds a transfer to what a link's recipient has, and records their download once that is all of every file. */
export async function recordTransfer(
  context: Context,
  secret: string,
  { job, message }: Visit,
  position: number,
  transfer: Transfer,
): Promise<void> {
  if (!message || message.current.downloadedAt !== null || transfer.start === transfer.end) return;
  const outputs = await loadOutputs(context, job);
  if (!outputs) return;
  const sizeOf = (index: number) => outputs.files[index]?.signed?.size ?? 0;
  await context.store.write(
    async (tx) => {
      const visit = await findVisit(context, tx.db, secret);
      // The address may have been corrected meanwhile, and the new one has had none of this.
      if (!visit?.message || visit.ending === 'revoked') return;
      const { current, recipient } = visit.message;
      const progress: Progress = JSON.parse(current.received ?? '{}');
      progress[position] = withTransfer(progress[position] ?? { arrived: [], cut: [] }, transfer, sizeOf(position));
      await update(tx.db, 'deliveries', { received: JSON.stringify(progress) }, { id: current.id });
      const hasAll = filesFor(recipient, outputs.files).every(([index]) =>
        progress[index]?.arrived.some(([start, end]) => start === 0 && end === sizeOf(index)),
      );
      const author = authorOf(context, { tenant: job.tenant, actor: `link:${visit.link.id}` });
      if (hasAll) await markDownloaded(context, tx, visit.job, current, author);
    },
    { locks: [job], journal: 'never' },
  );
}
