import type { Migration } from '../migrate.ts';

export const readiness: Migration = () => [`alter table "workers" add "faults" text`];
