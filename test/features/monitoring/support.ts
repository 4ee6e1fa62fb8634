import { vi } from 'vitest';
import { tenantSecret } from '../../../src/features/delivery/endpoints.ts';
import { raiseAlerts } from '../../../src/features/monitoring/periodic.ts';
import { packetForm } from '../../http/fixtures.ts';
import { skippingClock } from '../../support/clock.ts';
import { scratch } from '../../support/folders.ts';
import { hookServer, verified } from '../../support/hooks.ts';
import { contextIn } from '../../support/library.ts';
import { serviceIn } from '../../support/service.ts';

/** A page of metrics, as `{ 'name{labels}': value }`. */
export async function scrape(caller) {
  const lines = (await caller('GET /metrics')).bytes.toString().split('\n');
  const series = lines.filter((line) => /^\w/.test(line)).map((line) => /^(.*) (\S+)$/.exec(line));
  return Object.fromEntries(series.map(([, name, value]) => [name, Number(value)]));
}

/** A service whose clock skips, and an evaluator that runs only on `tick`, which gives the messages that it sent. */
export async function watched({ settings = {}, answer = undefined, worker = true } = {}) {
  const [at, clock, pager] = [scratch(), skippingClock({ wakes: false }), await hookServer(answer)];
  const shared = { checkInterval: '24h', lease: '24h', stallWarning: '3650d', stateWarning: '3650d', ...settings };
  const service = await serviceIn(at, { settings: shared, parts: { clock }, worker });
  const context = await contextIn(at, { settings: { ...shared, alertUrl: pager.url }, clock });
  const api = await service.as('admin');
  const failures = [];
  async function tick() {
    const before = pager.calls.length;
    context.worker.onError = (_, { code }) => failures.push(code);
    await raiseAlerts(context, new AbortController().signal);
    const calls = pager.calls.slice(before);
    // The verifier refuses a time that is not its own.
    vi.setSystemTime(clock.now());
    try {
      return calls.map((call) => verified(call, tenantSecret(context, 'default')));
    } finally {
      vi.useRealTimers();
    }
  }
  return {
    ...{ at, clock, pager, service, context, api, tick, failures },
    health: async (caller = api) => (await caller('GET /v1/health')).body,
    submit: async (changes = {}) => (await api('POST /v1/packets', packetForm(changes))).body.id,
  };
}
