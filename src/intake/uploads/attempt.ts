import type { Job } from '../../adapters/database/schema.ts';
import type { Engines } from '../../adapters/decryptors/choose.ts';
import { heldSecrets, type SecretSource } from '../../adapters/secrets/sources.ts';
import type { SecretRef } from '../../core/api/submission.ts';
import { invalid } from '../../core/errors.ts';
import type { AttemptEnd } from '../../engine/attempt.ts';
import type { Context } from '../../engine/context.ts';
import { classKeyOf } from '../../engine/details.ts';
import type { Means } from '../../engine/means.ts';
import { attemptPacket } from '../../kinds/packet/attempt.ts';
import { attemptSeal } from '../../kinds/seal/attempt.ts';
import { refsOf, requestOf, type Secrets, type StoredRequest } from './request.ts';

/** One attempt at an uploaded job, whose inputs are in the vault and whose passwords came with it or have names. */
export function attemptUploaded(
  context: Context,
  job: Job,
  engines: Engines,
  signal: AbortSignal,
): Promise<AttemptEnd> {
  const { keyring, vault } = context;
  const request = requestOf(context, job) as StoredRequest;
  const key = classKeyOf(keyring, job, 'workingKey');
  const secrets: Partial<Secrets> = job.secrets === null ? {} : JSON.parse(key.unlock(job.secrets));
  const refs = refsOf(request);
  const means: Means = {
    signal,
    draft: null,
    protection: refs.protect === undefined ? undefined : sourceOf(context, refs.protect, secrets.protect),
    withInputs: (attemptSignal, use) =>
      vault.blobs.files.using(
        request.inputs.map(({ objectId }) => objectId),
        attemptSignal,
        () =>
          use(
            request.inputs.map(({ objectId, sha256, size }, index) => ({
              input: { ...vault.fileOf(key.bytes, objectId), sha256, size },
              id: undefined,
              secrets: [sourceOf(context, refs.own[index], secrets.own?.[index], secrets.shared)],
            })),
          ),
      ),
  };
  return job.kind === 'packet'
    ? attemptPacket(context, job, means)
    : attemptSeal(context, job, means, { engines, onDisk: context.settings.workerWorkspace === 'disk' });
}

export function sourceOf(
  { secrets }: Context,
  ref: SecretRef | undefined,
  given?: string | null,
  shared: string[] = [],
): SecretSource {
  if (typeof ref !== 'string') return heldSecrets(given ? [given, ...shared] : shared);
  return {
    async fetch(request) {
      const named = secrets(ref);
      if (!named)
        throw invalid(`The secret "${ref}" is not in the secrets setting. Configure it, then resubmit the job.`);
      return { passwords: [...(await named.fetch(request)).passwords, ...shared] };
    },
  };
}
