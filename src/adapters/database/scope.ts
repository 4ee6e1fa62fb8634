/** Times are milliseconds since the epoch. An encrypted column is under its job's key unless it says otherwise. */
export interface Scoped {
  tenant: string;
  schemaVersion: number;
}

/** The newest version of a job that this code can work on. A job has the oldest version whose workers can do all that it asks. */
export const JOB_SCHEMA_VERSION = 2;

/** Holds the synthetic jobs of drills. No user's tenant can have this name, so it has no tokens and no endpoints. */
export const DRILL_TENANT = '~drill';

export const scopeOf = (tenant: string): Scoped => ({ tenant, schemaVersion: 1 });
