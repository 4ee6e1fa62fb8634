import type { Db } from '../../adapters/database/store.ts';
import type { Context } from '../../engine/context.ts';
export interface Finding {
  jobId: string | null;
  since: number;
  /** What follows "Job ID" in a sentence, or without a job the whole of one. It names no person and no path. */
  problem: string;
  /** Jobs with the same cause make one alert. */
  cause?: string;
}

/** A rule stops looking at this many, so that an evaluation is as quick on the worst night as on any other. */
export const MOST = 1000;

export type Rule = (context: Context, db: Db, tenant: string, now: number, most: number) => Promise<Finding[]>;
