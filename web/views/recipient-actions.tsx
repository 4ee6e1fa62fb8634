import { ChanceryError } from '../../src/client/connection.ts';
import type { Mended, RecipientDelivery } from '../../src/core/api/resources.ts';
import { plural, shortId } from '../format.ts';
import { Ask } from '../parts/ask.tsx';
import { ReasonField } from '../parts/fields.tsx';
import { messageOf, type Session, useSession } from '../session.ts';

// Each action gives the sentences that tell its outcome.

export const whoIs = ({ address, id }: RecipientDelivery): string => address ?? shortId(id);

const NOUNS = { resend: 'message', remind: 'reminder' };
const MOST_SENTENCES = 50;

export async function sendAgain({ post }: Session, action: 'resend' | 'remind', rows: RecipientDelivery[]) {
  const mended = await post<Mended>(`deliveries/${action}`, { ids: rows.map(({ id }) => id) });
  return describe(mended, rows, NOUNS[action]);
}

function describe({ deliveries, repeated, skipped }: Mended, rows: RecipientDelivery[], noun: string): string[] {
  const names = new Map(rows.map((row) => [row.id, whoIs(row)]));
  const earlier = new Set(repeated);
  const fresh = deliveries.filter(({ id }) => !earlier.has(id));
  const sentences = [
    fresh.length > 0 ? `${plural(fresh.length, noun)} will be sent.` : 'Nothing new will be sent.',
    ...deliveries.flatMap((row) => (earlier.has(row.id) ? `${whoIs(row)} has one already, or it is on its way.` : [])),
    ...skipped.map(({ id, reason }) => `${names.get(id) ?? shortId(id)} was skipped. ${reason}`),
  ];
  const untold = sentences.length - MOST_SENTENCES;
  return untold > 0 ? [...sentences.slice(0, MOST_SENTENCES), `And ${plural(untold, 'other')} got none.`] : sentences;
}

/** One job that cannot be withdrawn does not keep the others from it. */
async function withdraw({ post }: Session, rows: RecipientDelivery[], reason: string): Promise<string[]> {
  const jobs = new Map(rows.map((row) => [row.jobId, row]));
  const failures: string[] = [];
  for (const [jobId, row] of jobs)
    await post(`jobs/${jobId}/withdraw`, { reason }).catch((error) => {
      // Only a refusal is sure to have changed nothing.
      const verdict = error instanceof ChanceryError && error.status < 500 ? 'was refused' : 'is not confirmed';
      failures.push(`The withdrawal for ${whoIs(row)} ${verdict}. ${messageOf(error)}`);
    });
  const done = jobs.size - failures.length;
  return done > 0 ? [`${plural(done, 'job')} withdrawn.`, ...failures] : failures;
}

type Telling = { onDone(sentences: string[]): void };

export function Correct({ row, onDone }: Telling & { row: RecipientDelivery }) {
  const { post } = useSession();
  const correct = async ({ to = '' }) =>
    describe(await post<Mended>(`deliveries/${row.id}/resend`, { to: to.trim() }), [row], NOUNS.resend);
  return (
    <Ask label="Correct address" title="Correct the address" verb="Send" onYes={correct} onDone={onDone}>
      {() => (
        <>
          <p>The same message goes to the new address, and the links that went to {whoIs(row)} stop working.</p>
          <label>
            New address
            <input name="to" required defaultValue={row.address ?? ''} maxLength={1000} />
          </label>
        </>
      )}
    </Ask>
  );
}

export function Withdraw({ rows, label, onDone }: Telling & { rows: RecipientDelivery[]; label: string }) {
  const session = useSession();
  const verb = `Withdraw ${plural(new Set(rows.map(({ jobId }) => jobId)).size, 'job')}`;
  const onYes = ({ reason = '' }) => withdraw(session, rows, reason);
  return (
    <Ask {...{ label, verb, onYes, onDone }} title={`${verb}?`} isFinal isDisabled={rows.length === 0}>
      {() => (
        <>
          <p>
            Unsent messages are stopped and links stop working, for every recipient of each job. This is final. What was
            attached or downloaded cannot be taken back.
          </p>
          <ReasonField />
        </>
      )}
    </Ask>
  );
}

/** Writes to all of a batch who have one status, on every page. */
export function SendToAll({ filter, rows, onDone }: Telling & { filter: Filter; rows: RecipientDelivery[] }) {
  const { post } = useSession();
  // Only a recipient who was sent a link can be reminded of it.
  const [action, status] = REMINDED.includes(filter.status)
    ? (['remind', 'sent'] as const)
    : (['resend', filter.status] as const);
  const label = action === 'resend' ? 'Resend to everyone listed' : 'Remind everyone listed';
  const onYes = async () =>
    describe(await post<Mended>(`deliveries/${action}`, { ...filter, status }), rows, NOUNS[action]);
  return (
    <Ask {...{ label, onYes, onDone }} title={`${label}?`} verb="Send">
      {() => (
        <p>
          Each recipient of this batch, on any page, whose status is “{status}”, gets a {NOUNS[action]}.
        </p>
      )}
    </Ask>
  );
}

const REMINDED = ['sent', 'not-downloaded'];

type Filter = { batch: string; status: string };
