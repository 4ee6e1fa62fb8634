import { request as http } from 'node:http';
import { request as https } from 'node:https';
import { useAgent } from 'request-filtering-agent';
import { Webhook } from 'standardwebhooks';
import { withTimeout } from '../../core/abort.ts';
import { codeOf } from '../../core/errors.ts';
import type { WebhookSettings } from '../../core/settings/service.ts';
import { meetsTlsRule, type Sent } from './channel.ts';

interface Hook {
  id: string;
  url: string;
  secret: string;
  payload: object;
  now: number;
  signal: AbortSignal;
}

const TIME_LIMIT = 20_000;
const GONE = 410;

/** Sends one message per Standard Webhooks. The address is checked as the connection is made, and no redirect is followed. */
export async function sendWebhook(
  settings: WebhookSettings,
  { id, url, secret, payload, now, signal }: Hook,
): Promise<Sent> {
  // The URL may have been accepted under a waiver that no longer stands.
  if (!meetsTlsRule(settings, url)) return { outcome: 'permanent', error: 'tls_required' };
  const { allowPrivate } = settings;
  const body = JSON.stringify(payload);
  const headers = {
    'content-type': 'application/json',
    'user-agent': 'Chancery',
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(now / 1000)),
    'webhook-signature': new Webhook(secret).sign(id, new Date(now), body),
  };
  const target = new URL(url);
  const allowed = Array.isArray(allowPrivate)
    ? { allowIPAddressList: allowPrivate }
    : { allowPrivateIPAddress: allowPrivate };
  const options = { method: 'POST', headers, agent: useAgent(target.href, allowed) };

  const post = (limit: AbortSignal) =>
    new Promise<Sent>((resolve) => {
      const request = (target.protocol === 'https:' ? https : http)(
        target,
        { ...options, signal: limit },
        (response) => {
          response.destroy();
          resolve(verdictOn(response.statusCode ?? 0, response.headers['retry-after'], now));
        },
      );
      let isConnected = false;
      request.on('socket', (socket) =>
        socket.once(target.protocol === 'https:' ? 'secureConnect' : 'connect', () => {
          isConnected = true;
        }),
      );
      // After a 101, Node closes the request with neither a response nor an error.
      request.on('close', () => resolve({ outcome: 'unknown', error: 'no_answer' }));
      request.on('error', (error) => {
        const code = limit.aborted && !signal.aborted ? 'ETIMEDOUT' : codeOf(error);
        // Each of Node's errors has a code. The agent's refusal of an address has none.
        if (!isConnected && !('code' in error)) resolve({ outcome: 'permanent', error: 'private_address' });
        else resolve({ outcome: isConnected ? 'unknown' : 'transient', error: code });
      });
      request.end(body);
    });
  // A server that answers a byte at a time must not keep its lane for ever.
  return withTimeout({ after: TIME_LIMIT, signal }, post);
}

function verdictOn(status: number, retryAfter: string | undefined, now: number): Sent {
  if (status >= 200 && status < 300) return { outcome: 'accepted' };
  // RFC 9110 §10.2.3: seconds, or a date.
  const wait = /^\d+$/.test(retryAfter ?? '') ? 1000 * Number(retryAfter) : Date.parse(retryAfter ?? '') - now;
  return {
    outcome: status === GONE ? 'permanent' : 'transient',
    error: `http_${status}`,
    retryAfter: wait > 0 ? wait : undefined,
  };
}
