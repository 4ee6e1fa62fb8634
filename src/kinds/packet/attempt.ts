import { withPasswords } from '../../adapters/secrets/borrow.ts';
import type { Workspace } from '../../adapters/workspace/workspace.ts';
import { JobError } from '../../core/errors.ts';
import { type PacketInputFacts, packetStatement } from '../../core/evidence/statement.ts';
import type { Attempt } from '../../engine/attempt.ts';
import type { Context } from '../../engine/context.ts';
import { detailsOf, orderOf } from '../../engine/details.ts';
import type { Planner, Product } from '../../engine/kind.ts';
import type { Reachable } from '../../engine/means.ts';
import { artifactsIn } from '../../engine/signing/outputs.ts';
import { objectOf, signOutputs } from '../../engine/signing/sign.ts';
import type { Signing } from '../../engine/signing/unsigned.ts';
import { filesFor } from '../../features/delivery/recipients.ts';
import { firstReservation } from './memory.ts';
import type { RenderRequest } from './render.ts';
import type { PacketOrder } from './resolve.ts';

export const planPacket: Planner = async (context, job, means) => {
  const { keyring, settings } = context;
  const order = orderOf<PacketOrder>(keyring, job) as PacketOrder;
  const sizes = detailsOf(keyring, job).manifest?.map(({ size }) => size ?? 0) ?? [];
  const memoryBytes = Math.max(firstReservation(sizes), job.memoryBytes);
  const plan = {
    places: { directory: null, draft: means.draft },
    memoryBytes,
    diskBytes: 0,
    copyBytes: 0,
    makesObject: true,
    signal: means.signal,
  };

  async function produce(attempt: Attempt, workspace: Workspace): Promise<Product> {
    const request = { file: '', signal: attempt.signal };
    const password =
      means.protection && (await withPasswords([means.protection], request, async ([first]) => first ?? ''));
    const { outputs, certificateSha256, store } = await signOutputs(context, attempt, {
      order: order.signature,
      password,
      steps: ['decrypted', 'rendered', 'validated'],
      make: (signing) =>
        means.withInputs(attempt.signal, (inputs) =>
          render(context, { attempt, workspace, order, inputs, signing, memoryBytes }),
        ),
    });
    const { template, signature } = order;
    const facts = {
      inputs: outputs.facts,
      decryptor: { name: 'builtin', outputFormat: settings.outputFormat },
      template: template
        ? { name: template.name, version: template.version, digest: { sha256: template.digest } }
        : null,
      embedded: { level: signature.level, certificateSha256, encrypted: password !== undefined },
      supersedes: job.supersedes,
      ...(outputs.warnings?.length && { warnings: outputs.warnings }),
    };
    return {
      describe: (common) => packetStatement(artifactsIn(outputs.files), { ...common, ...facts }),
      store,
      outputs,
    };
  }
  return { ...plan, produce };
};

interface Rendering {
  attempt: Attempt;
  workspace: Workspace;
  order: PacketOrder;
  inputs: Reachable[];
  signing: Signing;
  memoryBytes: number;
}

async function render(context: Context, { attempt, workspace, order, inputs, signing, memoryBytes }: Rendering) {
  const { pool, templates, settings } = context;
  const { signal, job } = attempt;
  const look = order.template && (await templates.look(order.template.digest));
  const object = objectOf(context, attempt);
  await workspace.openObject(object);
  const ceilings = { maxPacketPages: settings.maxPacketPages, maxPacketSize: settings.maxPacketSize };
  const request = {
    packet: order.packet,
    look,
    signing,
    ceilings,
    memoryBytes,
    object,
    destination: workspace.destination,
  };
  const rendered = await unlocking(inputs, signal, (unlocked) =>
    pool.run('render', { ...request, inputs: unlocked }, { bytes: job.inputSize, signal }),
  );
  if ('files' in rendered) {
    for (const recipient of order.recipients) filesFor(recipient, rendered.files);
    return { ...rendered, facts: rendered.inputs satisfies PacketInputFacts[] };
  }
  await attempt.save(undefined, { memoryBytes: rendered.needs });
  throw new JobError('memory_raised', 'The documents need more memory than their size suggested. It will be reserved.');
}

/** Lends `use` each input with its candidate passwords. */
export function unlocking<T>(
  [first, ...rest]: Reachable[],
  signal: AbortSignal,
  use: (inputs: RenderRequest['inputs']) => Promise<T>,
  unlocked: RenderRequest['inputs'] = [],
): Promise<T> {
  if (!first) return use(unlocked);
  const { input, id, secrets } = first;
  return withPasswords(secrets, { file: input.path, id, signal }, (passwords) =>
    unlocking(rest, signal, use, [...unlocked, { ...input, passwords }]),
  );
}
