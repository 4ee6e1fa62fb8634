import type { Migration } from '../migrate.ts';

export const terms: Migration = () => [
  `create table "terms" (
    "jobId" text not null references "jobs", "tenant" text not null, "schemaVersion" integer not null,
    "role" text not null,
    "digest" text not null,
    primary key ("jobId", "digest")
  )`,
  `create index "termsByDigest" on "terms" ("digest")`,
  `alter table "jobs" add "indexed" integer`,
  `create index "unindexedJobs" on "jobs" ("id") where "indexed" is null`,
  `alter table "holds" add "subject" text`,
];
