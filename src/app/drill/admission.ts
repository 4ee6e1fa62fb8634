import { diskRoom } from '../../engine/admission.ts';
import type { Context } from '../../engine/context.ts';
import { listAttempts } from '../../engine/queries/attempts.ts';
import { ensure, ensureDelivered, type Specimen, type Stage } from './stage.ts';

const CROWD = 6;
const PLACES = 2;

export async function admission(stage: Stage): Promise<string> {
  const { installation } = stage;
  ensure(
    installation.settings.workerWorkspace !== 'disk' || diskRoom(installation) > 0,
    'The work volume is fuller than diskFreePercent allows, so no job would be admitted. Free some space.',
  );
  const need = await reservationOfOne(stage);
  const most = await mostAtOnce(
    stage,
    stage.with({ memoryBudget: Math.floor((PLACES + 0.5) * need), execConcurrency: CROWD, concurrency: CROWD }),
  );
  ensure(most <= PLACES, `${most} documents were admitted at once to a budget for ${PLACES}.`);
  await refusal(stage, stage.with({ memoryBudget: Math.floor(need / 2) }), 'memory');
  if (stage.onDisk) await refusal(stage, stage.with({ diskBudget: 1 }), 'disk');
  return `${CROWD} documents shared a budget for ${PLACES}, and none was decrypted before its turn. What could never fit was refused unopened.`;
}

/** Gives the memory that a specimen reserves. */
async function reservationOfOne(stage: Stage): Promise<number> {
  const attempts = (jobId: string) => stage.context.store.read((db) => listAttempts(db, jobId));
  let need = 0;
  const [result] = await stage.seal([await stage.specimen()], {
    async onPlaintext({ jobId }) {
      const held = (await attempts(jobId)).find(({ purgedAt }) => purgedAt === null);
      if (held && (held.diskBytes > 0 || !stage.onDisk)) need = held.memoryBytes;
    },
  });
  ensureDelivered(result);
  ensure(need > 0, 'A document was decrypted without a reservation.');
  ensure(
    (await attempts(result.jobId)).every(({ purgedAt }) => purgedAt !== null),
    'A reservation was not released.',
  );
  return need;
}

/** Counts the jobs between their claim and their purge, in the order in which the store commits those. */
async function mostAtOnce(stage: Stage, context: Context): Promise<number> {
  const crowd: Specimen[] = [];
  while (crowd.length < CROWD) crowd.push(await stage.specimen());
  const moves: { id: string; state: string }[] = [];
  const unwatch = context.store.watch(({ moved }) => moves.push(...moved));
  const results = await stage.seal(crowd, { onPlaintext() {} }, context).finally(unwatch);
  for (const result of results) ensureDelivered(result);

  const admitted = new Set<string>();
  let most = 0;
  for (const { id, state } of moves.filter(({ id }) => results.some(({ jobId }) => jobId === id))) {
    if (state === 'admitted') most = Math.max(most, admitted.add(id).size);
    if (state === 'accepted' || state === 'delivered') admitted.delete(id);
  }
  return most;
}

async function refusal(stage: Stage, context: Context, budget: string): Promise<void> {
  let wasOpened = false;
  const onPlaintext = () => {
    wasOpened = true;
  };
  const [result] = await stage.seal([await stage.specimen()], { onPlaintext }, context);
  ensure(
    result?.errorClass === 'limit_exceeded' && !wasOpened,
    `A document beyond the ${budget} budget was not refused.`,
  );
}
