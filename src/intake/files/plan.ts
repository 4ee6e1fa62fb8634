import { resolve } from 'node:path';
import type { SecretSource } from '../../adapters/secrets/sources.ts';
import { canonicalPath, isWithin, readNamedFile, statIfThere } from '../../adapters/system/files.ts';
import type { SecretRef } from '../../core/api/submission.ts';
import { UsageError } from '../../core/errors.ts';
import { SHEET_LIMITS } from '../../core/sheets/rows.ts';
import { resolveSecret } from '../../engine/request.ts';
import type { Packet } from '../../kinds/packet/schema.ts';
import type { Planned } from '../planned.ts';
import type { Roster } from '../roster/plan.ts';
import type { SheetOptions } from '../roster/sheet.ts';
import type { Run } from '../run/run.ts';
import { examiner } from './examine.ts';
import {
  checkOutside,
  findPackets,
  folderOf,
  type LocalPacket,
  localPacket,
  type PacketSource,
  readSource,
} from './packets.ts';

export interface RosterOptions extends SheetOptions {
  /** A roster, as a CSV or .xlsx file or its bytes. Each key among its rows makes a packet. */
  rows?: string | Uint8Array | undefined;
  /** A .csv or .xlsx file that gets the roster's rows, each with its result. */
  report?: string | undefined;
}

type Origin = Pick<LocalPacket, 'file' | 'path'>;

/** The packets that a call names: one for each JSON file, or those of a roster. */
export async function planPackets(
  run: Run,
  sources: readonly PacketSource[],
  options: RosterOptions,
): Promise<{ packets: Planned[]; roster?: Roster }> {
  if (options.rows !== undefined) return planRows(run, sources, options.rows, options);
  const stray = (['sheet', 'locale', 'report'] as const).find((name) => options[name] !== undefined);
  if (stray) throw new UsageError(`--${stray} is for a roster. Name one with --rows.`);
  const found = findPackets(sources, { out: run.out, named: (run.out ?? run.evidence) !== undefined });
  const examine = examiner(run.context, run.signal);
  const packets = found.map((local) => ({
    ...local,
    ...secretsOf(run, local, local.packet),
    folder: found.length > 1 ? local.name : '',
    examine: () => examine(local),
  }));
  return { packets };
}

async function planRows(run: Run, sources: readonly PacketSource[], rows: string | Uint8Array, options: SheetOptions) {
  const { context, signal } = run;
  const [source, ...others] = sources;
  if (source === undefined || others.length > 0) throw new UsageError('A roster goes with one JSON file. Name one.');
  const [{ Pattern }, { planRoster }] = await Promise.all([
    import('../roster/pattern.ts'),
    import('../roster/plan.ts'),
  ]);
  const { json, ...origin } = readSource(source);
  const pattern = new Pattern(json, origin.file);
  const examine = examiner(context, signal, { remembers: true });
  const real = (path: string) => canonicalPath(resolve(folderOf(origin), path));
  const roster = await planRoster(context, {
    tenant: context.settings.tenant,
    pattern,
    sheet: { ...readRows(rows), sheet: options.sheet, locale: options.locale },
    files: {
      staysWithin: (folder, path) => isWithin(real(folder), real(path)),
      examine: (packet) => examine(localPacket(origin, packet)),
      secretsFor: (packet, index) => secretsOf(run, origin, packet).secretsFor(index),
    },
    signal,
  });
  checkOutside(
    run.out,
    roster.entries.flatMap((entry) => ('inputs' in entry ? entry.inputs.map(({ path }) => path) : [])),
  );
  for (const notice of roster.notices) run.notice(notice);
  const packets = roster.entries.flatMap((entry): Planned[] => {
    if ('failure' in entry) return [];
    const { name, packet, inputs } = entry;
    const examined = async () => ({ request: packet, inputs });
    return [{ ...origin, ...secretsOf(run, origin, packet), name, folder: name, examine: examined, entry }];
  });
  return { packets, roster };
}

function readRows(rows: string | Uint8Array): { name: string; bytes: Uint8Array } {
  const name = typeof rows === 'string' ? rows : 'The roster';
  if ((typeof rows === 'string' ? (statIfThere(rows)?.size ?? 0) : rows.length) > SHEET_LIMITS.bytes) {
    throw new UsageError(`${name} is larger than ${SHEET_LIMITS.bytes / 2 ** 20} MiB. Divide it.`);
  }
  return { name, bytes: typeof rows === 'string' ? readNamedFile(rows, 'the roster') : rows };
}

/** The run's passwords are read each time, since one that is typed at a prompt joins them. */
function secretsOf(run: Run, origin: Origin, { documents, protect }: Packet) {
  const at = (place: string, ref: SecretRef | undefined): SecretSource[] =>
    ref === undefined ? [] : [resolveSecret(run.context, ref, `${origin.file}: ${place}`, folderOf(origin))];
  const own = documents.map(({ password }, index) => at(`documents[${index}].password`, password));
  return {
    secretsFor: (index: number) => (documents[index]?.file ? [...(own[index] ?? []), ...run.secrets] : []),
    protection: at('protect', protect)[0],
  };
}
