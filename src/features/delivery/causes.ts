import type { DeliveryRow } from '../../adapters/database/service-schema.ts';
import type { Db } from '../../adapters/database/store.ts';
import { findMailPause, type MailPause } from './pause.ts';
import { listDeliveries } from './queries.ts';

// Why a message waits, in words that name no person.

export const codesOf = ({ error, smtpStatus }: Pick<DeliveryRow, 'error' | 'smtpStatus'>): string =>
  [error ?? 'no answer', smtpStatus].filter(Boolean).join(' ');

/** A server that is down fails in several ways by turns, and all are one cause. */
export const causeOfPause = ({ error }: MailPause): string => (/^(smtp|oauth)_/.test(error) ? error : 'no connection');

const isLoginRefused = ({ error }: MailPause) => /^smtp_53[0458]$/.test(error);

export function explainPause(pause: MailPause): string {
  const { error, stage } = pause;
  const codes = codesOf(pause);
  if (error.startsWith('oauth_')) return `the mail provider gives us no access token (${codes})`;
  if (isLoginRefused(pause)) return `the mail server refuses our login (${codes})`;
  if (!error.startsWith('smtp_')) return `no connection to the mail server can be made (${codes})`;
  if (stage === 'login') return `the mail server turns us away (${codes})`;
  return `the mail server refuses our sender, or our quota is spent (${codes})`;
}

/** A sentence for each thing that holds a job's required messages back. One that is merely under way has none. */
export async function explainWaiting(db: Db, jobId: string): Promise<string[]> {
  const waiting = (await listDeliveries(db, [jobId])).filter(({ required, state }) => required && state === 'pending');
  const pause = await findMailPause(db);
  return waiting.flatMap((row) => {
    if (row.channel === 'email' && pause) {
      const advice = isLoginRefused(pause) ? ' If you change the password, stop this command and run it again.' : '';
      return `All mail is paused: ${explainPause(pause)}. Retrying.${advice}`;
    }
    const what = row.channel === 'email' ? 'mail' : 'webhook';
    return row.error === null ? [] : `A ${what} has not gone through yet (${codesOf(row)}). Retrying.`;
  });
}
