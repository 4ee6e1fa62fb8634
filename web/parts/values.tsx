import type { Batch, Job } from '../../src/core/api/resources.ts';
import { standingOf } from '../../src/core/api/standing.ts';
import { count, fullTime, secondsBetween, shortId, span, words } from '../format.ts';
import { useNow } from '../live.ts';

export type Tone = 'good' | 'bad' | 'warn' | 'busy' | 'quiet';

const TONES: Record<string, Tone> = {
  delivered: 'good',
  rejected: 'bad',
  failed: 'bad',
  bounced: 'bad',
  downloaded: 'good',
  withdrawn: 'quiet',
  parked: 'warn',
  held: 'warn',
  deleted: 'quiet',
};

export const toneOf = (state: string): Tone => TONES[state] ?? 'busy';

export function Badge({ state, tone = toneOf(state) }: { state: string; tone?: Tone | undefined }) {
  return <span class={`badge ${tone}`}>{words(state)}</span>;
}

export function JobLink({ id }: { id: string }) {
  return (
    <a class="id" href={`#/jobs/${id}`} title={id}>
      {shortId(id)}
    </a>
  );
}

/** What a person knows a job by. A seal's default key is only its digest. */
export function nameOf({ key, reference, inputSha256 }: Job): string {
  if (key !== null && key !== inputSha256) return [key].flat().join(' / ');
  return reference ?? (key === null ? 'No key on record' : `SHA-256 ${key.slice(0, 12)}…`);
}

export function JobName({ job }: { job: Job }) {
  return (
    <>
      <a class="name" href={`#/jobs/${job.id}`}>
        {nameOf(job)}
      </a>
      <small>
        {words(job.kind)} · <code>{shortId(job.id)}</code>
      </small>
    </>
  );
}

/** A time in the past or future, as its distance from now. */
export function When({ time }: { time: string }) {
  const seconds = (useNow() - Date.parse(time)) / 1000;
  const distance = span(Math.abs(seconds), 1);
  return (
    <time dateTime={time} title={fullTime(time)}>
      {Math.abs(seconds) < 5 ? 'just now' : seconds > 0 ? `${distance} ago` : `in ${distance}`}
    </time>
  );
}

export const hasEnded = ({ state }: Job): boolean => state === 'delivered' || state === 'rejected';

/** The share of a job's time below which what is left stands out. */
const SHORT = 0.2;

export function TimeLeft({ job }: { job: Job }) {
  const left = Math.floor((Date.parse(job.deadline) - useNow()) / 1000);
  if (hasEnded(job)) return <span class="muted">Ended</span>;
  const tone = left < 0 ? 'bad' : left < SHORT * secondsBetween(job.acceptedAt, job.deadline) ? 'warn' : '';
  return (
    <time class={`left ${tone}`} dateTime={job.deadline} title={fullTime(job.deadline)}>
      {span(Math.abs(left))} {left < 0 ? 'late' : 'left'}
    </time>
  );
}

export function Progress({ batch }: { batch: Batch }) {
  const { total, open } = batch;
  const { delivered, ...others } = standingOf(batch);
  const rest = Object.entries(others).flatMap(([name, n]) => (n > 0 ? `${count(n)} ${name}` : []));
  const text = [`${count(delivered)} of ${count(total)} delivered`, ...rest].join(' · ');
  return (
    <div class="progress">
      <div role="progressbar" aria-label={text} aria-valuemax={total} aria-valuenow={total - open}>
        <span class="good" style={{ width: `${(100 * delivered) / total}%` }} />
        <span class="bad" style={{ width: `${(100 * others.rejected) / total}%` }} />
      </div>
      <small>{text}</small>
    </div>
  );
}
