import { type AuditAction, type Author, recordOperation } from '../adapters/database/events.ts';
import type { Transaction } from '../adapters/database/store.ts';
import type { Operation } from '../core/model.ts';
import type { Context } from './context.ts';

/** Who asks for something. Events hold no names, so the actor is a token's or a person's id, or a user's number. */
export interface Caller {
  tenant: string;
  actor: string;
}

export function localCaller({ settings }: Pick<Context, 'settings'>): Caller {
  return { tenant: settings.tenant, actor: `uid:${process.getuid?.() ?? 'unknown'}` };
}

export const authorOf = ({ clock }: Context, { actor }: Caller): Author => ({ actor, now: clock.now() });

/** Puts what `caller` did in their tenant's log. */
export function recordAs(context: Context, tx: Transaction, caller: Caller, auditAction: AuditAction<Operation>): void {
  recordOperation(tx, caller.tenant, auditAction, authorOf(context, caller));
}

/** The same, for what has no transaction of its own. */
export function record(context: Context, caller: Caller, auditAction: AuditAction<Operation>): Promise<void> {
  return context.store.write(async (tx) => recordAs(context, tx, caller, auditAction), { locks: [] });
}
