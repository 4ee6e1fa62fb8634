import type * as api from '../core/api/retention.ts';
import type { LogVerification } from '../features/audit/verdict.ts';
import { type CallOptions, type Connection, path } from './connection.ts';

type DryRun = CallOptions & { dryRun?: boolean | undefined };

export function auditCalls({ call, json }: Connection) {
  return {
    /** `proof` shows that the log grew from its first `since` events. */
    checkpoint: (since?: number, options?: CallOptions) =>
      json<{ checkpoint: string; proof: string[] }>('GET', 'audit/checkpoint', { ...options, query: { since } }),
    /** Gives the response itself, so that a long log can be streamed. */
    export: (format?: 'jsonl' | 'csv', options?: CallOptions) =>
      call('GET', 'audit/export', { ...options, query: { format } }),
    verify: (since?: string, options?: CallOptions) =>
      json<LogVerification>('POST', 'audit/verify', { ...options, body: { since } }),
  };
}

export function retentionCalls({ json, remove, list }: Connection) {
  const sweep = (route: string, { dryRun, signal }: DryRun = {}) =>
    json<api.Sweep>('POST', route, { signal, body: { dryRun } });
  return {
    manifest: (id: string, options?: CallOptions) => json<api.Manifest>('GET', path`jobs/${id}/retention`, options),
    run: (options?: DryRun) => sweep('retention/run', options),
    erase: (id: string, options?: DryRun) => sweep(path`jobs/${id}/erase`, options),
    eraseSubject: (subject: string, { dryRun, signal }: DryRun = {}) =>
      json<api.Sweep>('POST', 'subjects/erase', { signal, body: { subject, dryRun } }),
    report: (limit?: number, options?: CallOptions) =>
      json<api.Report>('GET', 'retention/report', { ...options, query: { limit } }),
    weeklyReports: (options?: CallOptions) => list<api.Report>('GET', 'retention/reports', 'reports', options),
    policies: {
      add: (body: api.PolicyInput, options?: CallOptions) =>
        json<api.Policy>('POST', 'retention/policies', { ...options, body }),
      list: (options?: CallOptions) => list<api.Policy>('GET', 'retention/policies', 'policies', options),
    },
    holds: {
      /** An `id` of null holds all of the tenant's jobs. */
      place: (id: string | null, reason: string, options?: CallOptions) =>
        json<api.Hold>('POST', id === null ? 'retention/holds' : path`jobs/${id}/holds`, {
          ...options,
          body: { reason },
        }),
      placeOnSubject: (subject: string, reason: string, options?: CallOptions) =>
        list<api.Hold>('POST', 'subjects/hold', 'holds', { ...options, body: { subject, reason } }),
      releaseSubject: (subject: string, options?: CallOptions) =>
        list<string>('POST', 'subjects/release', 'released', { ...options, body: { subject } }),
      list: (options?: CallOptions) => list<api.Hold>('GET', 'retention/holds', 'holds', options),
      release: (id: string, options?: CallOptions) => remove(path`retention/holds/${id}`, options),
    },
    layers: {
      add: (body: api.LayerInput, options?: CallOptions) =>
        json<api.Layer>('POST', 'retention/layers', { ...options, body }),
      list: (options?: CallOptions) => list<api.Layer>('GET', 'retention/layers', 'layers', options),
      remove: (name: string, options?: CallOptions) => remove(path`retention/layers/${name}`, options),
      acknowledge: (layer: string, id: string, options?: CallOptions) =>
        json<{ acknowledged: number }>('POST', path`jobs/${id}/acknowledgements`, { ...options, body: { layer } }),
    },
  };
}
