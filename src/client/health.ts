import type { Alert, AlertSnapshot, Health, Sample } from '../core/api/health.ts';
import type { CallOptions, Connection } from './connection.ts';
import type { Paging } from './types.ts';

export function healthCalls({ json, list, pages }: Connection) {
  return {
    check: (options?: CallOptions) => json<Health>('GET', 'health', options),
    alerts: (paging?: Paging, options?: CallOptions) => pages<Alert>('health/alerts', 'alerts', paging, options),
    samples: (query?: { minutes?: number | undefined }, options?: CallOptions) =>
      list<Sample>('GET', 'health/samples', 'samples', { ...options, query }),
    snapshots: (query?: { limit?: number | undefined }, options?: CallOptions) =>
      list<AlertSnapshot>('GET', 'health/snapshots', 'snapshots', { ...options, query }),
  };
}
