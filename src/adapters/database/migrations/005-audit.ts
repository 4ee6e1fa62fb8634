import type { Migration } from '../migrate.ts';

const SCOPE = `"tenant" text not null, "schemaVersion" integer not null`;
const REFUSAL = `'Events cannot be changed, and only retention removes them.'`;
const HAS_EXPIRED = `exists (select 1 from "jobs" where "id" = old."jobId" and ("deleted" & 4) != 0)`;

const GUARDS = {
  sqlite: [
    `create trigger "eventsNeverChange" before update on "events" begin select raise(abort, ${REFUSAL}); end`,
    `create trigger "eventsOnlyExpire" before delete on "events" when not ${HAS_EXPIRED}
      begin select raise(abort, ${REFUSAL}); end`,
  ],
  postgres: [
    `create function "guardEvents"() returns trigger language plpgsql as $$ begin
      if tg_op = 'DELETE' and ${HAS_EXPIRED} then return old; end if;
      raise exception ${REFUSAL};
    end $$`,
    `create trigger "eventsNeverChange" before update or truncate on "events" execute function "guardEvents"()`,
    `create trigger "eventsOnlyExpire" before delete on "events" for each row execute function "guardEvents"()`,
  ],
};

export const audit: Migration = (kind) => [
  `alter table "events" add "position" bigint`,
  `alter table "jobs" add "policy" text not null default 'default@0'`,
  `alter table "jobs" add "deleted" integer not null default 0`,
  ...GUARDS[kind],
  `create index "finishedJobs" on "jobs" ("tenant", "finishedAt", "errorClass") where "finishedAt" is not null`,
  `create index "retainedJobs" on "jobs" ("tenant", "policy", "deleted", "finishedAt") where "finishedAt" is not null`,
  `create index "failedJobs" on "jobs" ("tenant", "state", "id") where "state" = 'parked' or "state" = 'rejected'`,
  `create index "batchItemsByJob" on "batchItems" ("jobId")`,
  `create table "tiles" (
    "tenant" text not null,
    "level" integer not null,
    "place" bigint not null,
    "hashes" text not null,
    primary key ("tenant", "level", "place")
  )`,
  `create table "logs" ("tenant" text primary key, "checkpoint" text, "size" bigint not null, "keyId" text)`,
  `create table "policies" (
    ${SCOPE},
    "name" text not null,
    "version" integer not null,
    "inputs" bigint,
    "artifacts" bigint,
    "events" bigint,
    "addedAt" bigint not null,
    primary key ("tenant", "name", "version")
  )`,
  `create table "layers" (
    ${SCOPE},
    "name" text not null,
    "classes" text not null,
    "url" text,
    "addedAt" bigint not null,
    "removedAt" bigint,
    primary key ("tenant", "name")
  )`,
  `create table "holds" (
    "id" text primary key, ${SCOPE},
    "jobId" text not null,
    "reason" text not null,
    "placedAt" bigint not null,
    "releasedAt" bigint
  )`,
  `create index "standingHolds" on "holds" ("tenant", "jobId") where "releasedAt" is null`,
  `create table "copies" (
    "id" text primary key, ${SCOPE},
    "jobId" text not null references "jobs",
    "class" text not null,
    "layer" text not null,
    "sha256" text,
    "place" text,
    "hostId" text not null,
    "dueAt" bigint,
    "startedAt" bigint,
    "readyAt" bigint not null,
    "error" text,
    "deletedAt" bigint
  )`,
  `create index "copiesByJob" on "copies" ("jobId")`,
  `create index "exportsByDigest" on "copies" ("sha256") where "layer" = 'export'`,
  `create index "owedCopies" on "copies" ("tenant", "layer", "id") where "startedAt" is not null and "deletedAt" is null`,
  `create table "backups" (
    "id" text primary key,
    "path" text not null,
    "hostId" text not null,
    "createdAt" bigint not null,
    "expiresAt" bigint not null,
    "deletedAt" bigint
  )`,
  `create table "snapshots" (
    "id" text primary key, ${SCOPE},
    "kind" text not null,
    "body" text not null,
    "createdAt" bigint not null,
    "repeats" integer not null,
    "lastAt" bigint not null,
    "sentAt" bigint
  )`,
  `create index "snapshotsByTime" on "snapshots" ("tenant", "kind", "createdAt")`,
];
