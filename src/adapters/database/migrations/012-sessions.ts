import type { Migration } from '../migrate.ts';

export const sessions: Migration = () => [
  `create table "sessions" (
    "hash" text primary key,
    "personId" text not null,
    "expiresAt" bigint not null
  )`,
];
