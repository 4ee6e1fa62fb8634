import { useRef, useState } from 'preact/hooks';
import type { RecipientDelivery } from '../../src/core/api/resources.ts';
import { count, shortId, words } from '../format.ts';
import { useAction, useLive } from '../live.ts';
import { Card, Empty, Failure, Loaded } from '../parts/layout.tsx';
import { Pager, Table } from '../parts/table.tsx';
import { Badge, When } from '../parts/values.tsx';
import { type Place, withQuery } from '../place.ts';
import { useSession } from '../session.ts';
import { Correct, SendToAll, sendAgain, Withdraw, whoIs } from './recipient-actions.tsx';

export type RecipientPage = { deliveries: RecipientDelivery[]; next: string | null };

const FILTERS = ['', 'failed', 'bounced', 'waiting', 'sent', 'not-downloaded', 'downloaded', 'withdrawn'];
const PAGE = 50;

const isOpen = ({ status, deleted }: RecipientDelivery) => status !== 'withdrawn' && !deleted;

/** Without a filter, those who were not reached come first, wherever the service's list has them. */
function useRecipients(batch: string, status: string, after: string | null) {
  const live = useLive<RecipientPage>(withQuery('deliveries', { batch, status, limit: PAGE, after }), 3);
  const failed = useLive<RecipientPage>(withQuery('deliveries', { batch, status: 'failed', limit: PAGE }), 15);
  const bounced = useLive<RecipientPage>(withQuery('deliveries', { batch, status: 'bounced', limit: PAGE }), 15);
  const listed = live.value?.deliveries ?? [];
  if (status) return { live, rows: listed };
  const first = [failed, bounced].flatMap(({ value }) => value?.deliveries ?? []);
  if (after) return { live, rows: listed.filter(({ id }) => !first.some((row) => row.id === id)) };
  return { live, rows: [...new Map([...first, ...listed].map((row) => [row.id, row])).values()] };
}

export function Recipients({ id, query }: Omit<Place, 'view'>) {
  const session = useSession();
  const status = query.get('status') ?? '';
  const { live, rows } = useRecipients(id, status, query.get('after'));
  const { run, isBusy, error } = useAction();
  const [ticked, setTicked] = useState<string[]>([]);
  const [outcome, setOutcome] = useState<string[]>([]);
  const told = useRef<HTMLDivElement>(null);

  const mayAct = session.may('submit') || session.may('operate');
  const open = rows.filter(isOpen);
  const selected = open.filter((row) => ticked.includes(row.id));
  const hasPages = status !== '' && Boolean(live.value?.next || query.has('after'));
  function tell(sentences: string[]) {
    setOutcome(sentences);
    setTicked([]);
    told.current?.focus();
  }
  const buttonsFor = (some: RecipientDelivery[], suffix = '') => {
    const send = (action: 'resend' | 'remind') =>
      isBusy || run(async () => tell(await sendAgain(session, action, some)));
    const mayRemind = suffix || some[0]?.status === 'sent';
    const disabled = some.length === 0;
    return (
      <>
        <button type="button" disabled={disabled} onClick={() => send('resend')}>
          Resend{suffix}
        </button>
        {mayRemind && (
          <button type="button" disabled={disabled} onClick={() => send('remind')}>
            Remind{suffix}
          </button>
        )}
        {!suffix && some[0] && session.may('submit') && <Correct row={some[0]} onDone={tell} />}
        <Withdraw rows={some} label={`Withdraw${suffix}`} onDone={tell} />
      </>
    );
  };
  const toggle = ({ id }: RecipientDelivery) =>
    setTicked(ticked.includes(id) ? ticked.filter((other) => other !== id) : [...ticked, id]);
  return (
    <Card title="Recipients">
      <div class="toolbar inset">
        <nav class="tabs" aria-label="Statuses">
          {FILTERS.map((name) => (
            <a
              key={name}
              href={withQuery(`#/batches/${id}`, { show: 'recipients', status: name })}
              aria-current={name === status}
            >
              {words(name.replace('-', ' ') || 'all')}
            </a>
          ))}
        </nav>
      </div>
      {mayAct && open.length > 0 && (
        <div class="toolbar inset">
          <label class="choice">
            <input
              type="checkbox"
              checked={selected.length === open.length}
              onChange={(event) => setTicked(event.currentTarget.checked ? open.map((row) => row.id) : [])}
            />
            Select all on this page
          </label>
          {buttonsFor(selected, selected.length > 0 ? ` ${count(selected.length)} selected` : ' selected')}
          {hasPages && <SendToAll filter={{ batch: id, status }} rows={rows} onDone={tell} />}
        </div>
      )}
      <div class="outcome" role="status" tabIndex={-1} ref={told}>
        {!error && outcome.map((sentence, index) => <p key={index}>{sentence}</p>)}
      </div>
      <Failure>{error}</Failure>
      <Loaded live={live}>
        {({ next }) => (
          <>
            {rows.length === 0 ? (
              <Empty icon="batches" title="No recipient here" />
            ) : (
              <Table
                rows={rows}
                keyOf={(row) => row.id}
                columns={{
                  Recipient: (row) => (
                    <div class="recipient">
                      {mayAct && isOpen(row) && (
                        <input
                          type="checkbox"
                          aria-label={`Select ${whoIs(row)}`}
                          checked={ticked.includes(row.id)}
                          onChange={() => toggle(row)}
                        />
                      )}
                      <div>
                        <bdi class="name">{row.deleted ? 'Deleted' : (row.name ?? whoIs(row))}</bdi>
                        {row.name && <small>{row.address}</small>}
                        {row.deleted && <small>The name, address and PDF were erased, or have expired.</small>}
                      </div>
                    </div>
                  ),
                  Job: ({ jobId, key, reference }) => (
                    <a href={`#/jobs/${jobId}`}>{[key ?? reference ?? shortId(jobId)].flat().join(' / ')}</a>
                  ),
                  Status: (row) => <Status row={row} />,
                  Actions: mayAct && ((row) => isOpen(row) && <div class="actions compact">{buttonsFor([row])}</div>),
                }}
              />
            )}
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Status({ row }: { row: RecipientDelivery }) {
  const { status, error, smtpStatus, supersededBy } = row;
  const time = {
    waiting: row.nextAttemptAt,
    sent: row.sentAt,
    bounced: row.bouncedAt,
    failed: row.finishedAt,
    downloaded: row.downloadedAt,
    withdrawn: row.withdrawnAt,
  }[status];
  return (
    <>
      <Badge state={status} /> {supersededBy && <span class="muted">Corrected since</span>}
      {time && (
        <small>
          <When time={time} />
        </small>
      )}
      {error && (status === 'failed' || status === 'waiting') && (
        <small>{[words(error).replace('Smtp', 'The mail server answered'), smtpStatus].join(' ')}</small>
      )}
    </>
  );
}
