import type { Migration } from '../migrate.ts';

const SCOPE = `"tenant" text not null, "schemaVersion" integer not null`;

export const packets: Migration = () => [
  `alter table "jobs" add "contentDigest" text`,
  `alter table "jobs" add "supersedes" text`,
  `alter table "jobs" add "order" text`,
  `alter table "jobs" add "memoryBytes" bigint not null default 0`,
  `alter table "jobs" add "workingKey" text`,
  `alter table "jobs" add "artifactKey" text`,

  `create table "objects" (
    "id" text primary key, ${SCOPE},
    "jobId" text not null,
    "epoch" integer not null,
    "role" text not null,
    "state" text not null,
    "sha256" text,
    "size" bigint,
    "createdAt" bigint not null,
    "deletedAt" bigint
  )`,
  `create index "objectsByJob" on "objects" ("jobId")`,
  `create index "unsettledObjects" on "objects" ("createdAt") where "state" in ('pending', 'staged', 'discarded')`,

  `create table "outputs" (
    "jobId" text primary key references "jobs", ${SCOPE},
    "objectId" text not null references "objects",
    "description" text not null,
    "tails" text not null
  )`,

  `create table "documentSignerCalls" (
    "jobId" text not null references "jobs", ${SCOPE},
    "attempt" integer not null,
    "position" integer not null,
    "keyId" text not null,
    "idempotencyKey" text not null,
    "calledAt" bigint not null,
    primary key ("jobId", "attempt", "position")
  )`,

  `create table "templates" (
    ${SCOPE},
    "name" text not null,
    "version" text not null,
    "digest" text not null,
    "owner" text not null,
    "reviewBy" text not null,
    "design" text not null,
    "logo" text,
    "font" text,
    "addedAt" bigint not null,
    primary key ("tenant", "name", "version")
  )`,
];
