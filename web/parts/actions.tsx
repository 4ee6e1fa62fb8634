import { useId, useRef, useState } from 'preact/hooks';
import type { Job } from '../../src/core/api/resources.ts';
import { useAction } from '../live.ts';
import { useSession } from '../session.ts';
import { Icon } from './icon.tsx';
import { Failure } from './layout.tsx';
import { hasEnded, nameOf } from './values.tsx';

export function Download({ route, name, label }: { route: string; name: string; label: string }) {
  const { save } = useSession();
  const { run, isBusy, error } = useAction();
  return (
    <>
      <button type="button" aria-busy={isBusy} onClick={() => isBusy || run(() => save(route, name))}>
        <Icon name="download" />
        {label}
      </button>
      <Failure>{error}</Failure>
    </>
  );
}

/** What an operator can still do about a job. */
export function Remedies({ job }: { job: Job }) {
  const { may, post } = useSession();
  const { run, isBusy, error } = useAction();
  if (!may('operate') || hasEnded(job) || job.resultSha256 !== null) return null;
  return (
    <>
      {job.state === 'parked' && (
        <button type="button" disabled={isBusy} onClick={() => run(() => post(`jobs/${job.id}/redrive`))}>
          Redrive
        </button>
      )}
      <Reject job={job} />
      <Failure>{error}</Failure>
    </>
  );
}

function Reject({ job }: { job: Job }) {
  const { post } = useSession();
  const { run, isBusy, error } = useAction();
  const [reason, setReason] = useState('');
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();

  function reject(event: Event) {
    event.preventDefault();
    void run(async () => {
      await post(`jobs/${job.id}/reject`, { reason: reason.trim() || undefined });
      dialog.current?.close();
    });
  }
  return (
    <>
      <button type="button" class="danger" onClick={() => dialog.current?.showModal()}>
        Reject
      </button>
      <dialog ref={dialog} aria-labelledby={heading}>
        <form onSubmit={reject}>
          <h2 id={heading}>Reject this job?</h2>
          <p>
            <bdi>{nameOf(job)}</bdi> will end without a signature. This is final, but it can be submitted again.
          </p>
          <label>
            Reason, which the submitter will see
            <input value={reason} maxLength={1000} onInput={(event) => setReason(event.currentTarget.value)} />
          </label>
          <Failure>{error}</Failure>
          <div class="actions">
            <button type="button" onClick={() => dialog.current?.close()}>
              Keep it
            </button>
            <button type="submit" class="primary danger" disabled={isBusy}>
              Reject the job
            </button>
          </div>
        </form>
      </dialog>
    </>
  );
}
