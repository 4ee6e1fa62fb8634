import type { Timeline } from '../../src/core/api/inspection.ts';
import type { Job } from '../../src/core/api/resources.ts';
import { fullTime, plural, words } from '../format.ts';
import { Card, Empty } from '../parts/layout.tsx';
import { Table } from '../parts/table.tsx';
import { Badge, toneOf, When } from '../parts/values.tsx';

// What becomes of a job's documents: where they are sent, and how long they are kept.

type Of = { job: Timeline };

const CLASSES = ['inputs', 'artifacts', 'events'];

/** A mail can bounce after its job was delivered. One that is only on its way again is no failure. */
export const isUnreached = ({ reached, deliveries }: Job): boolean =>
  reached === false &&
  deliveries.some(({ required, replacedBy, status }) => required && !replacedBy && toneOf(status) === 'bad');

/** A job's outcome never changes, even once a failed mail has been sent again. */
export const isReachedSince = ({ state, reached }: Job): boolean => state === 'rejected' && reached === true;

export function Outcome({ job }: { job: Job }) {
  return (
    <>
      <Badge state={job.state} /> {isUnreached(job) && <Badge state="not reached" tone="bad" />}
      {isReachedSince(job) && <Badge state="reached since" tone="good" />}{' '}
      {job.withdrawnAt && <Badge state="withdrawn" />}
    </>
  );
}

export function Deliveries({ job: { deliveries } }: Of) {
  if (deliveries.length === 0)
    return (
      <Card title="Deliveries">
        <Empty icon="queue" title="No message has been queued" />
      </Card>
    );
  return (
    <Card title="Deliveries">
      <Table
        rows={deliveries}
        columns={{
          To: ({ address, channel, endpointId, required, purpose, replacedBy }) => (
            <>
              <bdi>{address ?? (endpointId ? 'A webhook endpoint' : 'Deleted')}</bdi>
              <small>
                {[words(channel), required ? 'required' : 'optional', purpose, replacedBy && 'since resent']
                  .filter(Boolean)
                  .join(' · ')}
              </small>
            </>
          ),
          State: ({ status, state, finalStatus, error, smtpStatus }) => {
            const shown = status === 'downloaded' || status === 'withdrawn' ? status : (finalStatus ?? state);
            return (
              <>
                <Badge state={shown} tone={toneOf(shown === 'accepted' ? 'delivered' : shown)} />
                {error && error !== shown && <small>{[error, smtpStatus].join(' ')}</small>}
              </>
            );
          },
          Sends: ({ attempts, unknownSends }) => `${attempts}${unknownSends ? `, ${unknownSends} in doubt` : ''}`,
          When: (row) => <When time={row.finishedAt ?? row.nextAttemptAt ?? row.createdAt} />,
        }}
      />
    </Card>
  );
}

export function Keeping({ job: { retention } }: Of) {
  const { policy, anchor, holds, objects } = retention;
  const from = anchor ? fullTime(anchor) : 'the outcome';
  const held = holds.length > 0 ? `, under ${plural(holds.length, 'legal hold')}` : '';
  return (
    <Card title="Retention" note={`Policy ${policy}, counted from ${from}${held}`}>
      <Table
        rows={objects.toSorted((a, b) => CLASSES.indexOf(a.class) - CLASSES.indexOf(b.class))}
        columns={{
          Class: (copy) => words(copy.class),
          Layer: ({ layer }) => layer,
          State: ({ state, error }) => (
            <>
              <Badge state={state} /> {error && <code>{error}</code>}
            </>
          ),
          Deletion: ({ deletedAt, dueAt }) => {
            const time = deletedAt ?? dueAt;
            return time ? <When time={time} /> : <span class="muted">{anchor ? 'Never' : 'Not yet set'}</span>;
          },
        }}
      />
    </Card>
  );
}
