import type { Migration } from '../migrate.ts';

const SCOPE = `"tenant" text not null, "schemaVersion" integer not null`;

export const jobs: Migration = ({ sequence }) => [
  `create table "jobs" (
    "id" text primary key, ${SCOPE},
    "kind" text not null,
    "keyDigest" text not null,
    "heldKey" text,
    "previousJobId" text references "jobs",
    "state" text not null,
    "epoch" integer not null,
    "attempt" integer not null,
    "unknownFailures" integer not null,
    "workerId" text not null,
    "needsProgram" integer not null,
    "inputSha256" text,
    "inputSize" bigint not null,
    "resultSha256" text,
    "keyId" text,
    "errorClass" text,
    "reason" text,
    "details" text not null,
    "wrappedKey" text not null,
    "acceptedAt" bigint not null,
    "readyAt" bigint not null,
    "deadline" bigint not null,
    "updatedAt" bigint not null,
    "finishedAt" bigint,
    constraint "oneJobAKey" unique ("tenant", "heldKey")
  )`,
  `create index "jobsByKey" on "jobs" ("keyDigest")`,
  `create index "jobsByInput" on "jobs" ("inputSha256")`,
  `create index "openJobs" on "jobs" ("deadline") where "finishedAt" is null`,

  `create table "attempts" (
    "id" text primary key, ${SCOPE},
    "jobId" text not null references "jobs",
    "number" integer,
    "epoch" integer not null,
    "workerId" text not null,
    "startedAt" bigint not null,
    "leaseUntil" bigint not null,
    "memoryBytes" bigint not null,
    "diskBytes" bigint not null,
    "directory" text,
    "draft" text,
    "endedAt" bigint,
    "errorClass" text,
    "reason" text,
    "purgeError" text,
    "purgedAt" bigint,
    unique ("jobId", "number")
  )`,
  `create index "openAttempts" on "attempts" ("startedAt") where "purgedAt" is null`,

  `create table "signerCalls" (
    "jobId" text not null references "jobs", ${SCOPE},
    "attempt" integer not null,
    "keyId" text not null,
    "idempotencyKey" text not null,
    "statement" text not null,
    "calledAt" bigint not null,
    primary key ("jobId", "attempt")
  )`,

  `create table "signatures" (
    "jobId" text primary key, ${SCOPE},
    "keyDigest" text not null,
    "attempt" integer not null,
    "signature" text not null,
    "committedAt" bigint not null,
    foreign key ("jobId", "attempt") references "signerCalls",
    constraint "oneSignatureAKey" unique ("tenant", "keyDigest")
  )`,

  `create table "events" (
    "sequence" ${sequence}, ${SCOPE},
    "jobId" text not null,
    "body" text not null
  )`,
  `create index "eventsByJob" on "events" ("jobId")`,

  `create table "workers" (
    "id" text primary key,
    "pid" integer not null,
    "processSpace" text,
    "startedAt" bigint not null,
    "aliveUntil" bigint not null,
    "wantedDiskBytes" bigint not null,
    "wantedSince" bigint
  )`,

  `create table "quarantines" (
    "attemptId" text primary key references "attempts",
    "since" bigint not null,
    "releasedAt" bigint,
    "releasedBy" text
  )`,

  `create table "keys" (
    "purpose" text not null,
    "generation" integer not null,
    "wrapped" text not null,
    primary key ("purpose", "generation")
  )`,
];
