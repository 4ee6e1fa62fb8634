import { dirname, resolve } from 'node:path';
import type { Input } from '../adapters/threads/input.ts';
import type { SecretRef } from '../core/api/submission.ts';
import type { Failure } from '../core/errors.ts';
import { attemptJob } from '../engine/attempt-job.ts';
import type { Context } from '../engine/context.ts';
import { resolveSecret } from '../engine/request.ts';
import { packetKind } from '../kinds/packet/kind.ts';
import { type Examiner, examiner } from './files/examine.ts';
import { findPackets, type LocalPacket, type PacketSource } from './files/packets.ts';
import { runBatch } from './run/batch.ts';
import { exportArtifacts, localIO, reexport } from './run/export.ts';
import type { JobResult, RunOptions } from './run/options.ts';
import type { Run, Task } from './run/run.ts';

/** Enough to keep the threads busy while others wait for the disk. */
const PACKETS_AT_ONCE = 128;

/** Makes every packet, and gives their results in order. It settles only after every purge. */
export function makePackets(
  context: Context,
  sources: readonly PacketSource[],
  options: RunOptions,
): Promise<JobResult[]> {
  return runBatch(context, options, async (run) => {
    const threads = Math.min(sources.length, context.settings.threads);
    for (let thread = 0; thread < threads; thread++) context.pool.run('warmUp', null).catch(() => {});
    const packets = findPackets(sources, { out: run.out, named: (run.out ?? run.evidence) !== undefined });
    await context.signers.openAll();
    const examine = examiner(context, run.signal);
    const tasks = packets.map((packet) => taskFor(run, examine, packet, packets.length > 1 ? packet.name : ''));
    return { tasks, concurrency: PACKETS_AT_ONCE, hasProgram: false, usesVault: true };
  });
}

function taskFor(run: Run, examine: Examiner, local: LocalPacket, folder: string): Task {
  const { context } = run;
  const { file, path, name, packet } = local;
  const secretAt = (place: string, ref: SecretRef | undefined) =>
    ref === undefined ? ref : resolveSecret(context, ref, `${file}: ${place}`, path ? dirname(path) : '.');
  const secrets = packet.documents.map(({ password }, index) => secretAt(`documents[${index}].password`, password));
  const protection = secretAt('protect', packet.protect);
  const place = { folder: resolve(run.out ?? '', folder) };
  let found: (Input | Failure)[] = [];

  const inputs = () =>
    found.map((input, index) => ({
      input: input as Input,
      id: packet.documents[index]?.id,
      secrets: packet.documents[index]?.file ? [secrets[index] ?? [], run.secrets].flat() : [],
    }));

  return {
    file,
    name,
    async examine() {
      const { request, inputs } = await examine(local);
      found = inputs;
      return { kind: packetKind, request, path, inputs };
    },
    attempt: (item) =>
      attemptJob(context, item.job, {
        ...localIO(run, item, inputs(), ({ attempt, workspace }) =>
          exportArtifacts(run, item, attempt.job, workspace, place),
        ),
        protection,
      }),
    reproduce: (item) => reexport(run, item, place),
  };
}
