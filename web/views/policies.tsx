import type { Policy } from '../../src/core/api/retention.ts';
import { useLive } from '../live.ts';
import { Ask } from '../parts/ask.tsx';
import { Card, Loaded } from '../parts/layout.tsx';
import { Table } from '../parts/table.tsx';
import { useSession } from '../session.ts';

const CLASSES = {
  inputs: ['Uploads and originals', '30d'],
  artifacts: ['Signed PDFs, names and addresses', 'forever'],
  events: ['Events and evidence', 'forever'],
};

export function Policies() {
  const { may } = useSession();
  return (
    <Card title="Policies" actions={may('administer') && <AddPolicy />}>
      <Loaded live={useLive<{ policies: Policy[] }>('retention/policies', 30)}>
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
  );
}

function AddPolicy() {
  const { post } = useSession();
  return (
    <Ask label="Add a policy" title="Add a policy" verb="Add it" onYes={(policy) => post('retention/policies', policy)}>
      {() => (
        <>
          <p>
            Give each period from a job’s end, such as “90 days”, “7 years” or “forever”. A name that exists gets its
            next version, and earlier jobs keep theirs.
          </p>
          <label>
            Name
            <input name="name" required defaultValue="default" />
          </label>
          {Object.entries(CLASSES).map(([name, [label, period]]) => (
            <label key={name}>
              {label} ({name})
              <input name={name} required defaultValue={period} />
            </label>
          ))}
        </>
      )}
    </Ask>
  );
}
