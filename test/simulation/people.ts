// What callers and operators do, through the product's own operations.

import { endJob, jobOperations } from '../../src/app/jobs.ts';
import { quarantineOperations } from '../../src/app/quarantine.ts';
import { Upload } from '../../src/engine/upload.ts';
import { submitUpload } from '../../src/intake/uploads/submit.ts';
import { PASSWORD } from './edges.ts';
import { LEASE, world } from './world.ts';

const CALLER = { tenant: 'default', actor: 'token:1' };
const CANCELLED = { errorClass: 'cancelled', reason: 'The caller cancelled it.' };

/** Sends one business key, perhaps several times and to any process, and perhaps cancels its job. */
export function order(fleet, key: string): void {
  const seal = { key: [key], deadline: world.chance(0.25) ? world.between(20, 3 * LEASE) : undefined };
  async function send({ context }) {
    const upload = new Upload(context, CALLER.tenant);
    try {
      const inputs = [{ ...(await upload.take([])), size: 1000 }];
      const passwords = [world.chance(0.05) ? 'wrong' : PASSWORD];
      const offer = { kind: context.kinds.seal, request: seal, upload, inputs, passwords };
      const { job, outcome } = await submitUpload(context, CALLER, offer, { resubmit: world.chance(0.7) });
      fleet.acknowledged.add(job.id);
      if (outcome === 'replayed') world.count('duplicate submission');
      if (world.chance(0.15))
        fleet.later(world.pick([40, 120, LEASE]), 'cancel', (other) => endJob(other.context, CALLER, job, CANCELLED));
    } catch (error) {
      fleet.later(LEASE / 5, `send ${key} again`, send);
      await upload.discard();
      throw error;
    }
  }
  fleet.later(LEASE / 5, `send ${key}`, send);
  while (world.chance(0.3)) fleet.later(world.pick([LEASE / 5, 2 * LEASE]), `send ${key} again`, send);
}

/** Follows the runbook for whatever waits for an operator. */
export async function operate({ installation: { query }, hosts, later }): Promise<void> {
  for (const { id } of await query(`select "id" from "jobs" where "state" = 'parked'`))
    later(0, 'redrive', ({ context }) => jobOperations(context, CALLER).redrive({ id }));
  if ((await query('select 1 from "quarantines" where "releasedAt" is null')).length > 0)
    later(0, 'release', ({ context }) => quarantineOperations(context, CALLER).release());
  for (const { id } of hosts.filter(({ isLost }) => isLost))
    later(0, 'attest', async ({ context }) => {
      if ((await quarantineOperations(context, CALLER).attest(id)) > 0) world.count('storage attested gone');
    });
}
