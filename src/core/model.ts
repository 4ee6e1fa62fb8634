export const ROLES = ['submitter', 'operator', 'auditor', 'admin', 'provider'] as const;

export type Role = (typeof ROLES)[number];

export const DELIVERY_STATES = ['pending', 'sending', 'accepted', 'failed'] as const;

export const CLASSES = ['inputs', 'artifacts', 'events'] as const;

export type RetentionClass = (typeof CLASSES)[number];
