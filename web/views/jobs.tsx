import { useEffect, useState } from 'preact/hooks';
import type { Job, JobPage } from '../../src/core/api/resources.ts';
import { words } from '../format.ts';
import { useLive } from '../live.ts';
import { Icon } from '../parts/icon.tsx';
import { Empty, Loaded, Page } from '../parts/layout.tsx';
import { Pager, Table } from '../parts/table.tsx';
import { Badge, JobName, TimeLeft, When } from '../parts/values.tsx';
import { type Place, withQuery } from '../place.ts';

const FILTERS = ['', 'open', 'parked', 'delivered', 'rejected'];
const TYPING_PAUSE = 250;

export function Jobs({ query }: Place) {
  const show = query.get('show') ?? '';
  // A key may be personal, so what is searched for stays out of the address and the browser's history.
  const [typed, setTyped] = useState('');
  const [search, setSearch] = useState('');
  useEffect(() => {
    const timer = setTimeout(() => setSearch(typed.trim()), TYPING_PAUSE);
    return () => clearTimeout(timer);
  }, [typed]);
  function type(text: string) {
    if (query.has('after')) location.replace(withQuery('#/jobs', { show }));
    setTyped(text);
  }

  const filter = show === 'open' ? { open: 'true' } : { state: show };
  const live = useLive<JobPage>(withQuery('jobs', { limit: 50, search, ...filter, after: query.get('after') }));
  return (
    <Page title="Jobs" note="Newest first.">
      <div class="toolbar">
        <label class="search">
          <Icon name="search" />
          <input
            type="search"
            aria-label="Search jobs"
            placeholder="Key, job id or SHA-256"
            autocomplete="off"
            value={typed}
            onInput={(event) => type(event.currentTarget.value)}
          />
        </label>
        <nav class="tabs" aria-label="States">
          {FILTERS.map((name) => (
            <a key={name} href={withQuery('#/jobs', { show: name })} aria-current={name === show}>
              {words(name || 'all')}
            </a>
          ))}
        </nav>
      </div>
      <div class="card">
        <Loaded live={live}>
          {({ jobs, next }) => (
            <>
              {jobs.length === 0 && search ? (
                <Empty icon="search" title="No job matches">
                  Give a whole key, with <code> / </code> between its parts, an input’s SHA-256, or a job’s id or its
                  last eight characters.
                </Empty>
              ) : (
                <JobTable jobs={jobs} none={show ? `No job is ${show}` : undefined} />
              )}
              <Pager next={next} />
            </>
          )}
        </Loaded>
      </div>
    </Page>
  );
}

interface JobTableProps {
  jobs: Job[];
  none?: string | undefined;
  isBrief?: boolean;
}

export function JobTable({ jobs, none = 'No jobs yet', isBrief }: JobTableProps) {
  if (jobs.length === 0) return <Empty icon="jobs" title={none} />;
  return (
    <Table
      rows={jobs}
      keyOf={({ id }) => id}
      columns={{
        Job: (job) => <JobName job={job} />,
        State: ({ state, errorClass }) => (
          <>
            <Badge state={state} /> {errorClass && !isBrief && <span class="muted">{words(errorClass)}</span>}
          </>
        ),
        Accepted: !isBrief && (({ acceptedAt }) => <When time={acceptedAt} />),
        'Time left': (job) => <TimeLeft job={job} />,
      }}
    />
  );
}
