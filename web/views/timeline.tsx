import type { Timeline } from '../../src/core/api/inspection.ts';
import type { Event } from '../../src/core/api/resources.ts';
import { bytes, fullTime, plural, secondsBetween, shortId, span, words } from '../format.ts';
import { Card, Empty } from '../parts/layout.tsx';
import { Table } from '../parts/table.tsx';
import { Badge, type Tone, toneOf } from '../parts/values.tsx';

export function Events({ job: { events, acceptedAt } }: { job: Timeline }) {
  return (
    <Card title="Timeline" note={plural(events.length, 'event')}>
      {events.length === 0 && <Empty icon="retention" title="Its events have expired" />}
      <ol class="timeline">
        {events.map((event, index) => (
          <li key={index} class={toneFor(event)}>
            <strong>{words(event.to ?? String(event.action))}</strong>
            <span class="muted">{remarksOn(event, events[index - 1]).join(' · ')}</span>
            <time dateTime={event.time} title={fullTime(event.time)}>
              {index === 0 ? fullTime(event.time) : `+ ${span(secondsBetween(acceptedAt, event.time))}`}
            </time>
          </li>
        ))}
      </ol>
    </Card>
  );
}

const ACTION_TONES: Partial<Record<NonNullable<Event['action']>, Tone>> = {
  send_deferred: 'warn',
  send_unknown: 'warn',
  send_failed: 'bad',
  reported_bounced: 'bad',
  withdrawn: 'warn',
  superseded: 'warn',
};

function toneFor({ to, action, errorClass }: Event): Tone {
  if (to === null) return (action && ACTION_TONES[action]) ?? 'quiet';
  return errorClass && to !== 'rejected' ? 'warn' : toneOf(to);
}

/** The actor is named only where it changes. */
function remarksOn(event: Event, before: Event | undefined): string[] {
  const { to, attempt, actor, errorClass, reasonCode, retentionClass, layer } = event;
  const codes = [errorClass, reasonCode, retentionClass, layer].filter((code) => typeof code === 'string');
  return [
    ...(to === 'admitted' ? [`attempt ${attempt}`] : []),
    ...codes.map((code) => code.replaceAll('_', ' ')),
    ...(actor === before?.actor ? [] : [`by ${actor.replace(/:([0-9a-f-]{36})$/, (_, id) => ` ${shortId(id)}`)}`]),
  ];
}

export function Attempts({ job: { attempts } }: { job: Timeline }) {
  return (
    <Card title="Attempts">
      {attempts.length === 0 ? (
        <Empty icon="jobs" title="No worker has taken it up" />
      ) : (
        <Table
          rows={attempts}
          columns={{
            Attempt: ({ number, workerId }) => <span title={`Worker ${workerId}`}>{number ?? 'Replay'}</span>,
            Result: ({ errorClass, reason, endedAt }) => (
              <>
                {words(errorClass ?? (endedAt ? 'succeeded' : 'running'))}
                {reason && <small>{reason}</small>}
              </>
            ),
            Took: ({ startedAt, endedAt }) => (
              <span class="unbroken">{endedAt && span(secondsBetween(startedAt, endedAt))}</span>
            ),
            Memory: ({ memoryBytes }) => <span class="unbroken">{bytes(memoryBytes)}</span>,
            Plaintext: ({ purgedAt, purgeError }) => {
              if (purgedAt) return <Badge state="purged" tone="good" />;
              return purgeError ? (
                <Badge state={`purge failed: ${purgeError}`} tone="bad" />
              ) : (
                <Badge state="may exist" />
              );
            },
          }}
        />
      )}
    </Card>
  );
}
