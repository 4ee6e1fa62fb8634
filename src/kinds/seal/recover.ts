import { randomUUID } from 'node:crypto';
import { type FileHandle, open } from 'node:fs/promises';
import { Readable } from 'node:stream';
import type { Job } from '../../adapters/database/schema.ts';
import { chooseDecryptors, type DecryptorChoice } from '../../adapters/decryptors/choose.ts';
import type { SecretSource } from '../../adapters/secrets/sources.ts';
import type { Fingerprint } from '../../adapters/threads/input.ts';
import { readFrames } from '../../adapters/vault/vault.ts';
import { random } from '../../core/encryption.ts';
import { assertRan } from '../../engine/attempt.ts';
import type { AttemptIO } from '../../engine/attempt-io.ts';
import type { Context } from '../../engine/context.ts';
import { decryptDetails, unwrapKey } from '../../engine/details.ts';
import type { Uploaded } from '../../engine/queries/objects.ts';
import { rederiveSeal } from './attempt.ts';

export interface Recovery {
  secrets: SecretSource[];
  decryptor?: DecryptorChoice | undefined;
  signal: AbortSignal;
}

/**
 * Derives a delivered seal's result from its kept original. No byte is given before the whole has the signed digest.
 * Until it is read, it waits in a file that has no name, under a key that only this process has. So it takes constant
 * memory, a slow reader holds no lease, and a crash leaves nothing readable.
 */
export async function recoverResult(
  context: Context,
  job: Job,
  { objectId, sha256, size }: Uploaded,
  { secrets, decryptor = 'builtin', signal }: Recovery,
): Promise<Fingerprint & { chunks: Readable }> {
  const { vault, keyring, pool, settings, worker } = context;
  const decryptors = await chooseDecryptors(pool, decryptor, settings.outputFormat);
  const input = { ...vault.fileOf(unwrapKey(keyring, job, 'workingKey').bytes, objectId), sha256, size };
  const inputs = [
    { input, id: decryptDetails(keyring, job).id, secrets: [...secrets, context.secrets.keysOf(job.tenant)] },
  ];
  const spool = { path: vault.blobs.files.pathOf(`recovery-${randomUUID()}`), key: random(32) };
  const io: AttemptIO = {
    signal,
    tempFile: spool.path,
    withInputs: (attemptSignal, use) => vault.blobs.files.using([objectId], attemptSignal, () => use(inputs)),
  };
  let made: (Fingerprint & { file: FileHandle }) | undefined;
  try {
    const end = await worker.withHeartbeat(() =>
      rederiveSeal(context, job, io, { decryptors, onDisk: false }, async (workspace, derive) => {
        await workspace.openObject(spool);
        const { sha256, size } = await derive();
        made = { sha256, size, file: await open(spool.path) };
      }),
    );
    assertRan(end);
    if (!made) throw new Error(`Job ${job.id} gave no result.`);
  } catch (error) {
    await made?.file.close();
    throw error;
  }
  const { file, ...result } = made;
  const stored = file.createReadStream();
  const chunks = Readable.from(readFrames(spool.key, stored, result.size), { objectMode: false });
  return { ...result, chunks: chunks.once('close', () => stored.destroy()) };
}
