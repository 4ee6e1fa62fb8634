import type { Hold, Policy, Report } from '../../src/core/api/retention.ts';
import { count, fullTime, plural, words } from '../format.ts';
import { useLive } from '../live.ts';
import { Download } from '../parts/actions.tsx';
import { Card, Empty, Loaded, Page } from '../parts/layout.tsx';
import { Table } from '../parts/table.tsx';
import { Badge, JobLink, When } from '../parts/values.tsx';

const PAUSE = 30;

export function Retention() {
  const report = useLive<Report>('retention/report?limit=100', PAUSE);
  const whole = <Download route="retention/report?limit=100000" name="retention-report.json" label="Report" />;
  return (
    <Page title="Retention" note="Every object past its deadline, and the layer that still holds it." actions={whole}>
      <Card title="Past the deadline" note={report.value && summaryOf(report.value)}>
        <Loaded live={report}>{(value) => <Overdue {...value} />}</Loaded>
      </Card>
      <div class="columns even">
        <Card title="Policies">
          <Loaded live={useLive<{ policies: Policy[] }>('retention/policies', PAUSE)}>
            {({ policies }) => (
              <Table
                rows={policies}
                columns={{
                  Policy: ({ name, version }) => <strong>{`${name}@${version}`}</strong>,
                  Inputs: ({ inWords }) => inWords.inputs,
                  Artifacts: ({ inWords }) => inWords.artifacts,
                  Events: ({ inWords }) => inWords.events,
                }}
              />
            )}
          </Loaded>
        </Card>
        <Card title="Legal holds">
          <Loaded live={useLive<{ holds: Hold[] }>('retention/holds', PAUSE)}>{(value) => <Holds {...value} />}</Loaded>
        </Card>
      </div>
    </Page>
  );
}

function summaryOf({ time, total, overdue }: Report): string {
  const part = total > overdue.length ? `The first ${count(overdue.length)} of ` : '';
  return `${part}${plural(total, 'object')}, as of ${fullTime(time)}`;
}

function Overdue({ overdue }: Report) {
  if (overdue.length === 0) return <Empty icon="good" title="Nothing is kept past its deadline" />;
  return (
    <Table
      rows={overdue}
      columns={{
        Job: ({ jobId }) => <JobLink id={jobId} />,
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

function Holds({ holds }: { holds: Hold[] }) {
  if (holds.length === 0) return <Empty icon="retention" title="No job is on hold" />;
  return (
    <Table
      rows={holds}
      columns={{
        Job: ({ jobId }) => (jobId ? <JobLink id={jobId} /> : 'Every job'),
        Reason: ({ reason, warning }) => (
          <>
            {reason}
            {warning && (
              <div>
                <strong>{warning}</strong>
              </div>
            )}
          </>
        ),
        Placed: ({ placedAt }) => <When time={placedAt} />,
      }}
    />
  );
}
