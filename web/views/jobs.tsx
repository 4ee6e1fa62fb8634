import { useEffect, useState } from 'preact/hooks';
import type { Job, JobPage } from '../../src/core/api/resources.ts';
import { words } from '../format.ts';
import { useLive } from '../live.ts';
import { Icon } from '../parts/icon.tsx';
import { Empty, Loaded, Page } from '../parts/layout.tsx';
import { Pager, Table } from '../parts/table.tsx';
import { JobName, TimeLeft, When } from '../parts/values.tsx';
import { type Place, withQuery } from '../place.ts';
import { type Session, useSession } from '../session.ts';
import { Outcome } from './aftermath.tsx';

const FILTERS = ['', 'open', 'parked', 'delivered', 'rejected'];
const TYPING_PAUSE = 250;

/** A key may be personal, so a search is kept in memory until sign-out, and not in the address or the history. */
export const searches = new WeakMap<Session, string>();

export function Jobs({ query }: Place) {
  const show = query.get('show') ?? '';
  const session = useSession();
  const [typed, setTyped] = useState(searches.get(session) ?? '');
  const [search, setSearch] = useState(typed.trim());
  useEffect(() => {
    const timer = setTimeout(() => setSearch(typed.trim()), TYPING_PAUSE);
    return () => clearTimeout(timer);
  }, [typed]);
  function type(text: string) {
    // A new search looks in every state. A tab can then narrow it.
    if (query.has('after') || (show && text)) location.replace('#/jobs');
    searches.set(session, text);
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
              {jobs.length === 0 && search && show ? (
                <Empty icon="search" title={`No ${show} job matches`}>
                  <a href="#/jobs">Look in every state</a>
                </Empty>
              ) : jobs.length === 0 && search ? (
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
        State: (job) => (
          <>
            <Outcome job={job} /> {job.errorClass && !isBrief && <span class="muted">{words(job.errorClass)}</span>}
          </>
        ),
        Accepted: !isBrief && (({ acceptedAt }) => <When time={acceptedAt} />),
        'Time left': (job) => <TimeLeft job={job} />,
      }}
    />
  );
}
