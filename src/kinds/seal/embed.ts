import type { Input } from '../../adapters/threads/input.ts';
import type { AttemptIO } from '../../engine/attempt-io.ts';
import type { Context } from '../../engine/context.ts';
import type { SignatureSpec } from '../../engine/signing/choice.ts';
import { artifactsIn } from '../../engine/signing/outputs.ts';
import { signOutputs, vaultFileOf } from '../../engine/signing/sign.ts';
import type { Signing } from '../../engine/signing/unsigned.ts';
import type { PlaintextHandle } from './attempt.ts';

/** Signs the decrypted result, which is in the attempt's vault object. */
export async function embedSignature(
  context: Context,
  { result, attempt, workspace }: PlaintextHandle,
  io: AttemptIO,
  spec: SignatureSpec,
) {
  const load = { bytes: result.size, signal: attempt.signal };

  async function make(signing: Signing) {
    // A file that is not encrypted was copied as it is, but a signature needs a sound cross-reference to follow.
    const needsMending = result.encryption === null && result.repairs.includes('cross_reference_rebuilt');
    const destination = { descriptors: [], vault: workspace.destination.vault };
    const object = needsMending
      ? await io.withInputs(attempt.signal, ([only]) =>
          context.pool.run('mend', { input: only?.input as Input, destination }, load),
        )
      : result;
    const body = { object: vaultFileOf(context, attempt), offset: 0, length: object.size };
    const { file, warnings } = await context.pool.run('prepareEmbedding', { body, pages: result.pages, signing }, load);
    return { facts: null, warnings, size: object.size, files: [file] };
  }

  const { outputs, certificateSha256, store } = await signOutputs(context, attempt, {
    spec,
    origin: result.sha256,
    steps: ['validated'],
    make,
  });
  const facts = { level: spec.level, certificateSha256, unsigned: { sha256: result.sha256 } };
  return { outputs, store, facts, sha256: artifactsIn(outputs.files)[0]?.sha256 ?? '' };
}
