import type { Migration } from '../migrate.ts';

export const exportVolumes: Migration = () => [`alter table "copies" add "volume" text`];
