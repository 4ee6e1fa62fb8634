export const ROLES = ['submitter', 'operator', 'auditor', 'admin', 'provider'] as const;

export type Role = (typeof ROLES)[number];

export const DELIVERY_STATES = ['pending', 'sending', 'accepted', 'failed'] as const;

export const DELIVERY_STATUSES = ['waiting', 'sent', 'bounced', 'failed', 'downloaded', 'withdrawn'] as const;
export type DeliveryStatus = (typeof DELIVERY_STATUSES)[number];

/** What an endpoint may ask to be told of, besides outcomes. */
export const DELIVERY_EVENTS = ['delivery.bounced', 'delivery.failed', 'delivery.downloaded'] as const;
export type DeliveryEvent = (typeof DELIVERY_EVENTS)[number];

export const DELIVERY_PURPOSES = ['resend', 'reminder', 'renewal', ...DELIVERY_EVENTS] as const;

export const CLASSES = ['inputs', 'artifacts', 'events'] as const;

export type RetentionClass = (typeof CLASSES)[number];

/** What can be done with a job, besides changing its state. */
export const ACTIONS = [
  'downloaded',
  'original_kept',
  'original_downloaded',
  'result_recovered',
  'bundled',
  'granted',
  'storage_attested_gone',
  'link_made',
  'link_revoked',
  'delivery_requested',
  'sent',
  'send_deferred',
  'send_unknown',
  'send_failed',
  'received',
  'dismissed',
  'withdrawn',
  'superseded',
  'reported_delivered',
  'reported_bounced',
  'hold_placed',
  'hold_released',
  'erasure_requested',
  'deleted',
  'deletion_completed',
] as const;
export type Action = (typeof ACTIONS)[number];

/** What can be done with an installation, or with all of a tenant's jobs. */
export const OPERATIONS = [
  'hold_placed',
  'hold_released',
  'policy_added',
  'layer_added',
  'layer_removed',
  'retention_reported',
  'backed_up',
  'backup_removed',
  'restored',
  'overridden',
  'quarantine_released',
  'keys_rotated',
  'token_created',
  'token_revoked',
  'signed_in',
  'signed_out',
  'name_deleted',
  'endpoint_added',
  'endpoint_removed',
  'template_added',
  'reconciled',
  'capacity_measured',
  'commit_timed',
  'canary_run',
  'drill_run',
] as const;
export type Operation = (typeof OPERATIONS)[number];
