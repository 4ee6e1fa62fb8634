import { buffer } from 'node:stream/consumers';
import pMap from 'p-map';
import { classify, type Failure, isOutage, JobError } from '../../core/errors.ts';
import { Refusal } from '../../core/refusal.ts';
import type { Context } from '../../engine/context.ts';
import type { UploadedSubmission } from '../../engine/prepare.ts';
import type { Uploaded } from '../../engine/queries/objects.ts';
import { secretSourcesOf } from '../../engine/request.ts';
import { Upload } from '../../engine/upload.ts';
import type { Seal } from '../../kinds/seal/schema.ts';
import type { Bytes } from '../containers/bytes.ts';
import { listMembers } from '../containers/members.ts';
import { Unpacker } from '../containers/unpacker.ts';
import { passwordsOf } from '../files/documents.ts';
import { isContainer } from '../files/types.ts';

export type UploadedSeal = UploadedSubmission & { name: string; request: Seal };

interface Unpacking {
  tenant: string;
  /** The request of a member, by its name. */
  requestFor(name: string, container: Seal): Seal;
  /** Takes each upload that is made, so that the caller can discard it. */
  onUpload(upload: Upload): void;
  signal: AbortSignal;
}

const COPIES_AT_ONCE = 4;

/**
 * Puts the PDFs in each uploaded zip or mail in its place, each with an upload of its own. A container of which anything
 * cannot be read stays too, to be rejected with the cause.
 */
export async function unpackUploads(
  context: Context,
  given: UploadedSeal[],
  { tenant, requestFor, onUpload, signal }: Unpacking,
) {
  const { pool, root, vault, settings } = context;
  const { maxFileSize, maxBatchSize, maxUploadSize } = settings;
  const unpacker = new Unpacker(pool, root.path, signal);
  const submissions: UploadedSeal[] = [];
  const skipped: { name: string; reason: string }[] = [];
  let inflated = 0;

  async function unpack(container: UploadedSeal): Promise<void> {
    const { name, kind, request, upload, passwords: shared } = container;
    const stored = container.inputs[0] as Uploaded;
    const open = (): Bytes => ({
      size: stored.size,
      read: (start, length) => buffer(vault.read(upload.key, stored, start, Math.min(start + length, stored.size))),
      close() {},
    });
    const [secrets = []] = secretSourcesOf(context, tenant, kind.references(request), { shared }).documents;
    const passwords = passwordsOf(secrets, '', signal);
    const found = await listMembers({ name, open }, stored, { unpacker, passwordsFor: () => passwords, maxFileSize });
    if (submissions.length + found.filter((each) => 'member' in each).length > maxBatchSize)
      throw new Refusal(
        `A batch may have ${maxBatchSize} documents at most, with those in its containers.`,
        'too_large',
      );

    const failures: Failure[] = [];
    const fail = (path: string, { errorClass, reason }: Failure) =>
      failures.push({ errorClass, reason: path ? `${path}: ${reason}` : reason });
    const members = await pMap(
      found,
      async (each): Promise<UploadedSeal[]> => {
        const path = each.path ? `${name}/${each.path}` : name;
        if ('skipped' in each) skipped.push({ name: path, reason: each.skipped });
        if ('failure' in each) fail(each.path, each.failure);
        if (!('member' in each)) return [];
        try {
          // This finds its password, so that the vault gets only what the right one gives.
          inflated += (await unpacker.fingerprint(each.member, passwords)).size;
          if (inflated > maxUploadSize)
            throw new Refusal(`A batch may unpack to ${maxUploadSize} bytes at most.`, 'too_large');
          const own = new Upload(context, tenant);
          onUpload(own);
          const inputs = [await unpacker.read(each.member, passwords, (chunks) => own.take(chunks))];
          return [
            {
              ...container,
              name: path,
              upload: own,
              inputs,
              request: requestFor(path, request),
              containers: each.containers,
            },
          ];
        } catch (error) {
          if (!(error instanceof JobError) || isOutage(error)) throw error;
          fail(each.path, classify(error));
          return [];
        }
      },
      { concurrency: COPIES_AT_ONCE },
    );
    const [first, ...more] = failures;
    const others = more.length > 0 ? ` ${more.length} more of its files failed.` : '';
    submissions.push(...members.flat());
    if (first) submissions.push({ ...container, failure: { ...first, reason: first.reason + others } });
  }
  try {
    for (const each of given) {
      if (isContainer(each.name)) await unpack(each);
      else submissions.push(each);
    }
  } finally {
    unpacker.close();
  }
  return { submissions, skipped };
}
