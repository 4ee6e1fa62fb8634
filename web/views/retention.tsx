import type { Hold, Report } from '../../src/core/api/retention.ts';
import { count, fullTime, plural, words } from '../format.ts';
import { useLive } from '../live.ts';
import { Download } from '../parts/actions.tsx';
import { Card, Empty, Loaded, Page } from '../parts/layout.tsx';
import { Pager, Table } from '../parts/table.tsx';
import { Badge, JobLink, When } from '../parts/values.tsx';
import { type Place, withQuery } from '../place.ts';
import { Holds } from './holds.tsx';
import { Policies } from './policies.tsx';

const PAUSE = 30;
const PAGE = 25;

export function Retention({ query }: Place) {
  const after = Number(query.get('after')) || 0;
  const report = useLive<Report>(withQuery('retention/report', { limit: PAGE, named: 'true', after }), PAUSE);
  const whole = <Download route="retention/report?limit=100000" name="retention-report.json" label="Report" />;
  return (
    <Page
      title="Retention"
      note="What is held, for how long things are kept, and what is past its deadline."
      actions={whole}
    >
      <div class="columns even">
        <Card title="Legal holds">
          <Loaded live={useLive<{ holds: Hold[] }>('retention/holds', PAUSE)}>{(value) => <Holds {...value} />}</Loaded>
        </Card>
        <Policies />
      </div>
      <Card title="Past the deadline" note={report.value && summaryOf(report.value, after)}>
        <Loaded live={report}>
          {(value) => (
            <>
              {value.total === 0 ? (
                <Empty icon="good" title="Nothing is kept past its deadline" />
              ) : (
                <Overdue {...value} />
              )}
              <Pager next={after + PAGE < value.total ? String(after + PAGE) : null} />
            </>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}

function summaryOf({ time, total, overdue: { length } }: Report, after: number): string {
  const part = total > length && length > 0 ? `${count(after + 1)} to ${count(after + length)} of ` : '';
  return `${part}${plural(total, 'object')}, as of ${fullTime(time)}`;
}

function Overdue({ overdue }: Report) {
  return (
    <Table
      rows={overdue}
      columns={{
        Job: ({ jobId, key }) => (
          <>
            <JobLink id={jobId} /> {key && <bdi class="name">{[key].flat().join(' / ')}</bdi>}
          </>
        ),
        Class: (copy) => words(copy.class),
        Layer: ({ layer }) => <strong>{layer}</strong>,
        Policy: ({ policy }) => policy,
        Due: ({ dueAt }) => dueAt && <When time={dueAt} />,
        State: ({ state, error, keptUntil }) => (
          <>
            <Badge state={state} tone={state === 'held' ? 'warn' : 'bad'} /> {error && <code>{error}</code>}
            {keptUntil && `A message or link needs it until ${fullTime(keptUntil)}`}
          </>
        ),
      }}
    />
  );
}
