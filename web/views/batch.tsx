import { useEffect, useRef, useState } from 'preact/hooks';
import type { Batch, BatchDocument, Job } from '../../src/core/api/resources.ts';
import { standingOf } from '../../src/core/api/standing.ts';
import { count, fullTime, shortId, words } from '../format.ts';
import { useAction, useLive } from '../live.ts';
import { Download } from '../parts/actions.tsx';
import { Card, Failure, Loaded, Page } from '../parts/layout.tsx';
import { Pager, Table } from '../parts/table.tsx';
import { SkippedFiles } from '../parts/upload.tsx';
import { Badge, Progress } from '../parts/values.tsx';
import { type Place, withQuery } from '../place.ts';
import { isContainer } from '../seal-files.ts';
import { useSession } from '../session.ts';
import { setUpload, useUpload } from '../upload.ts';
import { type RecipientPage, Recipients } from './recipients.tsx';

export function BatchView({ id, query }: Place) {
  const batch = useLive<Batch>(`batches/${id}`, 2);
  const first = useLive<RecipientPage>(withQuery('deliveries', { batch: id, limit: 1 }), batch.value?.open ? 4 : 15);
  const hasRecipients = Boolean(first.value?.deliveries.length);
  const tab = query.get('show') ?? (hasRecipients ? 'recipients' : 'documents');
  const upload = useUpload();
  const own = upload?.state === 'done' && upload.batchId === id ? upload : undefined;
  useEffect(() => {
    if (own && !own.isSeen) setUpload({ ...own, isSeen: true });
  }, [own]);
  return (
    <Page
      title={`Batch ${shortId(id)}`}
      note={batch.value && `Submitted ${fullTime(batch.value.createdAt)}.`}
      actions={
        batch.value && (
          <Download route={`batches/${id}/archive`} name={`batch-${shortId(id)}.zip`} label="Download all" />
        )
      }
    >
      <Loaded live={batch}>
        {(value) => (
          <>
            <div class="card padded">
              <Progress batch={value} />
            </div>
            <SkippedFiles skipped={own?.skipped ?? []} />
            {hasRecipients && (
              <div class="toolbar">
                <nav class="tabs" aria-label="Lists">
                  <a href={`#/batches/${id}?show=recipients`} aria-current={tab === 'recipients'}>
                    Recipients
                  </a>
                  <a href={`#/batches/${id}?show=documents`} aria-current={tab !== 'recipients'}>
                    Documents{standingOf(value).rejected > 0 && ` (${count(standingOf(value).rejected)} rejected)`}
                  </a>
                </nav>
              </div>
            )}
            {tab === 'recipients' ? (
              <Recipients key={String(query)} id={id} query={query} />
            ) : (
              <Documents id={id} query={query} />
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

/** The service's own reasons for these speak of a command or of keys. */
const REASONS: Record<string, string> = {
  wrong_password: 'It needs a password, and none that was given opens it.',
  delivery_failed: 'It was signed, but its first delivery failed. Recipients shows who has it now.',
  key_conflict:
    'It was submitted before with other content, options or recipients, so nothing new was signed or sent. The name leads to that job, which stays as it is.',
};

/** A document, and its new job. */
type Retried = Pick<BatchDocument, 'name' | 'jobId'>;

function Documents({ id, query }: Omit<Place, 'view'>) {
  const { may } = useSession();
  const route = withQuery(`batches/${id}/documents`, { limit: 50, order: 'failures', after: query.get('after') });
  const listed = useLive<{ documents: BatchDocument[]; next: string | null }>(route, 2);
  const [retried, setRetried] = useState<Retried>();
  const status = useRef<HTMLParagraphElement>(null);
  function onRetried(row: Retried) {
    setRetried(row);
    status.current?.focus();
  }
  return (
    <Card title="Documents" note="Failures first">
      <p class="outcome" role="status" tabIndex={-1} ref={status}>
        {retried && outcomeOf(retried, listed.value?.documents)}
      </p>
      <Loaded live={listed}>
        {({ documents, next }) => (
          <>
            <Table
              rows={documents}
              keyOf={({ name, jobId }) => `${jobId} ${name}`}
              columns={{
                File: ({ name, jobId }) => (
                  <a class="name" href={`#/jobs/${jobId}`}>
                    {name || shortId(jobId)}
                  </a>
                ),
                State: (row) => <Standing row={row} />,
                Actions: (row) =>
                  row.resultSha256 ? (
                    <Download route={`jobs/${row.jobId}/evidence`} name={evidenceName(row)} label="Evidence" />
                  ) : (
                    row.errorClass === 'wrong_password' &&
                    may('submit') &&
                    (isContainer(row.name) ? (
                      <a href="#/seal">Drop it again with its password</a>
                    ) : (
                      <Password row={row} onDone={onRetried} />
                    ))
                  ),
              }}
            />
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Standing({ row }: { row: BatchDocument }) {
  const { state, errorClass, reason, replayed, reachedSince, withdrawnAt, deleted } = row;
  const isWithdrawn = withdrawnAt !== null;
  const why = reachedSince
    ? 'A message failed, and was sent again.'
    : errorClass && (REASONS[errorClass] ?? reason ?? words(errorClass));
  return (
    <>
      <Badge state={isWithdrawn ? 'withdrawn' : reachedSince ? 'delivered' : state} />{' '}
      {deleted && <Badge state="deleted" />} {replayed && <span class="muted">Submitted before</span>}
      {why && !isWithdrawn && <small>{why}</small>}
    </>
  );
}

function outcomeOf({ name, jobId }: Retried, documents: BatchDocument[] = []): string {
  const isLocked = documents.some((row) => row.jobId === jobId && row.errorClass === 'wrong_password');
  return isLocked ? `That password does not open ${name} either.` : `${name} was submitted again.`;
}

const evidenceName = ({ name, jobId }: BatchDocument) => `${name.replace(/^.*\/|\.pdf$/gi, '') || jobId}.evidence.json`;

function Password({ row: { name, jobId }, onDone }: { row: BatchDocument; onDone(retried: Retried): void }) {
  const { post } = useSession();
  const { run, isBusy, error } = useAction();
  const [password, setPassword] = useState('');
  function retry(event: Event) {
    event.preventDefault();
    if (!isBusy)
      void run(() => post<Job>(`jobs/${jobId}/resubmit`, { password }).then(({ id }) => onDone({ name, jobId: id })));
  }
  return (
    <form class="retry" onSubmit={retry}>
      <input
        type="password"
        autocomplete="off"
        required
        placeholder="Password"
        aria-label={`Password for ${name}`}
        value={password}
        onInput={(event) => setPassword(event.currentTarget.value)}
      />
      <button type="submit" aria-busy={isBusy}>
        Try again
      </button>
      <Failure>{error}</Failure>
    </form>
  );
}
