import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { codeOf, type Failure, JobError } from '../../core/errors.ts';

/** The functions that a thread can run, by name. The thread's entry declares them. */
// biome-ignore lint/suspicious/noEmptyInterface: it is merged with that declaration.
export interface Tasks {}

export interface Request {
  name: keyof Tasks;
  input: unknown;
  /** Whether its reply may wait for the next task's, and the last one's for it. */
  isBrief: boolean;
}
export type Reply = { value: unknown } | { failure: Failure };

export interface ThreadData {
  trust: Uint8Array[];
  fontFolders: string[] | undefined;
  /** Shared: how many of its tasks the thread has finished, and the pool has not settled. */
  finished: Int32Array;
}

export interface PoolOptions {
  threads: number;
  /** Milliseconds after which a task's thread is killed. */
  pdfTimeLimit: number;
  /** The certificates, in DER, that an input's own signature should lead to. */
  trust?: Uint8Array[];
  fontFolders?: string[] | undefined;
}

interface Task {
  request: Request;
  bytes: number;
  weight: number;
  resolve(value: unknown): void;
  reject(error: unknown): void;
  /** Why its thread is being killed, if this task is the cause. */
  killReason?: unknown;
}

interface Thread {
  worker: Worker;
  /** In order of work. */
  tasks: Task[];
  finished: Int32Array;
  bytes: number;
  weight: number;
  timer?: NodeJS.Timeout;
  dying: boolean;
}

// A thread is handed small tasks in advance, so that it stays busy while the main thread waits for a commit.
const ADVANCE_TASKS = 48;
const ADVANCE_BYTES = 12 * 2 ** 20;
/** How many small tasks one of these is worth. */
const WEIGHTS: Partial<Record<keyof Tasks, number>> = { render: 4 };
const BRIEF = new Set<keyof Tasks>([
  'fingerprint',
  'fingerprints',
  'fingerprintZipped',
  'decrypt',
  'render',
  'checkSigned',
]);
const BRIEF_BYTES = 2 ** 21;
const HEAP = { maxOldGenerationSizeMb: 1024, maxYoungGenerationSizeMb: 24 };

/**
 * Runs PDF work off the main thread. A task that is cancelled or out of time settles only once its thread is
 * dead, so it can write nothing afterwards. Tasks can be repeated; the thread's others simply run again.
 */
export class Pool {
  readonly timeLimit: number;
  readonly #size: number;
  readonly #trust: Uint8Array[];
  readonly #fontFolders: string[] | undefined;
  readonly #threads = new Set<Thread>();
  readonly #waiting = new Set<Task>();

  constructor({ threads, pdfTimeLimit, trust = [], fontFolders }: PoolOptions) {
    this.#trust = trust;
    this.#fontFolders = fontFolders;
    this.#size = threads;
    this.timeLimit = pdfTimeLimit;
  }

  async run<Name extends keyof Tasks>(
    name: Name,
    input: Parameters<Tasks[Name]>[0],
    { bytes = 0, signal }: { bytes?: number; signal?: AbortSignal } = {},
  ): Promise<Awaited<ReturnType<Tasks[Name]>>> {
    signal?.throwIfAborted();
    let cancel = () => {};
    try {
      return (await new Promise((resolve, reject) => {
        const task = {
          request: { name, input, isBrief: BRIEF.has(name) && bytes < BRIEF_BYTES },
          bytes,
          weight: WEIGHTS[name] ?? 1,
          resolve,
          reject,
        };
        cancel = () => this.#cancel(task, signal?.reason);
        signal?.addEventListener('abort', cancel);
        this.#waiting.add(task);
        this.#dispatch();
      })) as Awaited<ReturnType<Tasks[Name]>>;
    } finally {
      signal?.removeEventListener('abort', cancel);
    }
  }

