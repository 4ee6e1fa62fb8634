// What an office does with its jobs once they are in, and what it is told. Each request is repeated until it is answered.
import { jobOperations } from '../../src/app/jobs.ts';
import { Refusal } from '../../src/core/refusal.ts';
import { signCheckpoint } from '../../src/engine/checkpoints.ts';
import { deliveryOperations } from '../../src/features/delivery/operations.ts';
import { retentionOperations } from '../../src/features/retention/operations.ts';
import { check } from '../faults/checker.ts';
import { LEASE, world } from './world.ts';

const CALLER = { tenant: 'default', actor: 'token:2' };

/** `request` gets a serving process's context. It ends at the refusal that is its last of `tries`. */
export function insist(fleet, longest: number, label: string, request, tries = 1): void {
  fleet.later(longest, label, async ({ context }) => {
    try {
      await request(context);
      world.count(label);
    } catch (error) {
      const left = error instanceof Refusal ? tries - 1 : tries;
      if (left > 0 && world.now < fleet.calmFrom + 2 * LEASE) insist(fleet, LEASE / 2, label, request, left);
      throw error;
    }
  });
}

export function followUp(fleet, { id: jobId }): void {
  const { has, acknowledged, installation } = fleet;
  const maybe = (rate, label, request, tries = 1) =>
    world.chance(rate) && insist(fleet, world.pick([LEASE / 4, LEASE, 2 * LEASE]), label, request, tries);

  maybe(
    has.backup ? 0.7 : 0.1,
    'evidence read',
    async (context) => {
      const { signatures } = await jobOperations(context, CALLER).evidence({ id: jobId });
      acknowledged.signatures.push({ jobId, signature: signatures[0].sig });
    },
    6,
  );
  maybe(has.backup ? 0.4 : 0, 'checkpoint signed', async (context) => {
    const { size } = await context.store.read((db) => signCheckpoint(context, db, CALLER.tenant));
    acknowledged.events.push(...(await installation.query(`select * from "events" where "position" < ${size}`)));
  });
  maybe(has.messages ? 0.35 : 0, 'withdrawn', async (context) => {
    await jobOperations(context, CALLER).withdraw({ id: jobId }, 'A mistake');
    acknowledged.withdrawals.push({ jobId, at: world.steps });
  });
  maybe(
    has.messages ? 0.3 : 0,
    'resent',
    async (context) => {
      const [first] = await installation.query(
        `select "id" from "deliveries" where "jobId" = '${jobId}' and "channel" = 'email'`,
      );
      if (!first) throw new Refusal('Nothing has been queued yet.');
      await deliveryOperations(context, CALLER).resend(first.id, world.chance(0.5) ? { to: 'c@home.example' } : {});
    },
    4,
  );
  maybe(
    has.retention ? 0.4 : 0,
    'erased',
    async (context) => {
      await retentionOperations(context, CALLER).erase({ id: jobId });
      acknowledged.erasures.push(jobId);
    },
    4,
  );
  maybe(has.retention ? 0.5 : 0, 'held', (context) => hold(fleet, context, jobId));
}

async function hold(fleet, context, jobId: string): Promise<void> {
  const { acknowledged, installation } = fleet;
  const { id } = await retentionOperations(context, CALLER).holds.place(
    world.chance(0.7) ? { id: jobId } : null,
    jobId,
  );
  const [{ deleted }] = await installation.query(`select "deleted" from "jobs" where "id" = '${jobId}'`);
  const standing = { jobId, deleted };
  acknowledged.holds.add(standing);
  if (world.chance(0.5)) return;
  insist(fleet, 3 * LEASE, 'released', async (other) => {
    await check({ query: installation.query, unsettled: true, acknowledged: { holds: acknowledged.holds } }).catch(
      (error) => fleet.bugs.push(error),
    );
    acknowledged.holds.delete(standing);
    await retentionOperations(other, CALLER).holds.release(id);
  });
}
