import type { Health, Sample } from '../../src/core/api/health.ts';
import type { JobPage } from '../../src/core/api/resources.ts';
import { useLive } from '../live.ts';
import { Card, Failure, Loaded, Page } from '../parts/layout.tsx';
import { Badge } from '../parts/values.tsx';
import { type BatchPage, BatchTable } from './batches.tsx';
import { JobTable } from './jobs.tsx';
import { Alerts, Lights, Procedure } from './lights.tsx';
import { Trends } from './trends.tsx';

export function Overview() {
  const health = useLive<Health>('health');
  // A light that may be out of date must not stay green.
  const current = health.error ? undefined : health.value;
  const trends = useLive<{ samples: Sample[]; hasWorker: boolean }>('health/samples', 5);
  const isIdle = current && trends.value?.hasWorker === false;
  const pulse = isIdle ? (
    <Badge state="no worker" tone="warn" />
  ) : current && trends.value ? (
    <Badge state="live" tone="good" />
  ) : (
    <Badge state="connecting" tone="quiet" />
  );
  return (
    <Page title="Overview" actions={pulse}>
      <Failure>{health.error}</Failure>
      {isIdle && (
        <p class="notice warn" role="alert">
          <strong>No worker is running.</strong> Jobs and messages wait, and the plots stand still.{' '}
          <Procedure name="no_worker" />
        </p>
      )}
      <Lights health={current} />
      {health.value && health.value.firing > 0 && <Alerts {...health.value} />}
      <Loaded live={trends}>{(value) => <Trends {...value} />}</Loaded>
      <div class="columns even">
        <Card title="Latest jobs" actions={<a href="#/jobs">All jobs</a>}>
          <Loaded live={useLive<JobPage>('jobs?limit=5')}>{({ jobs }) => <JobTable jobs={jobs} isBrief />}</Loaded>
        </Card>
        <Card title="Latest batches" actions={<a href="#/batches">All batches</a>}>
          <Loaded live={useLive<BatchPage>('batches?limit=5')}>
            {({ batches }) => <BatchTable batches={batches} />}
          </Loaded>
        </Card>
      </div>
    </Page>
  );
}
