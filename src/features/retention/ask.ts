import pMap from 'p-map';
import type { CopyRow } from '../../adapters/database/audit-schema.ts';
import { ForeignVault } from '../../adapters/vault/marked.ts';
import { classify, codeOf, UsageError } from '../../core/errors.ts';
import type { RetentionClass } from '../../core/model.ts';
import type { Context } from '../../engine/context.ts';
import { getJob } from '../../engine/queries/jobs.ts';
import { liveBackups } from '../backup/queries.ts';
import { acknowledge } from './deletion.ts';
import { notHeld } from './excuses.ts';
import { describeLayer } from './layers.ts';
import { listLayers, owedCopies } from './queries.ts';
import { type Answer, fromExports, fromOutside, fromVault, fromWorkspace, type Remover } from './removers.ts';

export interface Pass {
  tenant: string;
  actor: string;
  /** Whether a layer that refused a moment ago is asked again. */
  isEager: boolean;
  jobIds?: string[];
  only?: RetentionClass;
  signal?: AbortSignal;
}

/** A layer, and how to ask it for the deletions that it owes. `ask` gives the number that it acknowledged. */
export interface PendingLayer {
  layer: string;
  isOutside: boolean;
  ask(pass: Pass): Promise<number>;
}

const PAGE = 32;
const AT_ONCE = 8;
/** A layer that takes this long to refuse is taken to hang, and is asked no more in this pass. */
const SLOW_REFUSAL = 10_000;

/** The layers that can be asked. An outside one without a URL waits for an operator. */
export async function listPendingLayers(context: Context, tenant: string): Promise<PendingLayer[]> {
  const pending = (layer: string, remove: Remover, isOutside = false): PendingLayer => ({
    layer,
    isOutside,
    ask: (pass) => ask(context, pass, layer, remove),
  });
  const outside = (await context.store.read((db) => listLayers(db, tenant))).map((row) => describeLayer(context, row));
  return [
    pending('workspace', fromWorkspace),
    pending('vault', fromVault),
    pending('export', fromExports),
    pending('backup', async () => ({ gone: true })),
    ...outside.flatMap(({ name, url }) => (url ? pending(name, fromOutside(url), true) : [])),
  ];
}

/** Only a process of the host that wrote an export can reach it. */
export const askExports = (context: Context, pass: Pass): Promise<number> => ask(context, pass, 'export', fromExports);

async function ask(context: Context, pass: Pass, layer: string, remove: Remover): Promise<number> {
  const { store, clock, worker } = context;
  let owed = await store.read(async (db) => owedCopies(db).where('tenant', '=', pass.tenant));
  owed = owed.where('layer', '=', layer).where(notHeld('copies'));
  if (layer === 'export') owed = owed.where('hostId', '=', worker.hostId);
  if (layer === 'backup') {
    const now = clock.now();
    owed = owed.where('startedAt', '<', (await store.read(liveBackups))[0]?.createdAt ?? now + 1);
  }
  if (!pass.isEager) owed = owed.where('readyAt', '<=', clock.now());
  if (pass.jobIds) owed = owed.where('jobId', 'in', pass.jobIds);
  if (pass.only) owed = owed.where('class', '=', pass.only);

  let count = 0;
  let hangs = false;
  const isOver = () => hangs || pass.signal?.aborted;
  async function settle(copy: CopyRow): Promise<void> {
    if (isOver()) return;
    const askedAt = clock.now();
    const answer = await remove(context, copy, pass.signal).catch(refusalOf);
    if (!answer.gone && pass.signal?.aborted) return;
    hangs ||= !answer.gone && clock.now() - askedAt >= SLOW_REFUSAL;
    if (await record(context, pass, copy, answer)) count++;
  }
  // Those that were refused go last, so that they cannot keep the others from their turn.
  const ids = (await owed.select('id').orderBy('readyAt').orderBy('id').execute()).map(({ id }) => id);
  // A restore must know that a deletion has begun, or it would bring back a job that misses its documents.
  if (ids.length > 0) await store.flushJournal();
  for (let start = 0; start < ids.length && !isOver(); start += PAGE) {
    const page = owed.selectAll().where('id', 'in', ids.slice(start, start + PAGE));
    await pMap(await page.orderBy('readyAt').orderBy('id').execute(), settle, { concurrency: AT_ONCE });
  }
  return count;
}

function refusalOf(error: unknown): Answer {
  if (error instanceof ForeignVault) return { gone: false, error: 'not_our_vault' };
  return {
    gone: false,
    error: codeOf(error instanceof UsageError ? error.cause : error, classify(error).errorClass),
  };
}

async function record(
  { store, clock, settings }: Context,
  { actor }: Pass,
  copy: CopyRow,
  answer: Answer,
): Promise<boolean> {
  const job = await store.read((db) => getJob(db, copy.jobId));
  return store.write(
    async (tx) => {
      const now = clock.now();
      if (answer.gone) return acknowledge(tx, copy, { actor, now }, { reasonCode: answer.reasonCode });
      // Another process may have got the acknowledgement meanwhile.
      const stillOwed = tx.db.updateTable('copies').where('id', '=', copy.id).where('deletedAt', 'is', null);
      await stillOwed.set({ error: answer.error, readyAt: now + settings.maxDeliveryDelay }).execute();
      return false;
    },
    { locks: [job], journal: answer.gone ? undefined : 'never' },
  );
}
