import { openSources, withCandidates } from '../adapters/secrets/keys.ts';
import type { PasswordOptions } from '../adapters/secrets/sources.ts';
import type { Input } from '../adapters/threads/input.ts';
import type { Abortable } from '../core/abort.ts';
import { UsageError } from '../core/errors.ts';
import type { Candidates } from '../core/pdf/decrypt/candidates.ts';
import type { Context } from '../engine/context.ts';
import { documentsIn, findSources, type SealInput } from '../intake/files/documents.ts';
import { searchOf } from '../intake/seal-documents.ts';

export interface SampleOptions extends PasswordOptions, Abortable {}

/** Lends `use` one document of a sample, with its passwords. */
export type Sampled = <T>(use: (input: Input, passwords: Candidates) => Promise<T>) => Promise<T>;

/** Finds documents and passwords as `seal` does, but makes no job. */
export async function sampleOf(
  context: Context,
  inputs: readonly SealInput[],
  options: SampleOptions & { signal: AbortSignal },
): Promise<Sampled[]> {
  const { pool, settings } = context;
  const { signal } = options;
  const shared = await openSources(options);
  const { documents } = await documentsIn(await findSources(inputs, searchOf(context, {})));
  if (documents.length === 0) throw new UsageError('No PDF was found in what you named.');
  return documents.map(({ path, id, secrets }) => async (use) => {
    const found = await pool.run('fingerprint', { path, maxSize: settings.maxFileSize }, { signal });
    return withCandidates(pool, [...secrets, ...shared], { input: { ...found, path }, id, signal }, (passwords) =>
      use({ ...found, path }, passwords),
    );
  });
}
