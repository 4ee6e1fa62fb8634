import { useState } from 'preact/hooks';
import type { Job } from '../../src/core/api/resources.ts';
import type { Hold, Sweep } from '../../src/core/api/retention.ts';
import { plural, shortId } from '../format.ts';
import { useLive } from '../live.ts';
import { Download } from '../parts/actions.tsx';
import { Ask } from '../parts/ask.tsx';
import { ReasonField } from '../parts/fields.tsx';
import { Icon } from '../parts/icon.tsx';
import { Card, Empty, Loaded, Page } from '../parts/layout.tsx';
import { Pager } from '../parts/table.tsx';
import { nameOf } from '../parts/values.tsx';
import { type Place, withQuery } from '../place.ts';
import { useSession } from '../session.ts';
import { Holds } from './holds.tsx';
import { JobTable, searches } from './jobs.tsx';

const PLACES: Record<string, string> = {
  database: 'records',
  workspace: 'temporary files',
  vault: 'stored documents',
  export: 'exported files',
  backup: 'copies in backups',
};

export function Subjects({ query }: Place) {
  const subject = query.get('subject')?.trim() ?? '';
  function find(event: SubmitEvent) {
    event.preventDefault();
    const typed = new FormData(event.currentTarget as HTMLFormElement).get('subject');
    location.assign(withQuery('#/subjects', { subject: String(typed).trim() }));
  }
  return (
    <Page
      title="People and contracts"
      note="All jobs about one person or contract, to hold, erase or hand to an auditor."
    >
      <form class="toolbar" onSubmit={find}>
        <label class="search">
          <Icon name="search" />
          <input
            type="search"
            name="subject"
            aria-label="Person or contract"
            placeholder="Such as S006 or C-1042"
            defaultValue={subject}
            maxLength={200}
            autocomplete="off"
          />
        </label>
        <button type="submit" class="primary">
          Find
        </button>
      </form>
      {subject && <Subject key={subject} subject={subject} after={query.get('after')} />}
    </Page>
  );
}

function Subject({ subject, after }: { subject: string; after: string | null }) {
  const { may } = useSession();
  const live = useLive<{ jobs: Job[]; next: string | null }>(withQuery('jobs', { subject, limit: 100, after }), 10);
  const [outcome, setOutcome] = useState('');
  const session = useSession();
  function searchJobs() {
    searches.set(session, subject);
    location.hash = '#/jobs';
  }
  return (
    <Loaded live={live}>
      {({ jobs, next }) =>
        jobs.length === 0 ? (
          <div class="card">
            <Empty icon="search" title="No job is about that person or contract">
              Give the whole of it, as it was given when sending or sealing.{' '}
              <button type="button" onClick={searchJobs}>
                Search keys and addresses
              </button>
            </Empty>
          </div>
        ) : (
          <>
            <Card title="Jobs" actions={<Actions subject={subject} jobs={jobs} onDone={setOutcome} />}>
              <p role="status" class={outcome && 'notice good'}>
                {outcome}
              </p>
              <JobTable jobs={jobs} />
              <Pager next={next} />
            </Card>
            {may('oversee') && <HoldsOn jobs={jobs} isPaged={Boolean(next ?? after)} />}
          </>
        )
      }
    </Loaded>
  );
}

function HoldsOn({ jobs, isPaged }: { jobs: Job[]; isPaged: boolean }) {
  const applies = ({ jobId }: Hold) => jobId === null || jobs.some(({ id }) => id === jobId);
  return (
    <Card title={isPaged ? 'Legal holds on the jobs of this page' : 'Legal holds'}>
      <Loaded live={useLive<{ holds: Hold[] }>('retention/holds', 30)}>
        {({ holds }) => <Holds holds={holds.filter(applies)} />}
      </Loaded>
    </Card>
  );
}

function Actions({ subject, jobs, onDone }: { subject: string; jobs: Job[]; onDone(outcome: string): void }) {
  const { may, post } = useSession();
  async function hold({ reason }: Record<string, string>) {
    const { holds } = await post<{ holds: Hold[] }>('subjects/hold', { subject, reason });
    onDone(`${plural(holds.length, 'job')} held. ${holds.find(({ warning }) => warning)?.warning ?? ''}`);
  }
  async function release() {
    const { released } = await post<{ released: string[] }>('subjects/release', { subject });
    onDone(`${plural(released.length, 'hold')} released.`);
  }
  async function erase() {
    const { deleted, remaining } = await post<Sweep>('subjects/erase', { subject });
    const layers = [...new Set(remaining.map(({ layer }) => PLACES[layer] ?? layer))].join(', ');
    const left = remaining.length > 0 ? ` Still to go: ${plural(remaining.length, 'object')} (${layers}).` : '';
    onDone(`${plural(deleted, 'object')} deleted.${left}`);
  }
  return (
    <>
      <Download route="subjects/bundle" body={{ subject }} name="audit.zip" label="Bundle" />
      {may('operate') && (
        <Ask label="Hold" title="Place a legal hold?" verb="Hold the jobs" onYes={hold}>
          {() => (
            <>
              <p>
                Nothing of <bdi>{subject}</bdi> will be deleted until the hold is released. It covers later jobs too.
              </p>
              <ReasonField />
            </>
          )}
        </Ask>
      )}
      {may('administer') && (
        <>
          <Ask label="Release" title="Release the hold?" verb="Release the hold" onYes={release}>
            {() => <p>What is past its deadline will then be deleted.</p>}
          </Ask>
          <Ask
            label="Erase"
            title="Erase these documents?"
            verb="Erase them"
            isFinal
            onYes={erase}
            prepare={() => post<Sweep>('subjects/erase', { subject, dryRun: true })}
          >
            {(sweep) => <WhatWillGo {...sweep} jobs={jobs} />}
          </Ask>
        </>
      )}
    </>
  );
}

function WhatWillGo({ remaining, otherVersions = [], jobs }: Sweep & { jobs: Job[] }) {
  if (remaining.length === 0) return <p>Nothing is left to erase.</p>;
  const names = new Map(jobs.map((job) => [job.id, nameOf(job)]));
  return (
    <>
      <ul>
        {[...Map.groupBy(remaining, ({ jobId }) => jobId)].map(([id, copies]) => (
          <li key={id}>
            <bdi>{names.get(id) ?? shortId(id)}</bdi>:{' '}
            {[...new Set(copies.map(({ layer }) => PLACES[layer] ?? layer))].join(', ')}
          </li>
        ))}
      </ul>
      <p>
        Each job goes whole, even if it is about someone else too. Its links end, and its evidence stays. This is final.
      </p>
      {otherVersions.length > 0 && (
        <p>
          These other versions stay:{' '}
          <bdi>{otherVersions.map(({ id, key }) => [key ?? shortId(id)].flat().join(' / ')).join(', ')}</bdi>
        </p>
      )}
    </>
  );
}
