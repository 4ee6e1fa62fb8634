import type { AlertSnapshot, Health, Sample } from '../core/api/health.ts';
import type { CallOptions, Connection } from './connection.ts';

export function healthCalls({ json, list }: Connection) {
  return {
    check: (options?: CallOptions) => json<Health>('GET', 'health', options),
    samples: (query?: { minutes?: number | undefined }, options?: CallOptions) =>
      list<Sample>('GET', 'health/samples', 'samples', { ...options, query }),
    snapshots: (query?: { limit?: number | undefined }, options?: CallOptions) =>
      list<AlertSnapshot>('GET', 'health/snapshots', 'snapshots', { ...options, query }),
  };
}
