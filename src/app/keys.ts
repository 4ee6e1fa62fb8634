import { Refusal } from '../core/refusal.ts';
import { localCaller, recordAs } from '../engine/caller.ts';
import type { Context } from '../engine/context.ts';
import { listPublicKeys } from '../features/audit/verify-store.ts';
import { rotateMaster } from './rotation.ts';

export interface Keys {
  /** The public keys that verify the evidence, as PEM: the current one, then those that it replaced. */
  export(): Promise<string>;
  /** The certificates of the built-in signer of PDFs, as PEM, in the same order. */
  certificate(): Promise<string>;
  /** Replaces the evidence key and the built-in signer's. Running processes take up the new ones within seconds. */
  rotateSigning(): Promise<void>;
  /**
   * Replaces the master key, and wraps every job's keys anew. Other processes go on working, and the earlier key is kept
   * while a backup needs it. Gives the number of jobs.
   */
  rotateMaster(): Promise<number>;
}

export function keyOperations(context: Context, caller = localCaller(context)): Keys {
  const { signers, settings } = context;
  return {
    async export() {
      return (await listPublicKeys(context)).map((key) => key.export({ type: 'spki', format: 'pem' })).join('');
    },
    rotateMaster: () => rotateMaster(context, caller),
    certificate: () => signers.certificates(),
    async rotateSigning() {
      if (settings.evidenceKeyFile) {
        throw new Refusal(
          'The evidence key is the one in evidenceKeyFile. Keep its public key, then replace the file.',
        );
      }
      await signers.rotate((tx) => recordAs(context, tx, caller, { action: 'keys_rotated', subject: 'signing' }));
    },
  };
}
