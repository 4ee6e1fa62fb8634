import { posix } from 'node:path';
import pMap from 'p-map';
import type { Input } from '../../adapters/threads/input.ts';
import type { RosterEntry } from '../../core/api/resources.ts';
import { type Failure, JobError } from '../../core/errors.ts';
import { Refusal } from '../../core/refusal.ts';
import { checkBacklog } from '../../engine/admission.ts';
import { getBatch } from '../../engine/batches.ts';
import type { Caller } from '../../engine/caller.ts';
import type { Context } from '../../engine/context.ts';
import type { RequestOptions } from '../../engine/idempotency.ts';
import type { Uploaded } from '../../engine/queries/objects.ts';
import { checkEntitlements, secretSourcesOf } from '../../engine/request.ts';
import { Upload } from '../../engine/upload.ts';
import { listBatchDocuments } from '../../features/batches/progress.ts';
import { filesFor } from '../../features/delivery/recipients.ts';
import { filesOf } from '../../kinds/packet/inputs.ts';
import { packetKind } from '../../kinds/packet/kind.ts';
import type { Packet } from '../../kinds/packet/schema.ts';
import { checkPacket } from '../check.ts';
import { outlineReader, withImages } from '../letters.ts';
import type { Planned } from '../planned.ts';
import type { Pattern } from '../roster/pattern.ts';
import { type BadRows, type GoodRows, planRoster, type Roster } from '../roster/plan.ts';
import type { Sheet } from '../roster/sheet.ts';
import { partName } from './parts.ts';
import { submitUploads } from './submit.ts';

/** A roster as it came in a form. The sheet is only ever in memory. */
export interface UploadedRoster<File extends Input = Input> {
  pattern: Pattern;
  sheet: Sheet;
  parts: { field: string; filename: string; file: File }[];
  passwords: string[];
  ownUrl: string | undefined;
  signal: AbortSignal;
}

const COPIES_AT_ONCE = 32;

/** A name that different files have stands for none of them, since the wrong one may be another person's. */
function filesByName<File extends Input>(named: [name: string, file: File][]): Map<string, File | Failure> {
  const files = new Map<string, File | Failure>();
  for (const [name, file] of named) {
    const other = files.get(name) ?? file;
    const reason = `The form has several files named "${name}". Give each part a name of its own.`;
    files.set(name, 'sha256' in other && other.sha256 === file.sha256 ? file : { errorClass: 'unreadable', reason });
  }
  return files;
}

/** A shared document is the part named by its id. One that rows choose is the part whose name or file name is its path. */
function planUploaded<File extends Input>(context: Context, tenant: string, given: UploadedRoster<File>) {
  const { pattern, sheet, parts, passwords, ownUrl, signal } = given;
  const byField = filesByName(parts.map(({ field, file }) => [field, file]));
  const byPath = new Map([...filesByName(parts.map(({ filename, file }) => [filename, file])), ...byField]);
  const readOutline = outlineReader(context, signal);

  function find(path: PropertyKey[], id: string, written: string | undefined): File | Failure {
    const isShared = pattern.isShared(...path);
    const chosen = written === undefined ? undefined : byPath.get(partName(posix.normalize(written)));
    const reason = `The form has no file part named "${isShared ? id : written}".`;
    return (isShared ? (byField.get(partName(id)) ?? chosen) : chosen) ?? { errorClass: 'unreadable', reason };
  }
  async function examine(packet: Packet) {
    checkEntitlements(context, tenant, packetKind.references(packet));
    const documents = packet.documents.map(({ id, file, letter }, index) =>
      find(['documents', index, letter ? 'letter' : 'file'], id, letter ?? file),
    );
    const request = await withImages(packet, (index) => {
      const input = documents[index];
      return input && 'sha256' in input ? readOutline(input, 'markdown') : undefined;
    });
    const images = filesOf(request).flatMap(({ id, document, image }) =>
      image === undefined
        ? []
        : (byField.get(partName(id)) ??
          find(['documents', request.documents.indexOf(document), 'images', image], image, document.images?.[image])),
    );
    return { request, inputs: [...documents, ...images] };
  }
  return planRoster<File>(context, {
    tenant,
    pattern,
    sheet,
    // No path is opened, so none can lead anywhere.
    files: {
      staysWithin: () => true,
      examine,
      secretsFor: (packet, index) => secretsOf(context, tenant, packet, passwords).secretsFor(index),
    },
    most: context.settings.maxBatchSize,
    baseUrl: ownUrl,
    signal,
  });
}

function secretsOf(
  context: Context,
  tenant: string,
  packet: Packet,
  shared: string[],
): Pick<Planned, 'secretsFor' | 'protection'> {
  const { documents, protection } = secretSourcesOf(context, tenant, packetKind.references(packet), { shared });
  return { secretsFor: (index) => documents[index] ?? [], protection };
}

const unmade = ({ rows, failure }: BadRows): RosterEntry => ({
  rows,
  name: null,
  jobId: null,
  ...failure,
  replayed: false,
});
const isGood = <File extends Input>(entry: Roster<File>['entries'][number]) => 'packet' in entry;

