import { withPasswords } from '../adapters/secrets/borrow.ts';
import { type PasswordOptions, secretSources } from '../adapters/secrets/sources.ts';
import type { Input } from '../adapters/threads/input.ts';
import type { Abortable } from '../core/abort.ts';
import { UsageError } from '../core/errors.ts';
import type { Context } from '../engine/context.ts';
import { documentsIn, findSources, type SealInput } from '../intake/files/documents.ts';
import { searchOf } from '../intake/seal-documents.ts';

export interface SampleOptions extends PasswordOptions, Abortable {}

/** Lends `use` one document of a sample, with its passwords. */
export type Sampled = <T>(use: (input: Input, passwords: string[]) => Promise<T>) => Promise<T>;

/** Finds documents and passwords as `seal` does, but makes no job. */
export async function sampleOf(
  context: Context,
  inputs: readonly SealInput[],
  options: SampleOptions & { signal: AbortSignal },
): Promise<Sampled[]> {
  const { pool, settings } = context;
  const { signal } = options;
  const shared = secretSources(options);
  const { documents } = await documentsIn(await findSources(inputs, searchOf(context, {})));
  if (documents.length === 0) throw new UsageError('No PDF was found in what you named.');
  return documents.map(({ path, id, secrets }) => async (use) => {
    const found = await pool.run('fingerprint', { path, maxSize: settings.maxFileSize }, { signal });
    return withPasswords([...secrets, ...shared], { file: path, id, signal }, (passwords) =>
      use({ ...found, path }, passwords),
    );
  });
}
