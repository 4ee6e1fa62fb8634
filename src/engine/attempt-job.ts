import type { Job } from '../adapters/database/schema.ts';
import { unlessAborted } from '../core/abort.ts';
import { type AttemptEnd, runAttempt } from './attempt.ts';
import type { AttemptIO } from './attempt-io.ts';
import type { Context } from './context.ts';
import { unwrapKey } from './details.ts';
import { decryptUpload, secretSourcesOf } from './request.ts';
import { findLastStatement, signOnce } from './sign-once.ts';

/** One attempt at a job that is `accepted`: its kind makes the result, and the statement of it is signed once. */
export async function attemptJob(context: Context, job: Job, io: AttemptIO, plan = context.kinds[job.kind].plan) {
  const earlier = await findLastStatement(context, job);
  const planned = await plan(context, job, withUploadedSecrets(context, job, io), earlier);
  const leaveLine = await planned.line?.acquire(1, planned.signal);
  return runAttempt(context, job, { ...planned, onPurge: io.onPurge }, async (attempt, workspace) => {
    const product = await planned.produce(attempt, workspace);
    const signed = await signOnce(context, attempt, product, earlier);
    if (!io.onCommit) return;
    await unlessAborted(attempt.signal, () => context.store.flushJournal());
    await io.onCommit({ attempt, workspace, signed, outputs: product.outputs });
  }).finally(leaveLine);
}

/** The same for a job whose inputs are in the vault. */
export function attemptUploaded(
  context: Context,
  job: Job,
  signal: AbortSignal,
  onPurge?: () => void,
): Promise<AttemptEnd> {
  const { keyring, vault } = context;
  const key = unwrapKey(keyring, job, 'workingKey').bytes;
  const uploads = decryptUpload(context, job)?.inputs ?? [];
  const ids = uploads.map(({ objectId }) => objectId);
  const inputs = () =>
    uploads.map(({ objectId, sha256, size }) => ({
      input: { ...vault.fileOf(key, objectId), sha256, size },
      id: undefined,
      secrets: [],
    }));
  return attemptJob(context, job, {
    signal,
    onPurge,
    tempFile: null,
    withInputs: (attemptSignal, use) => vault.blobs.files.using(ids, attemptSignal, () => use(inputs())),
  });
}

/** Whoever makes the attempt also tries the passwords that were uploaded for the job. */
function withUploadedSecrets(context: Context, job: Job, io: AttemptIO): AttemptIO {
  const upload = decryptUpload(context, job);
  if (!upload) return io;
  const references = context.kinds[job.kind].references(upload.request);
  const { documents, protection } = secretSourcesOf(context, job.tenant, references, upload.given);
  return {
    ...io,
    protection: io.protection ?? protection,
    withInputs: (signal, use) =>
      io.withInputs(signal, (inputs) =>
        use(inputs.map((input, index) => ({ ...input, secrets: [...input.secrets, ...(documents[index] ?? [])] }))),
      ),
  };
}
