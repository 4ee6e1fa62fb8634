import type { Journal } from '../backup/journal.ts';
import type { Settings } from '../config/settings.ts';
import type { Keyring } from '../keys/keyring.ts';
import type { Signers } from '../keys/signing.ts';
import type { Clock } from '../lifecycle/clock.ts';
import type { Pool } from '../pool/pool.ts';
import type { NamedSecrets } from '../secrets/named.ts';
import type { Store } from '../store/store.ts';
import type { TemplateStore } from '../templates/store.ts';
import type { Vault } from '../vault/vault.ts';
import type { WorkRoot } from '../workspace/root.ts';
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
