import type { Hold } from '../../src/core/api/retention.ts';
import { shortId } from '../format.ts';
import { Ask } from '../parts/ask.tsx';
import { Empty } from '../parts/layout.tsx';
import { Table } from '../parts/table.tsx';
import { JobLink, When } from '../parts/values.tsx';
import { useSession } from '../session.ts';

export function Holds({ holds }: { holds: Hold[] }) {
  const { may, remove } = useSession();
  if (holds.length === 0) return <Empty icon="retention" title="No job is on hold" />;
  return (
    <Table
      rows={holds}
      keyOf={({ id }) => id}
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
        Placed: ({ id, placedAt }) => (
          <>
            <When time={placedAt} />
            <small>
              <code title={id}>{shortId(id)}</code>
            </small>
          </>
        ),
        Action:
          may('administer') &&
          (({ id }) => (
            <Ask
              label="Lift"
              title="Lift this hold?"
              verb="Lift the hold"
              onYes={() => remove(`retention/holds/${id}`)}
            >
              {() => <p>What it keeps past its deadline will then be deleted.</p>}
            </Ask>
          )),
      }}
    />
  );
}
