import type * as z from 'zod';
import { newLinks } from '../../core/api/requests.ts';
import { UsageError } from '../../core/errors.ts';
import { parseWith } from '../../core/json.ts';
import { localCaller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { type JobRef, lookUpJob } from '../../engine/lookup.ts';
import { createLinks, revoke } from './documents.ts';
import type { Link } from './links.ts';

export interface Links {
  /** One for each PDF. They need `publicUrl`, and a service there. */
  create(job: JobRef, options?: z.input<typeof newLinks>): Promise<Link[]>;
  /** Ends one of a job's links, or all. Gives how many still stood. */
  revoke(job: JobRef, id?: string): Promise<number>;
}

export function linkOperations(context: Context, caller = localCaller(context)): Links {
  return {
    async create(ref, options = {}) {
      const { publicUrl } = context.settings;
      if (!publicUrl) throw new UsageError('A link needs the address of the service. Set publicUrl.');
      const wanted = parseWith(newLinks, options, 'The links');
      return createLinks(context, caller, await lookUpJob(context, caller, ref), publicUrl, wanted);
    },
    revoke: async (ref, id) => revoke(context, caller, await lookUpJob(context, caller, ref), id),
  };
}
