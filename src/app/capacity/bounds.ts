/** Sizes are in bytes, and times in milliseconds. Null is what was neither measured nor given. */
export interface Figures {
  /** A document's working size on disk, its memory, and its time on one core. */
  documentSize: number;
  documentMemory: number;
  documentTime: number | null;
  /** The work volume, and what is not in use of it. Null where the disk workspace is forbidden. */
  disk: { capacity: number; available: number } | null;
  freePercent: number;
  diskBudget: number | null;
  memory: number;
  cores: number;
  /** Signatures a minute. */
  signerQuota: number | null;
  auditLatency: number;
  plaintextWindow: number;
}

export type Resource = 'disk' | 'memory' | 'cpu' | 'signer' | 'audit';

export interface Bounds {
  /** The documents that each resource allows to be under way at once. Null where it sets no bound. */
  bounds: Record<Resource, number | null>;
  lowest: Resource;
  /** The lowest bound. */
  documents: number;
}

/** At acceptance, at the claim, before the signer, at the commit, and after the purge. */
const COMMITS_A_JOB = 5;

/** Space bounds the documents that fit. A rate bounds those that it gets through before their plaintext must be gone. */
export function boundsOf(figures: Figures): Bounds {
  const { documentSize, documentMemory, documentTime, memory, cores, signerQuota, auditLatency } = figures;
  const window = figures.plaintextWindow;
  const room = diskRoomOf(figures);
  const bounds = {
    disk: room === null ? null : Math.floor(room / documentSize),
    memory: Math.floor(memory / documentMemory),
    cpu: documentTime === null ? null : Math.floor((cores * window) / documentTime),
    signer: signerQuota === null ? null : Math.floor((signerQuota * window) / 60_000),
    audit: Math.floor(window / (COMMITS_A_JOB * auditLatency)),
  };
  const of = (resource: Resource) => bounds[resource] ?? Number.POSITIVE_INFINITY;
  const lowest = (Object.keys(bounds) as Resource[]).reduce((low, next) => (of(next) < of(low) ? next : low));
  return { bounds, lowest, documents: of(lowest) };
}

function diskRoomOf({ disk, freePercent, diskBudget }: Figures): number | null {
  if (disk === null) return null;
  const room = Math.max(disk.available - (disk.capacity * freePercent) / 100, 0);
  return Math.min(room, diskBudget ?? room);
}

/** By nearest rank, so it is always one of the values. */
export function percentileOf(values: number[], percentile: number): number | undefined {
  return values.toSorted((a, b) => a - b)[Math.ceil((percentile * values.length) / 100) - 1];
}
