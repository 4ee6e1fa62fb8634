import * as z from 'zod';
import { systemClock } from '../../core/clock.ts';
import { repeat } from '../../core/loop.ts';
import type { HashicorpConfig } from '../../core/settings/signers.ts';
import { currentToken, HashicorpRefusal, hashicorpClient } from './client.ts';

/** How soon a replaced token is noticed, and a renewal that met an outage is tried again. */
const POLL_MS = 1000;
/** A root or batch token cannot be renewed, nor one whose policy forbids it. A policy can change, though. */
const AFTER_REFUSAL_MS = 60_000;
const TIME_LIMIT_MS = 10_000;

const leaseSchema = z.object({ lease_duration: z.number() });

/**
 * Renews the token at once, and then after each third of its lease, until the returned function is called. An idle
 * process needs that most. A failure is left for the token's users to meet and report.
 */
export function renewToken(server: HashicorpConfig | undefined): () => void {
  if (!server) return () => {};
  const stop = new AbortController();
  let next = { token: '', at: 0 };
  const untilDue = () => (next.at > Date.now() ? Math.min(next.at - Date.now(), POLL_MS) : POLL_MS);
  // Vault counts a lease in real time.
  const loop = repeat(systemClock, untilDue, async () => {
    const token = currentToken(server);
    if (token !== next.token || Date.now() >= next.at)
      next = { token, at: Date.now() + (await renew(server, stop.signal)) };
  });
  loop.wake();
  stop.signal.addEventListener('abort', loop.stop);
  return () => stop.abort();
}

/** Gives the milliseconds until it is due again. */
async function renew(server: HashicorpConfig, signal: AbortSignal): Promise<number> {
  const request = { path: 'auth/token/renew-self', body: {}, part: 'auth' as const, timeLimit: TIME_LIMIT_MS, signal };
  try {
    const { lease_duration } = await hashicorpClient('vaultServer', server).ask({ ...request, expect: leaseSchema });
    return (lease_duration * 1000) / 3;
  } catch (error) {
    if (error instanceof HashicorpRefusal && [400, 403].includes(error.status)) return AFTER_REFUSAL_MS;
    throw error;
  }
}
