import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import pMap from 'p-map';
import { withController } from '../core/abort.ts';
import { codeOf, UsageError } from '../core/errors.ts';
import type { Callback } from '../core/options.ts';
import type { Context } from '../engine/context.ts';
import type { Previewed } from '../kinds/packet/preview.ts';
import { checkPacket, NO_VERDICT, type Verdict } from './check.ts';
import type { PacketSource } from './files/packets.ts';
import { planPackets } from './files/plan.ts';
import { type PacketOptions, warmUp } from './packet.ts';
import type { Planned } from './planned.ts';
import { RosterResults } from './roster/results.ts';
import { prepareFolder, startRun } from './run/run.ts';

export interface DryRunResult extends Verdict {
  file: string;
  /** The numbers of its rows, if it comes from a roster. */
  rows?: number[];
  /** The paths of its watermarked PDFs in `out`. */
  previews: string[];
}

export interface DryRunOptions extends Omit<PacketOptions, 'dryRun' | 'onStart' | 'onResult'> {
  /** Renders and checks every packet, and writes previews to `out`. Nothing is signed, stored or sent. */
  dryRun: true;
  onStart?: Callback<[packets: number]>;
  onResult?: Callback<[result: DryRunResult]>;
}

export function checkPackets(context: Context, sources: readonly PacketSource[], options: DryRunOptions) {
  const { settings } = context;
  const { onStart, onResult, ...shared } = options;
  const rows = new RosterResults<DryRunResult>(options, (failure, file) => ({
    file,
    ...NO_VERDICT,
    ...failure,
    previews: [],
  }));

  return withController(options.signal, async (stopper) => {
    const { signal } = stopper;
    const run = await startRun(context, shared, signal);
    warmUp(context, options.rows === undefined ? sources.length : Number.POSITIVE_INFINITY);
    const { packets, roster } = await planPackets(run, sources, options);
    rows.begin(roster);
    await context.signers.openAll();
    prepareFolder(run.out, '--out', 0o700);
    onStart?.(packets.length + rows.bad.length);
    for (const result of rows.bad) onResult?.(result);

    async function check(planned: Planned): Promise<DryRunResult> {
      signal.throwIfAborted();
      const { file, name, entry } = planned;
      let previews: string[] = [];
      const verdict = await checkPacket(context, planned, {
        tenant: settings.tenant,
        signal,
        async onPreview(files) {
          if (run.out !== undefined) previews = await writePreviews(join(run.out, name), files);
        },
      });
      for (const warning of verdict.warnings) run.notice(`${file}: ${warning}`);
      const result = entry ? rows.describe(entry, { file, ...verdict, previews }) : { file, ...verdict, previews };
      onResult?.(result);
      return result;
    }
    // A fault stops the others, and is thrown once all have ended.
    const results = await pMap(packets, (planned) => check(planned).catch((error) => stopper.abort(error)), {
      concurrency: 2 * settings.threads,
    });
    signal.throwIfAborted();
    return rows.finish(results as DryRunResult[]);
  });
}

/** No preview has the name of a signed PDF, so none replaces one. */
async function writePreviews(stem: string, files: Previewed['files']): Promise<string[]> {
  const paths: string[] = [];
  for (const { name, bytes } of files) {
    const path = `${stem}.${files.length > 1 ? name.replace(/pdf$/, '') : ''}preview.pdf`;
    await writeFile(path, bytes, { mode: 0o600 }).catch((error) => {
      throw new UsageError(`--out: cannot write ${path} (${codeOf(error)}).`, { cause: error });
    });
    paths.push(path);
  }
  return paths;
}
