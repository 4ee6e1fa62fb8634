import { CompiledQuery, sql } from 'kysely';
import type { Job as Message, PgBoss } from 'pg-boss';
import { systemClock } from '../../../core/clock.ts';
import { inBatches } from '../../../core/coalesce.ts';
import { type Loop, repeat } from '../../../core/loop.ts';
import { executeUnread } from '../connection.ts';
import type { Db } from '../database.ts';
import { fits, isWaiting, type Queue, type QueuedJob, rotated, type WorkerCapacity, waitingJobs } from '../queue.ts';
import type { Job } from '../schema.ts';
import type { Send } from './connection.ts';

/** A message says only that a job was waiting at an epoch. Attempts, retries and deadlines are in our own tables. */
type Note = Message<Pick<Job, 'id' | 'epoch'>>;
type Line = Pick<Job, 'tenant' | 'schemaVersion' | 'memoryBytes'>;

const JOBS = 'chancery-jobs';
/** The shortest that pg-boss allows. */
const HEARTBEAT_SECONDS = 10;
/** In milliseconds. */
const LINES_KEPT = 200;
const DAY = 86_400;
const LEASED = { heartbeatSeconds: HEARTBEAT_SECONDS, expireInSeconds: DAY - 1, retryLimit: 2 ** 30 };
/** A priority has 32 bits, so deadlines count in seconds from the year 2038. */
const priorityOf = (deadline: number) => Math.max(2 ** 31 - Math.floor(deadline / 1000), 1 - 2 ** 31);

/** pg-boss can leave groups out of a fetch, which gives each tenant its turn and each worker only what it can take. */
const groupOf = ({ tenant, schemaVersion, memoryBytes }: Line) => `${tenant}/${schemaVersion}/${memoryBytes}`;
const fenced = ({ id, retryCount }: Message<unknown>) => ({ id, retryCount });

