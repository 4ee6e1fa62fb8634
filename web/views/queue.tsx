import type { Job, JobPage } from '../../src/core/api/resources.ts';
import { words } from '../format.ts';
import { useLive } from '../live.ts';
import { Remedies } from '../parts/actions.tsx';
import { Empty, Loaded, Page } from '../parts/layout.tsx';
import { Pager, Table } from '../parts/table.tsx';
import { JobName, TimeLeft, When } from '../parts/values.tsx';
import { type Place, withQuery } from '../place.ts';
import { useSession } from '../session.ts';

export function Queue({ query }: Place) {
  const route = withQuery('jobs', { state: 'parked', order: 'oldest', limit: 50, after: query.get('after') });
  return (
    <Page title="Operator queue" note="Jobs that were parked after failing for an unknown reason, oldest first.">
      <div class="card">
        <Loaded live={useLive<JobPage>(route)}>
          {({ jobs, next }) => (
            <>
              {jobs.length > 0 ? <Parked jobs={jobs} /> : <Empty icon="good" title="Nothing waits for an operator" />}
              <Pager next={next} />
            </>
          )}
        </Loaded>
      </div>
    </Page>
  );
}

function Parked({ jobs }: { jobs: Job[] }) {
  const { may } = useSession();
  return (
    <Table
      rows={jobs}
      keyOf={({ id }) => id}
      columns={{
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
          may('operate') &&
          ((job) => (
            <div class="actions unbroken">
              <Remedies job={job} />
            </div>
          )),
      }}
    />
  );
}
