import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { ChanceryError } from '../../src/client/connection.ts';
import type { Mended, RecipientDelivery } from '../../src/core/api/resources.ts';
import { plural, shortId } from '../format.ts';
import { useAction } from '../live.ts';
import { Failure } from '../parts/layout.tsx';
import { messageOf, type Session, useSession } from '../session.ts';

// Each action gives the sentences that tell its outcome.

export interface Asked {
  action: 'correct' | 'withdraw';
  rows: RecipientDelivery[];
}

export const whoIs = ({ address, id }: RecipientDelivery): string => address ?? shortId(id);

export async function sendAgain({ post }: Session, action: 'resend' | 'remind', rows: RecipientDelivery[]) {
  const mended = await post<Mended>(`deliveries/${action}`, { ids: rows.map(({ id }) => id) });
  return describe(mended, rows, action === 'resend' ? 'message' : 'reminder');
}

function describe({ deliveries, repeated, skipped }: Mended, rows: RecipientDelivery[], noun: string): string[] {
  const names = new Map(rows.map((row) => [row.id, whoIs(row)]));
  const fresh = deliveries.filter(({ id }) => !repeated.includes(id));
  return [
    fresh.length > 0 ? `${plural(fresh.length, noun)} will be sent.` : 'Nothing new will be sent.',
    ...deliveries.flatMap((row) => (fresh.includes(row) ? [] : `${whoIs(row)} has one already, or it is on its way.`)),
    ...skipped.map(({ id, reason }) => `${names.get(id) ?? shortId(id)} was skipped. ${reason}`),
  ];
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

interface AskProps {
  asked: Asked;
  onClose(): void;
  onDone(sentences: string[]): void;
}

/** Asks for a corrected address, or for the reason of a withdrawal. */
export function AskDialog({ asked: { action, rows }, onClose, onDone }: AskProps) {
  const session = useSession();
  const { run, isBusy, error } = useAction();
  const row = rows[0] as RecipientDelivery;
  const isCorrection = action === 'correct';
  const [text, setText] = useState(isCorrection ? (row.address ?? '') : '');
  const [sent, setSent] = useState('');
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const jobs = plural(new Set(rows.map(({ jobId }) => jobId)).size, 'job');

  function confirm(event: Event) {
    event.preventDefault();
    if (isBusy) return;
    setSent(text);
    void run(async () => {
      const sentences = isCorrection
        ? describe(await session.post<Mended>(`deliveries/${row.id}/resend`, { to: text.trim() }), rows, 'message')
        : await withdraw(session, rows, text);
      dialog.current?.close();
      onDone(sentences);
    });
  }
  return (
    <dialog ref={dialog} aria-labelledby={heading} onClose={onClose}>
      <form onSubmit={confirm}>
        <h2 id={heading}>{isCorrection ? 'Correct the address' : `Withdraw ${jobs}?`}</h2>
        <p>
          {isCorrection
            ? `The same message goes to the new address, and the links that went to ${whoIs(row)} stop working.`
            : 'Unsent messages are stopped and links stop working, for every recipient of each job. This is final. What was attached or downloaded cannot be taken back.'}
        </p>
        <label>
          {isCorrection ? 'New address' : 'Reason'}
          <input
            required
            pattern=".*\S.*"
            value={text}
            maxLength={1000}
            onInput={(event) => setText(event.currentTarget.value)}
          />
        </label>
        <Failure>{text === sent && error}</Failure>
        <div class="actions">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class={isCorrection ? 'primary' : 'primary danger'} aria-busy={isBusy}>
            {isCorrection ? 'Send' : `Withdraw ${jobs}`}
          </button>
        </div>
      </form>
    </dialog>
  );
}
