import { getFact, setFact } from '../../adapters/database/facts.ts';
import type { Db } from '../../adapters/database/store.ts';
import type { Context } from '../../engine/context.ts';
import { findMailPause, type MailPause, PROBE_WAIT, saveMailPause } from './pause.ts';
import { beingSent } from './queries.ts';

/** What decides whether a mail may start now. It is in the database, so that it binds every process. */
export interface Pace {
  now: number;
  pause: MailPause | undefined;
  connections: number | undefined;
  /** The tenant of each mail under way. */
  senders: string[];
  /** Milliseconds between two mails. */
  interval: number;
  nextAt: number;
}

export type Turn = 'send' | 'probe' | 'paused' | 'busy';

/** A sender that looks only now and then may make up for this much lost time. */
const SLACK = 250;

export async function readPace({ settings, clock }: Context, db: Db): Promise<Pace> {
  const { connections, rateLimit } = settings.smtp ?? {};
  const sending = connections ? await beingSent(db) : [];
  return {
    now: clock.now(),
    pause: await findMailPause(db),
    connections,
    senders: sending.filter(({ channel }) => channel === 'email').map(({ tenant }) => tenant),
    interval: rateLimit ? (60_000 + SLACK) / rateLimit : 0,
    nextAt: rateLimit ? Number((await getFact(db, 'mailSlot')) ?? 0) : 0,
  };
}

/** Says whether one more mail may start and, if it may, counts it in `pace`. */
export function takeTurn(pace: Pace, tenant: string): Turn {
  const { now, pause, connections = Infinity, senders } = pace;
  if (pause && pause.probeAt > now) return 'paused';
  // The last connection is kept for a tenant that has none, so that one tenant's hanging sends cannot hold them all.
  if (pace.nextAt > now || senders.length + Number(senders.includes(tenant)) >= connections) return 'busy';
  senders.push(tenant);
  pace.nextAt = Math.max(pace.nextAt, now - SLACK) + pace.interval;
  if (pause) pause.probeAt = now + PROBE_WAIT;
  return pause ? 'probe' : 'send';
}

export async function savePace(db: Db, { pause, interval, nextAt }: Pace): Promise<void> {
  if (pause) await saveMailPause(db, pause);
  if (interval > 0) await setFact(db, 'mailSlot', String(nextAt));
}
