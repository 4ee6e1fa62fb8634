// Wrappers that put a fault between the product and each of its parts.
import { JobError } from '../../src/core/errors.ts';

/** These change nothing, so failing after them is failing before them. */
export const READS = ['read', 'take', 'get', 'lstat'];

/** Numbers the calls to each part, and fails those that `fault` names. */
export class Injector {
  /** The names of the calls to each part, in order. */
  calls = {};
  /** Calls that have not returned. While there are some, the product is not waiting for the clock. */
  pending = new Set();
  fault;
  /** When the fault first struck. */
  since;
  #clock;

  constructor(clock) {
    this.#clock = clock;
  }

  async track(promise) {
    this.pending.add(promise);
    return promise.finally(() => this.pending.delete(promise));
  }

  async call(part, name, act, undo = (_value) => {}) {
    if (!this.#strikes(part, name)) return this.track(act());
    const { when, error } = this.fault;
    if (when === 'after' && !READS.includes(name)) await this.track(act().then(undo, () => {}));
    throw error === 'outage'
      ? new JobError('unavailable', `The ${part} is down.`)
      : Object.assign(new Error(`The ${part} failed.`), { code: error });
  }

  /** Gives `target` with `names` counted as calls to `part`. */
  wrap(part, target, ...names) {
    const wrapped = names.map((name) => [name, (...given) => this.call(part, name, () => target[name](...given))]);
    return { ...target, ...Object.fromEntries(wrapped) };
  }

  #strikes(part, name) {
    this.calls[part] ??= [];
    const number = this.calls[part].push(name);
    if (part !== this.fault?.part || number < this.fault.number) return false;
    this.since ??= this.#clock.now();
    return number === this.fault.number || this.#clock.now() < this.since + this.fault.lasts;
  }
}

export function faultyStore(injector, store) {
  return {
    ...injector.wrap('store', store, 'read', 'write', 'transactAside'),
    flushJournal: () => injector.track(store.flushJournal()),
    queue: injector.wrap('store', store.queue, 'take'),
  };
}

export function faultyBlobs(injector, blobs, part) {
  return {
    ...injector.wrap(part, blobs, 'put', 'remove'),
    files: injector.wrap(part, blobs.files, 'keep', 'using', 'release'),
    async *get(...given) {
      yield* await injector.call(part, 'get', () => blobs.get(...given).toArray());
    },
  };
}

/** Whole modules are wrapped once for all cases, so they look here for the case that is running. */
export const running = { injector: undefined, isWorkspace: (_path, _flags) => false };

export function faultyFiles(real) {
  const wrap =
    (name, undo = undefined) =>
    (path, ...rest) =>
      running.isWorkspace(path, rest[0])
        ? running.injector.call('workspace', name, () => real[name](path, ...rest), undo)
        : real[name](path, ...rest);
  const wrapped = ['mkdir', 'writeFile', 'rename', 'rm', 'lstat'].map((name) => [name, wrap(name)]);
  return { ...real, ...Object.fromEntries(wrapped), open: wrap('open', (handle) => handle.close()) };
}

/** A channel says that it is down, and whether the message may have gone. Any other fault is thrown. */
export function faultyChannel(real, name) {
  const send = (...given) =>
    running.injector
      .call('channel', name, () => real[name](...given))
      .catch((error) => {
        if (!(error instanceof JobError)) throw error;
        return { outcome: running.injector.fault.when === 'after' ? 'unknown' : 'transient', error: 'ECONNRESET' };
      });
  return { ...real, [name]: send };
}

/** Starting a thread costs more than a case, so all installations have the same one. */
export function sharedPool({ Pool }) {
  const pool = new Pool({ threads: 1, pdfTimeLimit: 60_000 });
  return {
    Pool: class {
      run = (...given) => running.injector.track(pool.run(...given));
      close = async () => {};
    },
  };
}
