import { JobError, UsageError } from '../../core/errors.ts';
import type { Pool } from '../threads/pool.ts';
import { builtinDriver } from './builtin.ts';
import { customDriver, type Decryptor } from './custom.ts';
import type { DecryptorDriver, DecryptorVersion } from './driver.ts';

export type DecryptorChoice = 'builtin' | 'qpdf' | Decryptor;

export interface Decryptors {
  chosen: DecryptorDriver;
  /** The decryptor that made a recorded result, whichever was chosen now. */
  reproducing(recipe: DecryptorVersion): Promise<DecryptorDriver>;
}

const SEALED = { wasSealed: true };

export async function chooseDecryptors(pool: Pool, choice: DecryptorChoice, outputFormat: string): Promise<Decryptors> {
  const builtin = builtinDriver(pool, outputFormat);
  const repeating = builtinDriver(pool, outputFormat, SEALED);
  let loading: Promise<DecryptorDriver> | undefined;
  const qpdf = () => {
    loading ??= import('./qpdf.ts').then(({ qpdfDriver }) => qpdfDriver(pool, builtin));
    return loading;
  };
  if (typeof choice === 'object' && ['builtin', 'qpdf'].includes(choice.name)) {
    throw new UsageError(`Your own decryptor cannot be named "${choice.name}".`);
  }
  const chosen = typeof choice === 'object' ? customDriver(pool, choice) : choice === 'qpdf' ? await qpdf() : builtin;

  async function reproducing(recipe: DecryptorVersion): Promise<DecryptorDriver> {
    const missing = (error?: unknown) => {
      throw new JobError(
        'validation_failed',
        `The result was made by the decryptor "${recipe.name}" (${recipe.outputFormat}), which is not here. Supply it.`,
        { cause: error },
      );
    };
    if (recipe.name === 'qpdf') return qpdf().catch(missing);
    if (recipe.name !== 'builtin')
      return typeof choice === 'object' && choice.name === recipe.name ? chosen : missing();
    return recipe.outputFormat === outputFormat ? repeating : builtinDriver(pool, recipe.outputFormat, SEALED);
  }
  return { chosen, reproducing };
}
