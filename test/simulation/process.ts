import { JOB_SCHEMA_VERSION } from '../../src/adapters/database/scope.ts';
import { openStore } from '../../src/adapters/database/store.ts';
import { Keyring } from '../../src/adapters/keys/keyring.ts';
import { Vault } from '../../src/adapters/vault/vault.ts';
import { HOOKS, KINDS } from '../../src/app/registry.ts';
import { repeat } from '../../src/core/loop.ts';
import { attemptUploaded } from '../../src/engine/attempt-job.ts';
import { enforceDeadlines } from '../../src/engine/deadlines.ts';
import { collectGarbage } from '../../src/engine/garbage.ts';
import { startPeriodicTasks } from '../../src/engine/periodic.ts';
import { reconcile } from '../../src/engine/reconcile.ts';
import { registerWorker } from '../../src/engine/register.ts';
import { Semaphore } from '../../src/engine/semaphore.ts';
import { Worker } from '../../src/engine/worker.ts';
import { Journal } from '../../src/features/backup/journal.ts';
import { Keeper } from '../../src/features/backup/keeper.ts';
import { Outbox, sweepOutbox } from '../../src/features/delivery/outbox.ts';
import { announceOutcomes } from '../../src/features/delivery/queries.ts';
import { sweep } from '../../src/features/retention/sweep.ts';
import { connectTo } from './database.ts';
import { blobsIn, master, pool } from './edges.ts';
import { clock, LEASE, world } from './world.ts';

/** One `chancery serve`. It is wired as app/open.ts wires it, and a supervisor replaces it when it dies. */
export class Process {
  readonly pid = world.processes.push(this) - 1;
  readonly name: string;
  readonly host;
  readonly kernel: string;
  isDead = false;
  pausedUntil = 0;
  /** Its local copies of the vault's objects, by path. */
  readonly spool = new Map();
  readonly journalBlobs;
  /** Set once it serves. */
  context;
  readonly #fleet;
  readonly #signal = new AbortController().signal;
  #calls = 0;

  /** With a `delay` of null, it serves nothing, and is a command's. */
  constructor(fleet, host, delay = 0) {
    this.journalBlobs = blobsIn(fleet.journal, 'journal');
    this.#fleet = fleet;
    this.host = host;
    this.name = `${host.id}/${this.pid}`;
    this.kernel = host.hasContainers ? this.name : host.id;
    if (delay !== null)
      world.after(delay, 'start', () => this.#start().catch((error) => [this.#note(error), this.crash()]), this);
  }

  isBusy = () => this.#calls > 0 || this.context?.worker.sends.size > 0;

  crash(): void {
    const { hosts } = this.#fleet;
    this.isDead = true;
    if (this.host !== hosts[0] && world.strikes('host lost')) {
      this.host.isLost = true;
      for (const other of world.processes) other.isDead ||= other.host === this.host;
    } else new Process(this.#fleet, this.host, world.between(0, 2 * LEASE));
  }

  /** Has it serve a request. The service answers an error with a status, and goes on. */
  ask(label, request): void {
    void this.#busy(() => new Promise((resolve) => world.after(0, label, resolve, this)).then(request));
  }

  async #busy(work): Promise<void> {
    this.#calls++;
    try {
      await work();
    } catch (error) {
      this.#note(error);
    }
    this.#calls--;
  }

  #note(error): void {
    world.note(`${error}`);
    if (error instanceof TypeError || error instanceof ReferenceError) this.#fleet.bugs.push(error);
  }

  openStore = () => openStore(connectTo(this.#fleet.installation));

  async open() {
    const { installation, settings, objects, watch, has } = this.#fleet;
    const store = await this.openStore();
    const keyring = await Keyring.open(store, clock, () => master);
    const worker = new Worker(store, clock, settings, this.host.id);
    worker.isSigningOff = false;
    const journal = new Journal(async () => this.journalBlobs, keyring.derived('journal'));
    store.beforeCommit(announceOutcomes);
    store.keepJournal(
      new Keeper(store, journal, clock, { mayQueue: has.queue, worker: () => worker.row, timer: clock }),
    );
    store.watch(watch);
    return {
      ...{ settings, clock, store, keyring, worker, journal, pool, kinds: KINDS, hooks: HOOKS },
      secrets: installation.secrets,
      signers: { ...installation.signers, isOwnEvidenceKey: has.ownKey },
      vault: new Vault(blobsIn(objects)),
      root: this.host.disk.root,
      memory: new Semaphore(settings.memoryBudget),
      diskLine: new Semaphore(1),
      close: async () => {},
    };
  }

  async #start(): Promise<void> {
    const context = await this.open();
    await reconcile(context);
    this.host.awaitsStart = false;
    await enforceDeadlines(context);
    await registerWorker(context, 'worker');
    await context.worker.withHeartbeat(() => this.#serve(context));
  }

  /** Stands in for app/work.ts, whose polling would take most of a schedule's time. */
  #serve(context): Promise<never> {
    this.context = context;
    const { has } = this.#fleet;
    const { store, journal, keyring, worker } = context;
    worker.onError = (_, error) => this.#note(error);
    const catchUp = () => journal.catchUp(store);
    const deleteDue = () => sweep(context, { tenant: 'default', actor: 'worker', isEager: false });
    startPeriodicTasks(context, {
      own: [reconcile, ...(has.backup ? [catchUp] : []), ...(has.rotation ? [() => keyring.refresh()] : [])],
      shared: { deadlines: enforceDeadlines, ...(has.messages && { outbox: sweepOutbox }) },
      interval: world.between(LEASE / 2, LEASE),
    });
    if (has.retention)
      startPeriodicTasks(context, { shared: { deleteDue, collectGarbage }, interval: world.between(LEASE, 3 * LEASE) });
    const outbox = new Outbox(context, this.#signal);
    const afterSend = (error) => (error ? this.#note(error) : messages.wake());
    const messages = has.messages && repeat(clock, world.between(LEASE / 2, LEASE), () => outbox.pump(afterSend));
    repeat(clock, world.between(LEASE / 2, LEASE), () => this.#takeJobs());
    store.watch(({ moved }) => {
      if (moved.some(({ state }) => state === 'accepted')) void this.#takeJobs();
      if (messages && moved.some(({ state }) => state === 'purged')) messages.wake();
    });
    return new Promise(() => {});
  }

  async #takeJobs(): Promise<void> {
    const { store, worker, settings } = this.context;
    if (worker.quarantined) return;
    const capacity = { schemaVersion: JOB_SCHEMA_VERSION, memoryBudget: settings.memoryBudget, diskBudget: null };
    for (const { job, done } of await store.queue.take({ ...capacity, count: 4, now: world.now })) {
      void this.#busy(() => this.#attempt(job)).then(done);
      if (world.strikes('duplicate ticket'))
        this.#fleet.later(world.pick([0, 20, 2 * LEASE]), 'duplicate', (other) => other.#attempt(job));
    }
  }

  async #attempt(job): Promise<void> {
    const { ran, failure, job: after } = await attemptUploaded(this.context, job, this.#signal);
    if (!ran) world.count('claim refused');
    if (failure?.errorClass === 'lease_lost') world.count('attempt fenced out');
    if (failure && after.resultSha256 !== null && after.attempt === job.attempt + 1) world.count('failed after commit');
  }
}
