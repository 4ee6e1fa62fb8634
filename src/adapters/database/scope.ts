/** Times are milliseconds since the epoch. An encrypted column is under its job's key unless it says otherwise. */
export interface Scoped {
  tenant: string;
  schemaVersion: number;
}

/** The version of the records that this code writes and can work on. */
export const JOB_SCHEMA_VERSION = 1;

/** Holds the synthetic jobs of drills. No user's tenant can have this name, so it has no tokens and no endpoints. */
export const DRILL_TENANT = '~drill';

export const scopeOf = (tenant: string): Scoped => ({ tenant, schemaVersion: JOB_SCHEMA_VERSION });
