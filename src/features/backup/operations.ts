import { select } from '../../adapters/database/statements.ts';
import { parseWith } from '../../core/json.ts';
import { warnOfUnknown } from '../../core/options.ts';
import { Refusal } from '../../core/refusal.ts';
import { backupLifetime } from '../../core/settings/amounts.ts';
import { localCaller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import { type BackedUp, createBackup } from './create.ts';
import { dropEarlierKeys } from './earlier-keys.ts';
import { keepsHeld, removeBackup, repairBackups } from './expiry.ts';
import { type Backup, inspectBackups } from './inspect.ts';

/** Backups are of the whole installation, whatever the tenant. */
export interface Backups {
  /** `keep` is how long it lasts, such as "7d". Default: `backupLifetime`. */
  create(file: string, options?: { keep?: string | undefined }): Promise<BackedUp>;
  /** Those that still count as a layer, oldest first, each with its state. `verify` reads every byte. */
  list(options?: { verify?: boolean | undefined }): Promise<Backup[]>;
  /** Ends one before it expires. If its file is not here, you attest that it is gone. */
  remove(id: string): Promise<void>;
}

export function backupOperations(context: Context, caller = localCaller(context)): Backups {
  const { store, settings } = context;
  return {
    async create(file, options) {
      const { keep } = warnOfUnknown('backups.create', options, ['keep']);
      const lifetime = keep === undefined ? settings.backupLifetime : parseWith(backupLifetime, keep, '--keep');
      return createBackup(context, caller, file, lifetime);
    },
    async list(options) {
      const { verify = false } = warnOfUnknown('backups.list', options, ['verify']);
      await repairBackups(context, caller);
      return inspectBackups(context, verify);
    },
    async remove(id) {
      const [row] = await store.read((db) => select(db, 'backups', { id }));
      if (!row) throw new Refusal('No backup has that id.', 'not_found');
      if (await store.read((db) => keepsHeld(db, row)))
        throw new Refusal('It may have the last copy of a job that is under a legal hold.');
      await removeBackup(context, caller, row, 'removed');
      await dropEarlierKeys(context);
    },
  };
}
