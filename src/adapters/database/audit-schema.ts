import type { RetentionClass } from '../../core/model.ts';
import type { Scoped } from './scope.ts';

/** Up to 32 neighbouring hashes of a tenant's Merkle tree: leaves at level 0, and above it the roots of full tiles. */
export interface TileRow {
  tenant: string;
  level: number;
  place: number;
  /** End to end, in base64. */
  hashes: string;
}

export interface LogRow {
  tenant: string;
  /** Encrypted under the installation's key, so that it cannot be forged: the newest signed checkpoint. */
  checkpoint: string | null;
  size: number;
  keyId: string | null;
}

/** Each class has its period, in milliseconds from a job's outcome. Null is for ever. */
export interface PolicyRow extends Scoped, Record<RetentionClass, number | null> {
  name: string;
  version: number;
  addedAt: number;
}

/** A system of the tenant's that keeps copies. */
export interface LayerRow extends Scoped {
  name: string;
  /** The classes that it holds, with commas between them. */
  classes: string;
  /** Encrypted under the installation's key. Without one, an operator acknowledges for it. */
  url: string | null;
  addedAt: number;
  removedAt: number | null;
}

export interface HoldRow extends Scoped {
  id: string;
  /** The digest of the subject that it was placed for, whose later jobs are held too. */
  subject: string | null;
  /** Empty for all of the tenant's jobs. */
  jobId: string;
  /** Encrypted under the installation's key. */
  reason: string;
  placedAt: number;
  releasedAt: number | null;
}

/** One object in one layer. An export is on record from before it exists, and the others from the start of their deletion. */
export interface CopyRow extends Scoped {
  id: string;
  jobId: string;
  class: RetentionClass;
  layer: string;
  sha256: string | null;
  /** How its layer finds it: an object's or attempt's id; or, encrypted, a path or a business key. */
  place: string | null;
  /** Of an export. */
  hostId: string;
  /** Encrypted: the mount point of the volume that an export was written to, unless that is the root. */
  volume: string | null;
  dueAt: number | null;
  startedAt: number | null;
  /** When its layer is next asked. */
  readyAt: number;
  /** The code of the layer's last refusal. */
  error: string | null;
  deletedAt: number | null;
}

export interface BackupRow {
  id: string;
  /** Encrypted under the installation's key. */
  path: string;
  hostId: string;
  createdAt: number;
  expiresAt: number;
  deletedAt: number | null;
}

/** What an evaluation, a weekly report or a drill found. */
export interface SnapshotRow extends Scoped {
  id: string;
  kind: 'alerts' | 'retention' | 'drill';
  /** JSON, with no more in it than an event may have. */
  body: string;
  createdAt: number;
  /** Evaluations in a row that find the same share a snapshot. */
  repeats: number;
  lastAt: number;
  sentAt: number | null;
}

export interface AuditTables {
  tiles: TileRow;
  logs: LogRow;
  policies: PolicyRow;
  layers: LayerRow;
  holds: HoldRow;
  copies: CopyRow;
  backups: BackupRow;
  snapshots: SnapshotRow;
}
