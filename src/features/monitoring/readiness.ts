import { statfs } from 'node:fs/promises';
import { setFact } from '../../adapters/database/facts.ts';
import type { Db } from '../../adapters/database/store.ts';
import { unlessAborted, withTimeout } from '../../core/abort.ts';
import { inBatches } from '../../core/coalesce.ts';
import { codeOf, JobError, UsageError } from '../../core/errors.ts';
import type { Context } from '../../engine/context.ts';
import { type Fault, SIGNING_OFF } from '../../engine/worker.ts';

type Check = (context: Context) => Promise<unknown>;

const CHECK_TIME_LIMIT = 8000;
/** With less, a small write can still succeed while a submission's fails. */
const LEAST_FREE_BYTES = 256 * 1024;

const unavailable = (reason: string) => new JobError('unavailable', reason);

/** What work needs, under the name that a message gives it. Where work writes, the check writes. */
const STORAGE: Record<string, Check> = {
  'The data directory': checkFreeSpace,
  'The database': ({ store, clock }) =>
    store.write(({ db }) => setFact(db, 'probedAt', String(clock.now())), { locks: ['probe'], journal: 'never' }),
  'The vault': ({ vault }) => vault.blobs.check(),
  'The journal': ({ store, journal }) => store.read((db) => journal.check(db)),
};

/** A command may lack the service's credentials, and must not offer a token its PIN just to look. */
const SERVICE: Record<string, Check> = {
  ...STORAGE,
  'A signer': ({ signers }) => signers.check(),
  'The store of secrets': ({ secrets }) => secrets.check(),
};

const rounds = new WeakMap<Context['worker'], () => Promise<void>>();

/** Finds out anew what keeps this process from working. Callers that come together share one round of checks. */
export async function findFaults(context: Context): Promise<Fault[]> {
  const { worker } = context;
  const round = rounds.get(worker) ?? inBatches<void>(() => runChecks(context));
  rounds.set(worker, round);
  await round();
  return worker.faults;
}

/** The faults that the other live processes have sent with their heartbeats. */
export async function faultsOfOthers({ worker }: Context, db: Db): Promise<Fault[]> {
  const others = (await worker.peers(db)).filter(({ id }) => id !== worker.id);
  return others.flatMap(({ faults }) => JSON.parse(faults ?? '[]'));
}

async function runChecks(context: Context): Promise<void> {
  const { worker, keyring, clock } = context;
  const checks = Object.entries(worker.registration.role === 'command' ? STORAGE : SERVICE);
  const failures = await Promise.all(checks.map(([name, check]) => findFailure(name, () => check(context))));
  const reasons = new Set([
    worker.isSigningOff ? SIGNING_OFF : undefined,
    keyring.fault && 'This process lacks the current master key.',
    ...failures,
  ]);
  worker.faults = [...reasons].flatMap((reason) =>
    reason ? (worker.faults.find((known) => known.reason === reason) ?? { reason, since: clock.now() }) : [],
  );
}

/** Only our own messages are passed on, since another's may hold a path. */
async function findFailure(name: string, check: () => Promise<unknown>): Promise<string | undefined> {
  const reason = () => unavailable(`${name} does not answer.`);
  try {
    await withTimeout({ after: CHECK_TIME_LIMIT, reason }, (limit) => unlessAborted(limit, check));
    return undefined;
  } catch (error) {
    return error instanceof JobError || error instanceof UsageError
      ? error.message
      : `${name} fails (${codeOf(error)}).`;
  }
}

async function checkFreeSpace({ data, worker }: Context): Promise<void> {
  const { bsize, bavail, bfree } = await statfs(data);
  // Some file systems keep blocks back for root.
  if (bsize * (process.getuid?.() === 0 ? bfree : bavail) >= LEAST_FREE_BYTES) return;
  throw unavailable(`The data directory's volume is full${worker.hostId ? ` on host ${worker.hostId}` : ''}.`);
}
