import { withPasswords } from '../../adapters/secrets/borrow.ts';
import { withCandidates } from '../../adapters/secrets/keys.ts';
import type { Pool } from '../../adapters/threads/pool.ts';
import type { Workspace } from '../../adapters/workspace/workspace.ts';
import { JobError } from '../../core/errors.ts';
import { type PacketInputFacts, packetStatement } from '../../core/evidence/statement.ts';
import type { Attempt } from '../../engine/attempt.ts';
import type { JobInput } from '../../engine/attempt-io.ts';
import { decryptDetails, decryptSpec } from '../../engine/details.ts';
import type { Planner, UnsignedResult } from '../../engine/kind.ts';
import { artifactsIn } from '../../engine/signing/outputs.ts';
import { signOutputs, vaultFileOf } from '../../engine/signing/sign.ts';
import type { Signing } from '../../engine/signing/unsigned.ts';
import { filesFor } from '../../features/delivery/recipients.ts';
import { firstReservation } from './memory.ts';
import type { RenderRequest } from './render.ts';
import type { PacketSpec } from './resolve.ts';
import { diskForWordLetters, memoryForWordLetters, withWordLetters } from './word-letters.ts';

export const planPacket: Planner = async (context, job, io) => {
  const { keyring, settings, pool, templates } = context;
  const spec = decryptSpec<PacketSpec>(keyring, job) as PacketSpec;
  const sizes = decryptDetails(keyring, job).manifest?.map(({ size }) => size ?? 0) ?? [];
  const memoryBytes = Math.max(firstReservation(sizes), job.memoryBytes);
  const diskBytes = diskForWordLetters(context, spec.packet, sizes);
  const directory = diskBytes > 0 ? context.root.newDirectory() : null;
  const plan = {
    tempPaths: { directory, isBare: true, tempFile: io.tempFile },
    memoryBytes: memoryBytes + memoryForWordLetters(spec.packet, sizes),
    diskBytes,
    line: directory === null ? undefined : context.word.line,
    copyBytes: 0,
    makesObject: true,
    signal: io.signal,
  };

  async function render(attempt: Attempt, workspace: Workspace, inputs: JobInput[], signing: Signing) {
    const { signal } = attempt;
    const look = spec.template && (await templates.look(spec.template.digest));
    const object = vaultFileOf(context, attempt);
    await workspace.openObject(object);
    const limits = { maxPacketPages: settings.maxPacketPages, maxPacketSize: settings.maxPacketSize };
    const { destination } = workspace;
    const request = { packet: spec.packet, look, signing, limits, memoryBytes, object, destination };
    const setting = { packet: spec.packet, look, time: signing.time, directory, signal };
    const rendered = await withAllPasswords(context.pool, inputs, signal, (unlocked) =>
      withWordLetters(context, setting, unlocked, (ready) =>
        pool.run('render', { ...request, inputs: ready }, { bytes: job.inputSize, signal }),
      ),
    );
    if ('files' in rendered) {
      for (const recipient of spec.recipients) filesFor(recipient, rendered.files);
      return { ...rendered, facts: rendered.inputs satisfies PacketInputFacts[] };
    }
    await attempt.save(undefined, { patch: { memoryBytes: rendered.needs } });
    throw new JobError(
      'memory_raised',
      'The documents need more memory than their size suggested. It will be reserved.',
    );
  }

  async function produce(attempt: Attempt, workspace: Workspace): Promise<UnsignedResult> {
    const request = { file: '', signal: attempt.signal };
    const password = io.protection && (await withPasswords([io.protection], request, async ([first]) => first ?? ''));
    const { outputs, certificateSha256, store } = await signOutputs(context, attempt, {
      spec: spec.signature,
      password,
      steps: ['decrypted', 'rendered', 'validated'],
      make: (signing) => io.withInputs(attempt.signal, (inputs) => render(attempt, workspace, inputs, signing)),
    });
    const { template, signature } = spec;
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

/** Lends `use` each input with its candidate passwords. */
export function withAllPasswords<T>(
  pool: Pool,
  [first, ...rest]: JobInput[],
  signal: AbortSignal,
  use: (inputs: RenderRequest['inputs']) => Promise<T>,
  unlocked: RenderRequest['inputs'] = [],
): Promise<T> {
  if (!first) return use(unlocked);
  const { input, id, secrets } = first;
  return withCandidates(pool, secrets, { input, id, signal }, (passwords) =>
    withAllPasswords(pool, rest, signal, use, [...unlocked, { ...input, passwords }]),
  );
}