  /** Whether every thread has work in hand for some time to come. */
  get hasBacklog(): boolean {
    return (
      this.#waiting.size > 0 ||
      (this.#threads.size > 0 && [...this.#threads].every(({ weight }) => weight >= ADVANCE_TASKS / 2))
    );
  }

  async close(): Promise<void> {
    await Promise.all([...this.#threads].map(({ worker }) => worker.terminate()));
  }

  #dispatch(): void {
    for (const task of this.#waiting) {
      const thread = this.#leastBusy();
      if (!thread) return;
      this.#waiting.delete(task);
      thread.bytes += task.bytes;
      thread.weight += task.weight;
      if (thread.tasks.push(task) === 1) this.#watch(thread);
      thread.worker.postMessage(task.request);
    }
  }

  #leastBusy(): Thread | undefined {
    const load = ({ weight, bytes }: Thread) => Math.max(weight / ADVANCE_TASKS, bytes / ADVANCE_BYTES);
    let best: Thread | undefined;
    for (const thread of this.#threads) {
      if (!thread.dying && load(thread) < (best ? load(best) : 1)) best = thread;
    }
    return best?.tasks.length !== 0 && this.#threads.size < this.#size ? this.#spawn() : best;
  }

  #spawn(): Thread {
    const script = createRequire(import.meta.url).resolve('#pdf-thread');
    const finished = new Int32Array(new SharedArrayBuffer(4));
    const workerData: ThreadData = { trust: this.#trust, fontFolders: this.#fontFolders, finished };
    const worker = new Worker(script, { resourceLimits: HEAP, execArgv: [], workerData });
    const thread: Thread = { worker, tasks: [], finished, bytes: 0, weight: 0, dying: false };
    worker.on('message', (replies: Reply[]) => this.#settle(thread, replies));
    worker.on('error', (error) => this.#cancel(runningIn(thread), explainCrash(error)));
    worker.on('exit', () => this.#onExit(thread));
    this.#threads.add(thread);
    return thread;
  }

  /** Starts the time limit of the thread's running task. The timer is what keeps the process alive. */
  #watch(thread: Thread): void {
    clearTimeout(thread.timer);
    thread.worker.unref();
    if (thread.tasks.length === 0) return;
    thread.timer = setTimeout(() => this.#cancel(runningIn(thread), outOfTime(this.timeLimit)), this.timeLimit);
  }

  #settle(thread: Thread, replies: Reply[]): void {
    Atomics.sub(thread.finished, 0, replies.length);
    for (const reply of replies) {
      const task = thread.tasks.shift();
      thread.bytes -= task?.bytes ?? 0;
      thread.weight -= task?.weight ?? 0;
      if ('value' in reply) task?.resolve(reply.value);
      else task?.reject(new JobError(reply.failure.errorClass, reply.failure.reason));
    }
    if (!thread.dying) this.#watch(thread);
    this.#dispatch();
  }

  #cancel(task: Task | undefined, reason: unknown): void {
    if (!task) return;
    task.killReason ??= reason;
    if (this.#waiting.delete(task)) task.reject(reason);
    const thread = [...this.#threads].find(({ tasks }) => tasks.includes(task));
    if (!thread || thread.dying) return;
    thread.dying = true;
    thread.worker.ref();
    void thread.worker.terminate();
  }

  #onExit(thread: Thread): void {
    clearTimeout(thread.timer);
    this.#threads.delete(thread);
    for (const task of thread.tasks) {
      if (thread.dying && !task.killReason) this.#waiting.add(task);
      else task.reject(task.killReason ?? new Error('The PDF thread stopped.'));
    }
    this.#dispatch();
  }
}

const runningIn = ({ tasks, finished }: Thread) => tasks[Atomics.load(finished, 0)];

export function outOfTime(limit: number): JobError {
  return new JobError(
    'timed_out',
    `Work on the PDF took longer than ${limit / 1000} s. Raise pdfTimeLimit, or ask the sender to save it again.`,
  );
}

function explainCrash(error: Error): Error {
  if (codeOf(error) !== 'ERR_WORKER_OUT_OF_MEMORY') return error;
  return new JobError(
    'limit_exceeded',
    "The PDF's objects need more than 1 GiB of memory. Ask the sender to split it.",
    { cause: error },
  );
}
