import { request as http } from 'node:http';
import { request as https } from 'node:https';
import { useAgent } from 'request-filtering-agent';
import { Webhook } from 'standardwebhooks';
import { codeOf } from '../../core/errors.ts';
import type { WebhookSettings } from '../../core/settings/service.ts';
import { meetsTlsRule, type Sent, timedOut } from './channel.ts';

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
  const options = { method: 'POST', headers, agent: useAgent(target.href, allowed), signal };

  return new Promise((resolve) => {
    const request = (target.protocol === 'https:' ? https : http)(target, options, (response) => {
      response.destroy();
      resolve(verdictOn(response.statusCode ?? 0, response.headers['retry-after'], now));
    });
    let isConnected = false;
    request.on('socket', (socket) =>
      socket.once(target.protocol === 'https:' ? 'secureConnect' : 'connect', () => {
        isConnected = true;
      }),
    );
    // A server that answers a byte at a time must not keep its lane for ever.
    const timer = setTimeout(() => request.destroy(timedOut()), TIME_LIMIT);
    request.on('close', () => {
      clearTimeout(timer);
      // After a 101, Node closes the request with neither a response nor an error.
      resolve({ outcome: 'unknown', error: 'no_answer' });
    });
    request.on('error', (error) => {
      if (/is not allowed\. Because/.test(error.message)) resolve({ outcome: 'permanent', error: 'private_address' });
      else resolve({ outcome: isConnected ? 'unknown' : 'transient', error: codeOf(error) });
    });
    request.end(body);
  });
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
