import type { Author } from '../store/events.ts';
import type { Context } from './context.ts';

/** Who asks for something. Events hold no names, so the actor is a token's id or a user's number. */
export interface Caller {
  tenant: string;
  actor: string;
}

export function localCaller({ settings }: Context): Caller {
  return { tenant: settings.tenant, actor: `uid:${process.getuid?.() ?? 'unknown'}` };
}

export const authorOf = ({ clock }: Context, { actor }: Caller): Author => ({ actor, now: clock.now() });
