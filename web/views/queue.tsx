import { useEffect, useState } from 'preact/hooks';
import type { Job, JobPage } from '../../src/core/api/resources.ts';
import { plural, words } from '../format.ts';
import { type Action, useAction, useLive } from '../live.ts';
import { Redrive, Reject, Remedies } from '../parts/actions.tsx';
import { Empty, Failure, Loaded, Page } from '../parts/layout.tsx';
import { Pager, Table } from '../parts/table.tsx';
import { JobName, nameOf, TimeLeft, When } from '../parts/values.tsx';
import { type Place, withQuery } from '../place.ts';
import { useSession } from '../session.ts';

export function Queue({ query }: Place) {
  const after = query.get('after');
  const live = useLive<JobPage>(
    withQuery('jobs', { state: 'parked', order: 'oldest', limit: 50, count: 'true', after }),
  );
  // The page holds the action, since a refusal must outlast its job's row.
  const action = useAction();
  const isPastTheEnd = after !== null && live.value?.jobs.length === 0;
  useEffect(() => {
    if (isPastTheEnd) location.replace('#/queue');
  }, [isPastTheEnd]);
  return (
    <Page title="Operator queue" note="Jobs that were parked after failing for an unknown reason, oldest first.">
      <div class="pinned">
        <Failure>{action.error}</Failure>
      </div>
      <div class="card">
        <Loaded live={isPastTheEnd ? {} : live}>
          {({ jobs, next, total = 0 }) => (
            <>
              {jobs.length > 0 ? (
                <Parked jobs={jobs} total={total} action={action} />
              ) : (
                <Empty icon="good" title="Nothing waits for an operator" />
              )}
              <Pager next={next} />
            </>
          )}
        </Loaded>
      </div>
    </Page>
  );
}

function Parked({ jobs, total, action }: { jobs: Job[]; total: number; action: Action }) {
  const mayOperate = useSession().may('operate');
  const [ticked, setTicked] = useState<string[]>([]);
  const chosen = jobs.filter(({ id }) => ticked.includes(id));
  const isAll = chosen.length === jobs.length;
  const toggle = (id: string) => setTicked(ticked.includes(id) ? ticked.filter((one) => one !== id) : [...ticked, id]);
  return (
    <>
      <header class="selecting">
        <h2>{plural(total, 'parked job')}</h2>
        {mayOperate && (
          <div class="actions">
            <button type="button" onClick={() => setTicked(isAll ? [] : jobs.map(({ id }) => id))}>
              {isAll ? 'Select none' : 'Select this page'}
            </button>
            <Redrive jobs={chosen} action={action} label={`Redrive ${chosen.length} selected`} />
            <Reject jobs={chosen} action={action} label={`Reject ${chosen.length} selected`} />
          </div>
        )}
      </header>
      <Table
        rows={jobs}
        keyOf={({ id }) => id}
        columns={{
          Select:
            mayOperate &&
            ((job) => (
              <input
                type="checkbox"
                aria-label={`Select ${nameOf(job)}`}
                checked={ticked.includes(job.id)}
                onChange={() => toggle(job.id)}
              />
            )),
          Job: (job) => <JobName job={job} />,
          Failure: ({ errorClass, reason }) => (
            <>
              {words(errorClass ?? 'unknown')}
              <small>{reason}</small>
            </>
          ),
          Parked: ({ updatedAt }) => <When time={updatedAt} />,
          'Time left': (job) => <TimeLeft job={job} />,
          Decision:
            mayOperate &&
            ((job) => (
              <div class="actions unbroken">
                <Remedies job={job} action={action} />
              </div>
            )),
        }}
      />
    </>
  );
}
