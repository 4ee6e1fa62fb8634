import type { Batch, BatchDocument } from '../../src/core/api/resources.ts';
import { fullTime, shortId, words } from '../format.ts';
import { useLive } from '../live.ts';
import { Download } from '../parts/actions.tsx';
import { Card, Loaded, Page } from '../parts/layout.tsx';
import { Pager, Table } from '../parts/table.tsx';
import { Badge, Progress } from '../parts/values.tsx';
import { type Place, withQuery } from '../place.ts';

export function BatchView({ id, query }: Place) {
  const batch = useLive<Batch>(`batches/${id}`, 2);
  const route = withQuery(`batches/${id}/documents`, { limit: 50, after: query.get('after') });
  const listed = useLive<{ documents: BatchDocument[]; next: string | null }>(route, 2);
  return (
    <Page title={`Batch ${shortId(id)}`} note={batch.value && `Submitted ${fullTime(batch.value.createdAt)}.`}>
      <Loaded live={batch}>
        {(value) => (
          <>
            <div class="card padded">
              <Progress batch={value} />
            </div>
            <Card title="Documents">
              <Loaded live={listed}>
                {({ documents, next }) => (
                  <>
                    <Documents documents={documents} />
                    <Pager next={next} />
                  </>
                )}
              </Loaded>
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Documents({ documents }: { documents: BatchDocument[] }) {
  return (
    <Table
      rows={documents}
      columns={{
        File: ({ name, jobId }) => (
          <a class="name" href={`#/jobs/${jobId}`}>
            {name || shortId(jobId)}
          </a>
        ),
        State: ({ state, errorClass, reason, replayed }) => (
          <>
            <Badge state={state} /> {replayed && <span class="muted">Submitted before</span>}
            {errorClass && <small>{reason ?? words(errorClass)}</small>}
          </>
        ),
        Download: ({ name, jobId, resultSha256 }) =>
          resultSha256 && (
            <Download
              route={`jobs/${jobId}/evidence`}
              name={`${name.replace(/\.pdf$/i, '') || jobId}.evidence.json`}
              label="Evidence"
            />
          ),
      }}
    />
  );
}
