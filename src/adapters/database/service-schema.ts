import type { DELIVERY_PURPOSES, DELIVERY_STATES, Role } from '../../core/model.ts';
import type { Scoped } from './scope.ts';

export interface TokenRow extends Scoped {
  id: string;
  role: Role;
  /** Encrypted under the installation's key. */
  label: string | null;
  /** The token's SHA-256, or `person:ID` for someone who signs in. */
  hash: string;
  createdAt: number;
  expiresAt: number | null;
  revokedAt: number | null;
}

/** It is left out of backups, so that a restore brings back none that has ended. */
export interface SessionRow {
  /** The SHA-256 of its secret. */
  hash: string;
  /** The person's row in `tokens`. */
  personId: string;
  expiresAt: number;
}

export interface GrantRow extends Scoped {
  id: string;
  jobId: string;
  tokenId: string;
  /** Encrypted. */
  reason: string;
  createdAt: number;
  expiresAt: number;
}

/** An `Idempotency-Key`, and what its request was and made. */
export interface RequestKeyRow extends Scoped {
  digest: string;
  requestDigest: string;
  resultId: string;
  createdAt: number;
}

export interface BatchRow extends Scoped {
  id: string;
  size: number;
  createdAt: number;
  /** 1 once its time to complete is in the metrics. */
  timed?: 0 | 1;
}

export interface BatchItemRow extends Scoped {
  batchId: string;
  position: number;
  /** For a conflict, the job that holds the key. */
  jobId: string;
  /** Encrypted under that job's key. */
  name: string;
  outcome: 'accepted' | 'replayed' | 'conflict';
}

export interface EndpointRow extends Scoped {
  id: string;
  /** Encrypted under the installation's key: its URL and its secret. */
  target: string;
  createdAt: number;
  removedAt: number | null;
}

/** One message in the outbox: a job's documents for a recipient, or its outcome for an endpoint. */
export interface DeliveryRow extends Scoped {
  id: string;
  jobId: string;
  channel: 'email' | 'webhook';
  /** Messages for one server share a lane, so that a dead server holds back only its own. */
  lane: string;
  /** Encrypted. Null for an outcome. */
  recipient: string | null;
  endpointId: string | null;
  /** 1 if the job is not delivered without it. */
  required: 0 | 1;
  state: (typeof DELIVERY_STATES)[number];
  /** Raised by each send, which it fences. */
  attempts: number;
  /** Sends that may or may not have arrived. */
  unknownSends: number;
  workerId: string | null;
  /** A code such as `smtp_451`. The server's own words are not kept, since they may name the recipient. */
  error: string | null;
  /** What the provider reported afterwards. */
  finalStatus: 'delivered' | 'bounced' | null;
  /** Null for a recipient's first message, and for an outcome. */
  purpose: (typeof DELIVERY_PURPOSES)[number] | null;
  /** The delivery that it repeats, or tells of. */
  followsId: string | null;
  /** The resend that has taken its place as the recipient's delivery. */
  replacedBy: string | null;
  /** What the mail server called it. */
  providerId: string | null;
  /** The enhanced status code of the server's last answer, such as `5.1.1`. */
  smtpStatus: string | null;
  /** JSON: what the recipient has of each file so far. */
  received: string | null;
  /** Milliseconds from its sending to a reminder. Null once that is settled. */
  remindAfter: number | null;
  bouncedAt: number | null;
  /** When the recipient had all of every file. */
  downloadedAt: number | null;
  withdrawnAt: number | null;
  /** When an operator accepted that the recipient was not reached. */
  dismissedAt: number | null;
  createdAt: number;
  readyAt: number;
  giveUpAt: number;
  finishedAt: number | null;
}

export interface CallbackRow extends Scoped {
  /** The keyed digest of the provider's id for it. */
  idDigest: string;
  deliveryId: string;
  /** The SHA-256 of its body. */
  digest: string;
  status: 'delivered' | 'bounced';
  receivedAt: number;
}

export interface LinkRow extends Scoped {
  id: string;
  jobId: string;
  /** Which of the job's artifacts. */
  position: number;
  /** The SHA-256 of the secret in its URL. */
  hash: string;
  createdAt: number;
  expiresAt: number;
  revokedAt: number | null;
}

/** How far a mailbox's folder has been read. It holds only numbers, and names nobody. */
export interface MailboxRow extends Scoped {
  /** The keyed digest of its address, and of what it is read for. */
  id: string;
  uidValidity: string;
  lastUid: number;
  /** JSON: the UIDs of the mails that are owed another try. */
  owed: string;
}

export interface ServiceTables {
  tokens: TokenRow;
  sessions: SessionRow;
  grants: GrantRow;
  requestKeys: RequestKeyRow;
  batches: BatchRow;
  batchItems: BatchItemRow;
  endpoints: EndpointRow;
  deliveries: DeliveryRow;
  callbacks: CallbackRow;
  links: LinkRow;
  mailboxes: MailboxRow;
}
