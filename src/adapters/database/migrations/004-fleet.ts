import type { Migration } from '../migrate.ts';

export const fleet: Migration = () => [
  `alter table "attempts" add "hostId" text not null default ''`,
  `alter table "attempts" add "attestedBy" text`,

  `alter table "workers" add "hostId" text not null default ''`,
  `alter table "workers" add "hostname" text not null default ''`,
  `alter table "workers" add "role" text not null default 'command'`,
  `alter table "workers" add "version" text not null default ''`,
  `alter table "workers" add "schemaVersion" integer not null default 1`,
  `alter table "workers" add "memoryBudget" bigint not null default 0`,
  `alter table "workers" add "diskBudget" bigint`,
  `alter table "workers" add "setup" text`,
  `alter table "workers" add "quarantined" integer not null default 0`,
  `alter table "workers" add "beatAt" bigint not null default 0`,
  `create index "workersByLease" on "workers" ("aliveUntil")`,

  `create index "waitingLines" on "jobs" ("tenant", "schemaVersion", "memoryBytes", "readyAt")
    where "state" = 'accepted' and "request" is not null`,

  `create table "facts" ("name" text primary key, "value" text not null)`,
];
