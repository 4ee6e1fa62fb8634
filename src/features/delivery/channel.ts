import { isLoopback, type WebhookSettings } from '../../core/settings/service.ts';

/** How a send ended. An `unknown` one may have arrived, and is sent again under the same id. */
export type Sent = { outcome: 'accepted'; providerId?: string | undefined } | Unsent;

/** How far a mail got: connecting and logging in, naming its sender and recipient, or handing it over. */
export type Stage = 'login' | 'recipient' | 'message';

export interface Unsent {
  outcome: 'transient' | 'permanent' | 'unknown';
  /** Such as `smtp_451`. It never holds the other side's words. */
  error: string;
  /** Milliseconds that the other side asked us to wait. */
  retryAfter?: number | undefined;
  /** The enhanced status code (RFC 3463). */
  smtpStatus?: string | undefined;
  /** Undefined if no mail server was tried. */
  stage?: Stage;
  /** The fault is our account's or the server's, so any other mail would meet it too. */
  pausesMail?: boolean;
}

export function meetsTlsRule({ allowInsecure }: WebhookSettings, url: string): boolean {
  const { protocol, hostname } = new URL(url);
  return protocol === 'https:' || isLoopback(hostname) || allowInsecure;
}
