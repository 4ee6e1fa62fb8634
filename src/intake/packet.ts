import { resolve } from 'node:path';
import type { Failure } from '../core/errors.ts';
import { letterFormatOf } from '../core/letters/letter.ts';
import { attemptJob } from '../engine/attempt-job.ts';
import type { Context } from '../engine/context.ts';
import { packetKind } from '../kinds/packet/kind.ts';
import type { PacketSource } from './files/packets.ts';
import { planPackets, type RosterOptions } from './files/plan.ts';
import { type Examined, jobInputsOf, type Planned } from './planned.ts';
import { RosterResults } from './roster/results.ts';
import { runBatch } from './run/batch.ts';
import { exportArtifacts, localIO, reexport } from './run/export.ts';
import type { JobResult, RunOptions } from './run/options.ts';
import type { Run, Task } from './run/run.ts';

export interface PacketOptions extends RunOptions, RosterOptions {
  dryRun?: false | undefined;
}

/** Enough to keep the threads busy while others wait for the disk. */
const PACKETS_AT_ONCE = 128;

const UNMADE = { jobId: null, state: 'rejected', inputSha256: null, resultSha256: null, replayed: false } as const;

/** Makes every packet, and gives their results in order. It settles only after every purge. */
export async function makePackets(
  context: Context,
  sources: readonly PacketSource[],
  options: PacketOptions,
): Promise<JobResult[]> {
  const rows = new RosterResults<JobResult>(options, (failure: Failure, file) => ({ file, ...UNMADE, ...failure }));
  function onStart(jobs: number, batchId: string): void {
    const { bad } = rows;
    options.onStart?.(jobs + bad.length, batchId);
    for (const result of bad) options.onResult?.(result);
  }
  const results = await runBatch(context, { ...options, onStart }, async (run) => {
    warmUp(context, options.rows === undefined ? sources.length : Number.POSITIVE_INFINITY);
    const { packets, roster } = await planPackets(run, sources, options);
    rows.begin(roster);
    // The threads have nothing else to do while a roster's jobs are accepted.
    const letters = packets[0]?.entry?.packet.documents.map(({ letter = '' }) => letterFormatOf(letter));
    if (letters?.includes('markdown')) warmUp(context, packets.length, true);
    await context.signers.openAll();
    const parts = [packets.map((packet) => () => taskFor(run, packet, rows))];
    return { parts, concurrency: PACKETS_AT_ONCE, hasProgram: false, usesVault: true };
  });
  return rows.finish(results);
}

export function warmUp({ pool, settings }: Context, packets: number, hasMarkdown = false): void {
  for (let thread = 0; thread < Math.min(packets, settings.threads); thread++)
    pool.run('warmUp', { hasMarkdown }).catch(() => {});
}

function taskFor(run: Run, planned: Planned, rows: RosterResults<JobResult>): Task {
  const { file, path, name, protection, entry } = planned;
  const place = { folder: resolve(run.out ?? '', planned.folder), isOwn: entry !== undefined };
  let examined: Examined;
  return {
    file,
    name,
    ...(entry && { label: name, describe: (result: JobResult) => rows.describe(entry, result) }),
    async examine() {
      examined = await planned.examine();
      return { kind: packetKind, path, ...examined };
    },
    attempt: (item) =>
      attemptJob(run.context, item.job, {
        ...localIO(
          run,
          item,
          (_, use) => use(jobInputsOf(planned, examined)),
          ({ attempt, workspace }) => exportArtifacts(run, item, attempt.job, workspace, place),
        ),
        protection,
      }),
    reproduce: (item) => reexport(run, item, place),
  };
}
