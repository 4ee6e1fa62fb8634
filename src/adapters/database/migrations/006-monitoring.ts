import type { Migration } from '../migrate.ts';

export const monitoring: Migration = () => [
  `create table "measures" (
    "tenant" text not null,
    "name" text not null,
    "label" text not null,
    "value" bigint not null,
    primary key ("tenant", "name", "label")
  )`,
  `create table "samples" (
    "tenant" text not null,
    "time" bigint not null,
    "deliveredInAll" bigint not null,
    "rejectedInAll" bigint not null,
    "body" text not null,
    primary key ("tenant", "time")
  )`,
  `alter table "batches" add "timed" integer not null default 0`,
  `create index "untimedBatches" on "batches" ("id") where "timed" = 0`,
  `create index "lateJobs" on "jobs" ("tenant", "finishedAt")
    where "state" = 'rejected' and ("errorClass" = 'deadline_exceeded' or "finishedAt" >= "deadline")`,
  `create index "owedByTime" on "copies" ("tenant", ("layer" = 'backup'), "startedAt")
    where "startedAt" is not null and "deletedAt" is null`,
];
