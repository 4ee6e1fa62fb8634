import { isLoopback, type WebhookSettings } from '../../core/settings/service.ts';

/** How a send ended. An `unknown` one may have arrived, and is sent again under the same id. */
export type Sent = { outcome: 'accepted' } | Unsent;

export interface Unsent {
  outcome: 'transient' | 'permanent' | 'unknown';
  /** Such as `smtp_451`. It never holds the other side's words. */
  error: string;
  /** Milliseconds that the other side asked us to wait. */
  retryAfter?: number | undefined;
}

export function meetsTlsRule({ allowInsecure }: WebhookSettings, url: string): boolean {
  const { protocol, hostname } = new URL(url);
  return protocol === 'https:' || isLoopback(hostname) || allowInsecure;
}
