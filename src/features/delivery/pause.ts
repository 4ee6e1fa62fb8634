import { getFact } from '../../adapters/database/facts.ts';
import type { Db } from '../../adapters/database/store.ts';

/** All mail waits, since the server refuses our account or cannot be reached. */
export interface MailPause {
  since: number;
  /** Such as `smtp_535` or `ECONNREFUSED`. */
  error: string;
  /** The enhanced status code (RFC 3463), such as `5.4.5`. */
  smtpStatus: string | null;
}

export async function findMailPause(db: Db): Promise<MailPause | undefined> {
  const stored = await getFact(db, 'mailPause');
  return stored === undefined ? undefined : JSON.parse(stored);
}
