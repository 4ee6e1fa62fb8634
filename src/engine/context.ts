import type { Store } from '../adapters/database/store.ts';
import type { Keyring } from '../adapters/keys/keyring.ts';
import type { NamedSecrets } from '../adapters/secrets/named.ts';
import type { Signers } from '../adapters/signers/signers.ts';
import type { Pool } from '../adapters/threads/pool.ts';
import type { Vault } from '../adapters/vault/vault.ts';
import type { WorkRoot } from '../adapters/workspace/root.ts';
import type { Clock } from '../core/clock.ts';
import type { Settings } from '../core/settings/settings.ts';
import type { Journal } from '../features/backup/journal.ts';
import type { TemplateStore } from '../features/templates/store.ts';
import type { Gate } from './gate.ts';
import type { Meter } from './meter.ts';
import type { Worker } from './worker.ts';

/** The parts of one open installation. */
export interface Context {
  data: string;
  settings: Settings;
  clock: Clock;
  store: Store;
  keyring: Keyring;
  signers: Signers;
  /** The certificates of `trustFile`, in DER. */
  trust: Buffer[];
  secrets: NamedSecrets;
  templates: TemplateStore;
  vault: Vault;
  journal: Journal;
  pool: Pool;
  root: WorkRoot;
  worker: Worker;
  meter: Meter;
  /** This process's memory budget. */
  memory: Gate;
  /** Lets one job at a time ask for disk space, so that none overtakes another. */
  diskLine: Gate;
}
