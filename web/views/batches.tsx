import type { Batch } from '../../src/core/api/resources.ts';
import { secondsBetween, shortId, span } from '../format.ts';
import { useLive } from '../live.ts';
import { Empty, Loaded, Page } from '../parts/layout.tsx';
import { Pager, Table } from '../parts/table.tsx';
import { Progress, When } from '../parts/values.tsx';
import { type Place, withQuery } from '../place.ts';

export type BatchPage = { batches: Batch[]; next: string | null };

/** Few, since the progress of each is counted from up to 10,000 jobs. */
const PAGE = 6;

export function Batches({ query }: Place) {
  const live = useLive<BatchPage>(withQuery('batches', { limit: PAGE, after: query.get('after') }));
  return (
    <Page title="Batches" note="PDFs that were submitted together, newest first.">
      <div class="card">
        <Loaded live={live}>
          {({ batches, next }) => (
            <>
              <BatchTable batches={batches} />
              <Pager next={next} />
            </>
          )}
        </Loaded>
      </div>
    </Page>
  );
}

export function BatchTable({ batches }: { batches: Batch[] }) {
  if (batches.length === 0) return <Empty icon="batches" title="No batches yet" />;
  return (
    <Table
      rows={batches}
      keyOf={({ id }) => id}
      columns={{
        Batch: ({ id }) => (
          <a class="id" href={`#/batches/${id}`}>
            {shortId(id)}
          </a>
        ),
        Progress: (batch) => <Progress batch={batch} />,
        Submitted: ({ createdAt }) => <When time={createdAt} />,
        Took: ({ createdAt, finishedAt }) =>
          finishedAt ? span(secondsBetween(createdAt, finishedAt)) : <span class="muted">Under way</span>,
      }}
    />
  );
}
