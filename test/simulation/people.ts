// What callers and operators do, through the product's own operations.

import { endJob, jobOperations } from '../../src/app/jobs.ts';
import { quarantineOperations } from '../../src/app/quarantine.ts';
import { Upload } from '../../src/engine/upload.ts';
import { submitUpload } from '../../src/intake/uploads/submit.ts';
import { parsePacket } from '../../src/kinds/packet/schema.ts';
import { PASSWORD } from './edges.ts';
import { followUp } from './office.ts';
import { LEASE, world } from './world.ts';

export const CALLER = { tenant: 'default', actor: 'token:1' };
const CANCELLED = { errorClass: 'cancelled', reason: 'The caller cancelled it.' };

const RECIPIENTS = [
  { channel: 'email', address: 'a@home.example' },
  { channel: 'email', address: 'b@home.example', attach: true, required: false },
  { channel: 'webhook', address: 'https://portal.example/' },
];

function requestFor({ has }, key: string) {
  const recipients = has.messages ? RECIPIENTS.filter(() => world.chance(0.5)) : undefined;
  const kind = has.messages ? world.pick(['embed', 'packet']) : world.pick(['seal', 'seal', 'embed', 'packet']);
  if (kind !== 'packet') return ['seal', { key: [key], embed: kind === 'embed', recipients }];
  return [kind, parsePacket({ schemaVersion: 1, key, documents: [{ id: 'only' }], recipients }, 'The packet')];
}

/** Sends one business key, perhaps several times and to any process, and perhaps cancels its job. */
export function order(fleet, key: string): void {
  const deadline = world.chance(0.2) ? world.between(20, 3 * LEASE) : undefined;
  const [kind, request] = requestFor(fleet, key);
  let isFollowed = false;
  async function send({ context }) {
    const upload = new Upload(context, CALLER.tenant);
    try {
      const inputs = [await upload.take([Buffer.alloc(1000)])];
      const passwords = [world.chance(0.05) ? 'wrong' : PASSWORD];
      const offer = { kind: context.kinds[kind], request: { ...request, deadline }, upload, inputs, passwords };
      const { job, outcome } = await submitUpload(context, CALLER, offer, { resubmit: world.chance(0.7) });
      fleet.acknowledged.jobs.add(job.id);
      if (!isFollowed) followUp(fleet, job);
      isFollowed = true;
      if (outcome === 'replayed') world.count('duplicate submission');
      if (world.chance(0.1))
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