export function bossQueue(db: Db, send: Send): Queue & { close(): Promise<void> } {
  /** By queue, the messages whose leases are being renewed. */
  const held = new Map<string, Set<Message<unknown>>>();
  let starting: Promise<PgBoss> | undefined;
  let upkeep: Loop | undefined;
  let turn = 0;
  let lines: Line[] = [];
  let linesUntil = 0;

  async function open(name: string): Promise<PgBoss> {
    starting ??= start(send).catch((error) => {
      starting = undefined;
      throw error;
    });
    const boss = await starting;
    if (held.has(name)) return boss;
    const options = name === JOBS ? { retryDelay: 1, retentionSeconds: 3650 * DAY } : { policy: 'exclusive' };
    await boss.createQueue(name, { ...LEASED, ...options });
    if (!held.has(name)) held.set(name, new Set());
    return boss;
  }

  /** Renews our leases, and frees those that others have let lapse. */
  async function keepUp(boss: PgBoss): Promise<void> {
    for (const [name, messages] of held) if (messages.size > 0) await boss.touch(name, [...messages].map(fenced));
    await boss.supervise();
  }

  async function fetch<Data>(name: string, options: Parameters<PgBoss['fetch']>[1]): Promise<Message<Data>[]> {
    const boss = await open(name);
    upkeep ??= repeat(systemClock, (HEARTBEAT_SECONDS * 1000) / 4, () => keepUp(boss));
    return boss.fetch<Data>(name, options);
  }

  /** Gives the jobs of the notes that still stand, and deletes the other notes. */
  async function standing(notes: Note[]): Promise<{ note: Note; job: Job }[]> {
    if (notes.length === 0) return [];
    const ids = notes.map(({ data }) => data.id);
    const jobs = await db.selectFrom('jobs').selectAll().where('id', 'in', ids).execute();
    const pairs = notes.flatMap((note) => {
      const job = jobs.find(({ id, epoch }) => id === note.data.id && epoch === note.data.epoch);
      return job && isWaiting(job) ? { note, job } : [];
    });
    const spent = notes.filter((note) => !pairs.some((pair) => pair.note === note));
    if (spent.length > 0) await (await open(JOBS)).deleteJob(JOBS, spent.map(fenced));
    return pairs;
  }

  const giveBack = inBatches(async (notes: Note[]) => {
    for (const note of notes) held.get(JOBS)?.delete(note);
    const unclaimed = (await standing(notes)).map(({ note }) => fenced(note));
    if (unclaimed.length > 0) await (await open(JOBS)).fail(JOBS, unclaimed);
  });

  /** A claim has raised the job's epoch, so its note no longer stands. */
  const spend = inBatches(async (notes: Note[]) => {
    for (const note of notes) held.get(JOBS)?.delete(note);
    await (await open(JOBS)).deleteJob(JOBS, notes.map(fenced));
  });

  async function takeFrom(ignoreGroups: string[], batchSize: number, capacity: WorkerCapacity): Promise<QueuedJob[]> {
    for (;;) {
      const notes = await fetch<Note['data']>(JOBS, { batchSize, ignoreGroups });
      const pairs = await standing(notes);
      const queuedJobs = pairs.filter(({ job }) => fits(job, capacity));
      await Promise.all(pairs.filter((pair) => !queuedJobs.includes(pair)).map(({ note }) => giveBack(note)));
      for (const { note } of queuedJobs) held.get(JOBS)?.add(note);
      if (notes.length === 0 || pairs.length > 0)
        return queuedJobs.map(({ job, note }) => ({
          job,
          done: (wasClaimed) => (wasClaimed ? spend : giveBack)(note),
        }));
    }
  }

  return {
    async enqueue(tx, moved) {
      const messages = moved.filter(isWaiting).map((job) => ({
        data: { id: job.id, epoch: job.epoch },
        group: { id: groupOf(job) },
        priority: priorityOf(job.deadline),
        startAfter: `${Math.max(job.readyAt - job.updatedAt, 0) / 1000} seconds`,
      }));
      if (messages.length === 0) return;
      const executeSql = (text: string, values?: unknown[]) =>
        executeUnread(tx, CompiledQuery.raw(text, values)).then(() => ({ rows: [] }));
      await (await open(JOBS)).insert(JOBS, messages, { db: { executeSql } });
    },

    async take(capacity) {
      await open(JOBS);
      // While every take is filled, the lines are read only now and then. A new one is in no group that is left out.
      if (performance.now() > linesUntil)
        [lines, linesUntil] = [await waitingLines(db), performance.now() + LINES_KEPT];
      const wanted = lines.filter(
        (line) => line.schemaVersion <= capacity.schemaVersion && line.memoryBytes <= capacity.memoryBudget,
      );
      const tenants = rotated([...new Set(wanted.map(({ tenant }) => tenant))], turn++);
      const queuedJobs: QueuedJob[] = [];
      for (const [index, tenant] of tenants.entries()) {
        const share = Math.ceil((capacity.count - queuedJobs.length) / (tenants.length - index));
        const others = lines.filter((line) => line.tenant !== tenant || !wanted.includes(line));
        try {
          if (share > 0) queuedJobs.push(...(await takeFrom(others.map(groupOf), share, capacity)));
        } catch (error) {
          // What is held must reach the worker, or its lease would be renewed for ever.
          if (queuedJobs.length === 0) throw error;
        }
      }
      if (queuedJobs.length < capacity.count) linesUntil = 0;
      return queuedJobs;
    },

    async alone(task, interval, run) {
      const name = `chancery-${task}`;
      const boss = await open(name);
      await boss.send(name);
      const [message] = await fetch(name, {});
      if (!message) return;
      held.get(name)?.add(message);
      try {
        await run();
      } finally {
        held.get(name)?.delete(message);
        await boss.deleteJob(name, fenced(message));
        await boss.send(name, null, { startAfter: `${interval / 1000} seconds` });
      }
    },

    async close() {
      void upkeep?.stop();
      await (await starting?.catch(() => {}))?.stop({ graceful: false });
    },
  };
}

/** PostgreSQL reads every row for a `distinct`. This steps through the index from one line to the next. */
async function waitingLines(db: Db): Promise<Line[]> {
  const line = sql`"tenant", "schemaVersion", "memoryBytes"`;
  const jobs = waitingJobs(db).select(['tenant', 'schemaVersion', 'memoryBytes']).orderBy(line).limit(1);
  const next = jobs.where(sql<boolean>`(${line}) > (last."tenant", last."schemaVersion", last."memoryBytes")`);
  const lines = sql<Line>`with recursive lines as (${jobs} union all select next.* from lines last, lateral ${next} next)
    select * from lines`;
  return (await lines.execute(db)).rows;
}

async function start(executeSql: Send): Promise<PgBoss> {
  const { PgBoss } = await import('pg-boss');
  const boss = new PgBoss({
    db: { executeSql },
    supervise: false,
    schedule: false,
    registerInstance: false,
    monitorIntervalSeconds: 2,
  });
  return boss.on('error', () => {}).start();
}
