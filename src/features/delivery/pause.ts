import { getFact, setFact } from '../../adapters/database/facts.ts';
import type { Db } from '../../adapters/database/store.ts';
import { backoff } from '../../core/retry.ts';
import type { Context } from '../../engine/context.ts';
import type { Sent, Stage } from './channel.ts';
import { hasDueMail, hasWaitingMail } from './queries.ts';

/** All mail waits, since the server refuses our account or cannot be reached. */
export interface MailPause {
  since: number;
  /** Such as `smtp_535` or `ECONNREFUSED`. */
  error: string;
  /** The enhanced status code (RFC 3463), such as `5.4.5`. */
  smtpStatus: string | null;
  stage: Stage | undefined;
  failures: number;
  /** When one message may try the server again. */
  probeAt: number;
}

/** The longest wait between probes in a pause's first minutes, and for a probe that hangs. */
export const PROBE_WAIT = 20_000;
/** Later, the wait may grow to this share of the pause's age, since providers lock an account that keeps failing. */
const SHARE_OF_AGE = 1 / 6;

export async function findMailPause(db: Db): Promise<MailPause | undefined> {
  const stored = await getFact(db, 'mailPause');
  return stored === undefined ? undefined : JSON.parse(stored);
}

export const saveMailPause = (db: Db, pause: MailPause | undefined): Promise<void> =>
  setFact(db, 'mailPause', pause && JSON.stringify(pause));

/** Starts, prolongs or ends the pause. A send that began before the pause says nothing of its end. */
export async function updateMailPause({ clock, settings }: Context, db: Db, sent: Sent, isProbe: boolean) {
  const fault = sent.outcome !== 'accepted' && sent.pausesMail ? sent : undefined;
  if (!fault && !isProbe) return;
  const [pause, now] = [await findMailPause(db), clock.now()];
  if (fault && (isProbe || !pause)) {
    const [since, failures] = [pause?.since ?? now, (pause?.failures ?? 0) + 1];
    const maxRetryDelay = Math.min(settings.maxDeliveryDelay, Math.max(PROBE_WAIT, (now - since) * SHARE_OF_AGE));
    const probeAt = now + backoff(failures, { retryDelay: settings.retryDelay, maxRetryDelay }, Math.random());
    const { error, smtpStatus = null, stage } = fault;
    await saveMailPause(db, { since, error, smtpStatus, stage, failures, probeAt });
  } else if (pause && !fault) {
    // A quota that is told at the message's end is not disproved by a probe that ended sooner, so the next one goes at once.
    const isOpen =
      sent.outcome !== 'accepted' &&
      (sent.stage === undefined ||
        (sent.stage === 'recipient' && pause.stage === 'message' && (await hasDueMail(db, now))));
    await saveMailPause(db, isOpen ? { ...pause, probeAt: now } : undefined);
  }
}

/** With no message left to probe, nothing else would ever end the pause. */
export async function endIdlePause({ store }: Context): Promise<void> {
  const isIdle = async (db: Db) => (await findMailPause(db)) !== undefined && !(await hasWaitingMail(db));
  if (!(await store.read(isIdle))) return;
  await store.write(
    async ({ db }) => {
      if (await isIdle(db)) await saveMailPause(db, undefined);
    },
    { journal: 'never' },
  );
}
