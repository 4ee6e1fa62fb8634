import type { Migration } from '../migrate.ts';

/** A query must spell these two alike for the index to serve it. */
export const RECIPIENT_STATUS = `(case when "withdrawnAt" is not null then 'withdrawn' when "downloadedAt" is not null then 'downloaded'
  when "finalStatus" = 'bounced' then 'bounced' when "state" = 'failed' then 'failed' when "state" = 'accepted' then 'sent' else 'waiting' end)`;
export const IS_RECIPIENT = `"recipient" is not null and "replacedBy" is null and coalesce("purpose", 'resend') = 'resend'`;

export const recipients: Migration = () => [
  ...['purpose', 'followsId', 'replacedBy', 'providerId', 'smtpStatus', 'received'].map(
    (column) => `alter table "deliveries" add "${column}" text`,
  ),
  ...['remindAfter', 'bouncedAt', 'downloadedAt', 'withdrawnAt', 'dismissedAt'].map(
    (column) => `alter table "deliveries" add "${column}" bigint`,
  ),
  `create index "recipientsByStatus" on "deliveries" ("tenant", ${RECIPIENT_STATUS}, "id") where ${IS_RECIPIENT}`,
  `create index "reminders" on "deliveries" (("finishedAt" + "remindAfter")) where "remindAfter" is not null`,
  `create index "deliveriesByEnd" on "deliveries" ("lane", "finishedAt") where "finishedAt" is not null`,
  `create index "deliveriesByProviderId" on "deliveries" ("providerId") where "providerId" is not null`,

  `alter table "jobs" add "withdrawnAt" bigint`,
  `alter table "jobs" add "supersededBy" text`,
  `create index "corrections" on "jobs" ("supersedes") where "supersedes" is not null`,
];
