import { hash } from 'node:crypto';
import * as z from 'zod';
import { getFact, setFact } from '../adapters/database/facts.ts';
import type { Db } from '../adapters/database/store.ts';
import { parseWith } from '../core/json.ts';
import { type Caller, recordAs } from '../engine/caller.ts';
import type { Context } from '../engine/context.ts';
import { liftLimits } from '../engine/limits.ts';

/** Each guard, and how it is lifted. Lifting gives false if the guard did not stand. */
const GUARDS = {
  async signing(db: Db) {
    const wasOff = (await getFact(db, 'signingOff')) !== undefined;
    await setFact(db, 'signingOff', undefined);
    return wasOff;
  },
  limits: liftLimits,
};

export type Guard = keyof typeof GUARDS;

const schema = z.object({ guard: z.enum(Object.keys(GUARDS) as Guard[]), reason: z.string().trim().min(1).max(1000) });

/** Lifts a guard on an operator's word. The reason may name people, so the event has only its digest. */
export async function override(context: Context, caller: Caller, given: Guard, why: string): Promise<boolean> {
  const { guard, reason } = parseWith(schema, { guard: given, reason: why }, 'The override');
  const isLifted = await context.store.write(async (tx) => {
    if (!(await GUARDS[guard](tx.db))) return false;
    const reasonCode = `sha256:${hash('sha256', reason)}`;
    recordAs(context, tx, caller, { action: 'overridden', subject: guard, reasonCode });
    return true;
  });
  if (guard === 'signing') context.worker.isSigningOff = false;
  return isLifted;
}
