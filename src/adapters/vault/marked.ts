import { unlessAborted } from '../../core/abort.ts';
import { inBatches } from '../../core/coalesce.ts';
import { JobError, UsageError } from '../../core/errors.ts';
import type { Blobs } from './blobs.ts';

/** What an installation's records say of its vault. */
export interface VaultRecords {
  /** The name of the object that marks a vault as this installation's. */
  marker: string;
  /** A few of the objects that the vault must hold. */
  sample(): Promise<string[]>;
  /** Whether the marker has been seen at this location. */
  wasMarked(): Promise<boolean>;
  noteMarked(): Promise<void>;
  /** Whether the volume on which the marker was seen is not mounted now. */
  isUnmounted(): Promise<boolean>;
}

/** Blobs that refuse to work in a place that is not this installation's vault. */
export interface MarkedBlobs extends Blobs {
  /** Throws a `ForeignVault` if the place is not ours. It works on a full volume. */
  verify(): Promise<void>;
  /** Makes the place ours, whatever it lacks, unless it is known to be a bare mount point. */
  adopt(): Promise<void>;
}

export class ForeignVault extends JobError {
  constructor(marker: string) {
    super(
      'unavailable',
      `The vault does not hold this installation's documents: its volume may not be mounted. Check s3Url and vaultFolder. If the documents are lost, restore a backup, or put an empty file named ${marker} in the vault.`,
    );
  }
}

/**
 * The mount point of an unmounted volume looks like an empty vault: it takes writes, and all seems deleted from it.
 * So a vault has a marker. One without gets it if it holds our objects, or if it is new and we have none.
 */
export function markedBlobs(blobs: Blobs, records: VaultRecords): MarkedBlobs {
  const { marker } = records;
  const { files } = blobs;
  let isMarked = false;

  async function adopt(): Promise<void> {
    if (!(await blobs.has(marker)))
      await blobs.put(marker, [Buffer.from('This is a vault of Chancery. Keep this file.\n')]);
    await records.noteMarked();
    isMarked = true;
  }
  async function isOurs(): Promise<boolean> {
    const ids = await records.sample();
    for (const id of ids) if (await blobs.has(id)) return true;
    if (ids.length === 0 && !(await records.wasMarked())) return true;
    // Another process may have marked it meanwhile.
    return blobs.has(marker);
  }
  const verify = inBatches<void>(async () => {
    const hasMarker = await blobs.has(marker);
    if (hasMarker && isMarked) return;
    if (!hasMarker && !(await isOurs())) throw new ForeignVault(marker);
    // Reading and deleting must work while nothing can be written. The next call tries again.
    await adopt().catch(() => {});
  });

  /** A bucket cannot be unmounted, so its jobs pay no request for this. */
  const verifyMount = async () => (blobs.isRemote && isMarked ? undefined : verify());
  /** The second look is for a volume that went meanwhile, and explains a failure better than its own error. */
  async function guarded(act: () => Promise<void>): Promise<void> {
    await verifyMount();
    await act().finally(() => (isMarked ? verifyMount() : undefined));
  }

  return {
    ...blobs,
    verify: verifyMount,
    async adopt() {
      if (!(await blobs.has(marker)) && (await records.isUnmounted()))
        throw new UsageError(
          `The vault was on a volume that is not mounted now. Mount it, and run this again. If that volume is lost, mount another, or put an empty file named ${marker} in the vault.`,
        );
      await adopt();
    },
    put: (id, chunks) => guarded(() => blobs.put(id, chunks)),
    remove: (id) => guarded(() => blobs.remove(id)),
    async *get(id, start, end) {
      try {
        yield* blobs.get(id, start, end);
      } catch (error) {
        await verifyMount();
        throw error;
      }
    },
    async check() {
      await verify();
      await blobs.check();
    },
    files: {
      ...files,
      keep: (id, signal) => guarded(() => files.keep(id, signal)),
      async using(ids, signal, use) {
        await unlessAborted(signal, verifyMount);
        return files.using(ids, signal, use);
      },
    },
  };
}