/**
 * Makes one batch of a roster whose documents are in `staging`. Each job gets its own copy of them, under its own key,
 * so that no deletion has to wait for another job's.
 */
export async function submitRoster(
  context: Context,
  caller: Caller,
  given: UploadedRoster<Input & Uploaded> & { staging: Upload },
  terms: RequestOptions,
) {
  const { vault } = context;
  const { staging, parts, passwords, signal } = given;
  const ids = parts.map(({ file }) => file.objectId);
  const { entries, notices } = await vault.blobs.files.using(ids, signal, () =>
    planUploaded(context, caller.tenant, given),
  );
  const good = entries.filter(isGood);
  if (good.length === 0)
    return { made: undefined, packets: entries.flatMap((entry) => (isGood(entry) ? [] : unmade(entry))), notices };
  await checkBacklog(context, caller.tenant, good.length);
  const { maxUploadSize } = context.settings;
  if (good.flatMap(({ inputs }) => inputs).reduce((sum, { size }) => sum + size, 0) > maxUploadSize) {
    const most = `${maxUploadSize.toLocaleString('en')} bytes`;
    throw new Refusal(`Each packet gets a copy of its documents, and all may have ${most}. Divide it.`, 'too_large');
  }

  const uploads: Upload[] = [];
  async function copy({ name, packet, inputs: shared }: (typeof good)[number]) {
    signal.throwIfAborted();
    const upload = new Upload(context, caller.tenant);
    uploads.push(upload);
    const inputs = await Promise.all(shared.map((input) => upload.take(vault.read(staging.key, input))));
    return { name, kind: packetKind, request: packet, upload, inputs, passwords };
  }
  let unused = uploads;
  try {
    const submissions = await pMap(good, copy, { concurrency: COPIES_AT_ONCE });
    const contents = good.map(({ packet, inputs }) =>
      packetKind.identify(packet, { tenant: '', path: '', inputs, baseUrl: '' }),
    );
    const made = await submitUploads(context, caller, submissions, { resubmit: true, ...terms, contents });
    if (made.isNew) unused = [];
    const jobs = await listBatchDocuments(context, await getBatch(context, caller.tenant, made.id), 0, good.length);
    const byName = new Map(good.map(({ name }, position) => [name, jobs[position] as (typeof jobs)[number]]));
    const packets = entries.map((entry): RosterEntry => {
      if (!isGood(entry)) return unmade(entry);
      const { jobId, errorClass, reason, replayed, state } = byName.get(entry.name) as (typeof jobs)[number];
      const failure = state === 'rejected' ? { errorClass, reason } : { errorClass: null, reason: null };
      return { rows: entry.rows, name: entry.name, jobId, replayed, ...failure };
    });
    return { made, packets, notices };
  } finally {
    for (const upload of unused) void upload.discard();
  }
}

function plannedOf(context: Context, tenant: string, { name, packet, inputs }: GoodRows, passwords: string[]): Planned {
  const examine = async () => ({ request: packet, inputs });
  return { file: '', path: '', name, folder: '', ...secretsOf(context, tenant, packet, passwords), examine };
}

/** Renders and checks each packet of a roster whose documents are in memory. */
export async function checkRoster(context: Context, tenant: string, given: UploadedRoster) {
  const { passwords, ownUrl: baseUrl, signal } = given;
  const { entries, notices } = await planUploaded(context, tenant, given);
  async function check(entry: GoodRows | BadRows): Promise<RosterEntry> {
    if (!isGood(entry)) return unmade(entry);
    const verdict = await checkPacket(context, plannedOf(context, tenant, entry, passwords), {
      tenant,
      baseUrl,
      signal,
    });
    return { rows: entry.rows, name: entry.name, ...verdict, reason: entry.explain(verdict) };
  }
  return { packets: await pMap(entries, check, { concurrency: context.settings.threads, signal }), notices };
}

/** One file of the packet that `row` belongs to, unsigned and watermarked. */
export async function previewRow(
  context: Context,
  tenant: string,
  given: UploadedRoster,
  row: number,
  output?: string,
) {
  const { passwords, ownUrl: baseUrl, signal } = given;
  const entry = (await planUploaded(context, tenant, given)).entries.find(({ rows }) => rows.includes(row));
  if (!entry) throw new Refusal(`The roster has no row ${row} below its header.`, 'invalid');
  if (!isGood(entry)) throw new JobError(entry.failure.errorClass, entry.failure.reason);
  let preview: { name: string; bytes: Buffer } | undefined;
  const outputs = output === undefined ? output : [output.replace(/\.pdf$/i, '')];
  const verdict = await checkPacket(context, plannedOf(context, tenant, entry, passwords), {
    tenant,
    baseUrl,
    signal,
    onPreview(files) {
      for (const [, { name, bytes }] of filesFor({ outputs }, files)) preview ??= { name, bytes: Buffer.from(bytes) };
    },
  });
  if (!preview) throw new JobError(verdict.errorClass ?? 'internal', entry.explain(verdict) ?? '');
  return preview;
}
