import type { Migration } from '../migrate.ts';

const SCOPE = `"tenant" text not null, "schemaVersion" integer not null`;

export const service: Migration = () => [
  `alter table "jobs" add "request" text`,
  `alter table "jobs" add "secrets" text`,
  `create index "jobsByTenant" on "jobs" ("tenant", "id")`,
  `create index "readyJobs" on "jobs" ("tenant", "deadline") where "state" = 'accepted' and "request" is not null`,
  `alter table "keys" add "activeFrom" bigint not null default 0`,

  `create table "tokens" (
    "id" text primary key, ${SCOPE},
    "role" text not null,
    "label" text,
    "hash" text not null unique,
    "createdAt" bigint not null,
    "expiresAt" bigint,
    "revokedAt" bigint
  )`,

  `create table "grants" (
    "id" text primary key, ${SCOPE},
    "jobId" text not null references "jobs",
    "tokenId" text not null references "tokens",
    "reason" text not null,
    "createdAt" bigint not null,
    "expiresAt" bigint not null
  )`,
  `create index "grantsByJob" on "grants" ("jobId")`,

  `create table "requestKeys" (
    "digest" text primary key, ${SCOPE},
    "requestDigest" text not null,
    "resultId" text not null,
    "createdAt" bigint not null
  )`,

  `create table "batches" (
    "id" text primary key, ${SCOPE},
    "size" integer not null,
    "createdAt" bigint not null
  )`,
  `create table "batchItems" (
    "batchId" text not null, ${SCOPE},
    "position" integer not null,
    "jobId" text not null references "jobs",
    "name" text not null,
    "outcome" text not null,
    primary key ("batchId", "position")
  )`,

  `create table "endpoints" (
    "id" text primary key, ${SCOPE},
    "target" text not null,
    "createdAt" bigint not null,
    "removedAt" bigint
  )`,

  `create table "deliveries" (
    "id" text primary key, ${SCOPE},
    "jobId" text not null references "jobs",
    "channel" text not null,
    "lane" text not null,
    "recipient" text,
    "endpointId" text,
    "required" integer not null,
    "state" text not null,
    "attempts" integer not null,
    "unknownSends" integer not null,
    "workerId" text,
    "error" text,
    "finalStatus" text,
    "createdAt" bigint not null,
    "readyAt" bigint not null,
    "giveUpAt" bigint not null,
    "finishedAt" bigint
  )`,
  `create index "deliveriesByJob" on "deliveries" ("jobId")`,
  `create index "outbox" on "deliveries" ("state", "lane", "readyAt") where "finishedAt" is null`,

  `create table "callbacks" (
    "idDigest" text primary key, ${SCOPE},
    "deliveryId" text not null references "deliveries",
    "digest" text not null,
    "status" text not null,
    "receivedAt" bigint not null
  )`,

  `create table "links" (
    "id" text primary key, ${SCOPE},
    "jobId" text not null references "jobs",
    "position" integer not null,
    "hash" text not null unique,
    "createdAt" bigint not null,
    "expiresAt" bigint not null,
    "revokedAt" bigint
  )`,
  `create index "linksByJob" on "links" ("jobId")`,
];
