import { withPasswords } from '../adapters/secrets/borrow.ts';
import { type PasswordOptions, secretSources } from '../adapters/secrets/sources.ts';
import type { Input } from '../adapters/threads/input.ts';
import type { Abortable } from '../core/abort.ts';
import type { Context } from '../engine/context.ts';
import { findDocuments, type SealInput } from '../intake/files/documents.ts';

export interface SampleOptions extends PasswordOptions, Abortable {}

/** Lends `use` one document of a sample, with its passwords. */
export type Sampled = <T>(use: (input: Input, passwords: string[]) => Promise<T>) => Promise<T>;

/** Finds documents and passwords as `seal` does, but makes no job. */
export function sampleOf(
  { pool, settings, root }: Context,
  inputs: readonly SealInput[],
  options: SampleOptions & { signal: AbortSignal },
): Sampled[] {
  const { signal } = options;
  const shared = secretSources(options);
  return findDocuments(inputs, { workRoot: root.path, named: false }).map(({ path, id, secrets }) => async (use) => {
    const found = await pool.run('fingerprint', { path, maxSize: settings.maxFileSize }, { signal });
    return withPasswords([...secrets, ...shared], { file: path, id, signal }, (passwords) =>
      use({ ...found, path }, passwords),
    );
  });
}
