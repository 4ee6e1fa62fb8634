import { ChanceryError } from '../../src/client/connection.ts';
import type { Job } from '../../src/core/api/resources.ts';
import { plural } from '../format.ts';
import { type Action, useAction } from '../live.ts';
import { messageOf, useSession } from '../session.ts';
import { Ask } from './ask.tsx';
import { Icon } from './icon.tsx';
import { Failure } from './layout.tsx';
import { hasEnded, nameOf } from './values.tsx';

export function Download({ route, name, label, body }: { route: string; name: string; label: string; body?: object }) {
  const { save } = useSession();
  const { run, isBusy, error } = useAction();
  return (
    <>
      <button type="button" aria-busy={isBusy} onClick={() => isBusy || run(() => save(route, name, body))}>
        <Icon name="download" />
        {label}
      </button>
      <Failure>{error}</Failure>
    </>
  );
}

/** What can still be done about a job. Whoever gives `action` shows its error, which outlasts these buttons. */
export function Remedies({ job, action }: { job: Job; action: Action }) {
  const { may } = useSession();
  if (hasEnded(job) || job.resultSha256 !== null) return null;
  if (!may('operate')) return may('submit') ? <Reject jobs={[job]} action={action} verb="Cancel" /> : null;
  return (
    <>
      {job.state === 'parked' && <Redrive jobs={[job]} action={action} />}
      <Reject jobs={[job]} action={action} />
    </>
  );
}

interface RemedyProps {
  jobs: Job[];
  action: Action;
  label?: string;
}

/** One job's refusal does not stop the others. */
async function forEach(jobs: Job[], remedy: (job: Job) => Promise<unknown>): Promise<void> {
  const refusals: string[] = [];
  for (const job of jobs) {
    try {
      await remedy(job);
    } catch (error) {
      if (!(error instanceof ChanceryError) || error.status !== 409) throw error;
      refusals.push(`${nameOf(job)}: ${messageOf(error)}`);
    }
  }
  const others = refusals.length > 1 ? ` In all, ${plural(refusals.length, 'job')} were refused.` : '';
  if (refusals.length > 0) throw new Error(`${refusals[0]}${others}`);
}

export function Redrive({ jobs, action, label = 'Redrive' }: RemedyProps) {
  const { post } = useSession();
  function redrive({ detail: clicks }: MouseEvent) {
    // By a double click's second half, the next row may have slid under the pointer.
    if (clicks <= 1) void action.run(() => forEach(jobs, ({ id }) => post(`jobs/${id}/redrive`)));
  }
  return (
    <button type="button" disabled={action.isBusy || jobs.length === 0} onClick={redrive}>
      {label}
    </button>
  );
}

/** A submitter cancels, which is the same without a reason. */
export function Reject({ jobs, action, verb = 'Reject', label = verb }: RemedyProps & { verb?: 'Reject' | 'Cancel' }) {
  const { post } = useSession();
  const only = jobs.length === 1 ? jobs[0] : undefined;
  function reject({ reason }: Record<string, string>) {
    const body = verb === 'Reject' ? { reason: reason?.trim() || undefined } : undefined;
    void action.run(() => forEach(jobs, ({ id }) => post(`jobs/${id}/${verb.toLowerCase()}`, body)));
  }
  return (
    <Ask
      label={label}
      title={`${verb} ${only ? 'this job' : plural(jobs.length, 'job')}?`}
      verb={`${verb} the ${only ? 'job' : 'jobs'}`}
      refusal={`Keep ${only ? 'it' : 'them'}`}
      isFinal
      isDisabled={jobs.length === 0}
      onYes={async (values) => values}
      onDone={reject}
    >
      {() => (
        <>
          <p>
            <bdi>{only ? nameOf(only) : 'Each'}</bdi> will end without a signature. This is final, but it can be
            submitted again.
          </p>
          {verb === 'Reject' && (
            <label>
              Reason, which the submitter will see
              <input name="reason" maxLength={1000} />
            </label>
          )}
        </>
      )}
    </Ask>
  );
}
