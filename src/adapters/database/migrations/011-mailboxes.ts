import type { Migration } from '../migrate.ts';

export const mailboxes: Migration = () => [
  `create table "mailboxes" (
    "id" text primary key, "tenant" text not null, "schemaVersion" integer not null,
    "uidValidity" text not null,
    "lastUid" bigint not null,
    "owed" text not null
  )`,
];
