import type { Writable } from 'node:stream';
import type { AuditEvent } from '../../adapters/database/events.ts';
import { warnOfUnknown } from '../../core/options.ts';
import { signCheckpoint } from '../../engine/checkpoints.ts';
import type { Context } from '../../engine/context.ts';
import { storedEvents } from './entries.ts';
import type { ExportFormat } from './export.ts';
import { type LogVerification, textOfSince } from './verdict.ts';
import { verifyStore } from './verify-store.ts';

export interface Audit {
  /** Every event, in the order of commit. `JSON.stringify` gives an event's canonical bytes. */
  export(): AsyncIterable<AuditEvent>;
  /** Writes the log in a form that can be verified, ending with a checkpoint. The stream stays open. */
  write(to: Writable, format?: ExportFormat): Promise<void>;
  /** A signed C2SP checkpoint that covers every event so far. */
  checkpoint(): Promise<string>;
  /** `since` is an earlier checkpoint, or its file, that the log must have grown from. */
  verify(options?: { since?: string | undefined }): Promise<LogVerification>;
}

export function auditOperations(context: Context, tenant = context.settings.tenant): Audit {
  const { store } = context;
  return {
    async *export() {
      for await (const { body } of await store.read(async (db) => storedEvents(db, tenant))) yield JSON.parse(body);
    },
    write: async (to, format = 'jsonl') => (await import('./export.ts')).exportLog(context, tenant, to, format),
    checkpoint: async () => (await store.read((db) => signCheckpoint(context, db, tenant))).note,
    verify: async (options) =>
      verifyStore(context, tenant, textOfSince(warnOfUnknown('audit.verify', options, ['since']).since)),
  };
}
