import { JobError, UsageError } from '../../core/errors.ts';
import type { Pool } from '../threads/pool.ts';
import { builtinEngine } from './builtin.ts';
import { customEngine, type Decryptor } from './custom.ts';
import type { Engine, Recipe } from './engine.ts';

export type DecryptorChoice = 'builtin' | 'qpdf' | Decryptor;

export interface Engines {
  chosen: Engine;
  /** The engine that made a recorded result, whichever was chosen now. */
  reproducing(recipe: Recipe): Promise<Engine>;
}

const SEALED = { wasSealed: true };

export async function chooseEngines(pool: Pool, choice: DecryptorChoice, outputFormat: string): Promise<Engines> {
  const builtin = builtinEngine(pool, outputFormat);
  const repeating = builtinEngine(pool, outputFormat, SEALED);
  let loading: Promise<Engine> | undefined;
  const qpdf = () => {
    loading ??= import('./qpdf.ts').then(({ qpdfEngine }) => qpdfEngine(pool, builtin));
    return loading;
  };
  if (typeof choice === 'object' && ['builtin', 'qpdf'].includes(choice.name)) {
    throw new UsageError(`Your own decryptor cannot be named "${choice.name}".`);
  }
  const chosen = typeof choice === 'object' ? customEngine(pool, choice) : choice === 'qpdf' ? await qpdf() : builtin;

  async function reproducing(recipe: Recipe): Promise<Engine> {
    const missing = () => {
      throw new JobError(
        'validation_failed',
        `The result was made by the decryptor "${recipe.name}" (${recipe.outputFormat}), which is not here. Supply it.`,
      );
    };
    if (recipe.name === 'qpdf') return qpdf().catch(missing);
    if (recipe.name !== 'builtin')
      return typeof choice === 'object' && choice.name === recipe.name ? chosen : missing();
    return recipe.outputFormat === outputFormat ? repeating : builtinEngine(pool, recipe.outputFormat, SEALED);
  }
  return { chosen, reproducing };
}
