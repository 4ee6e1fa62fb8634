import { randomBytes } from 'node:crypto';
import { isOutage, messageOf, UsageError } from '../../core/errors.ts';
import { type Authority, httpAuthority } from '../../core/pki/authority.ts';
import { authorityAt } from '../../core/pki/timestamp.ts';
import type { Context } from '../context.ts';
import type { SignatureSpec } from './choice.ts';

const PROBE_LIMIT_MS = 5000;

export function authorityFor({ settings, trust, signers }: Context, signal: AbortSignal, timeout?: number): Authority {
  return httpAuthority({ timestampUrl: settings.timestampUrl, trust, signal, timeout, servers: signers.servers });
}

/** Spares the signer and the timestamp authority a call whose signature could not be completed and kept. */
export async function checkCanComplete(
  context: Context,
  { signer, level }: SignatureSpec,
  signal: AbortSignal,
): Promise<void> {
  const { signers, settings } = context;
  const { chain } = await signers.sound(signer);
  if (level === 'B-B') return;
  if (settings.timestampUrl) signers.servers.throwIfPaused(authorityAt(settings.timestampUrl));
  if (level !== 'B-T') await authorityFor(context, signal).validationData(chain);
}

/** Asks for one timestamp if jobs get them by default, so that an unfit authority stops the start. One that is down does not. */
export async function checkTimestampAuthority(context: Context): Promise<void> {
  const { timestampUrl, signatureLevel, tenants } = context.settings;
  const levels = [signatureLevel, ...Object.values(tenants).map(({ require }) => require.level ?? 'B-B')];
  if (!timestampUrl || levels.every((level) => level === 'B-B')) return;
  try {
    await authorityFor(context, new AbortController().signal, PROBE_LIMIT_MS).timestamp(randomBytes(32));
  } catch (error) {
    if (!isOutage(error)) throw new UsageError(messageOf(error), { cause: error });
  }
}
