import * as z from 'zod';
import { JobError } from '../../core/errors.ts';
import type { HashicorpClient, HashicorpRequest } from './client.ts';

const mountSchema = z.object({ path: z.string(), options: z.object({ version: z.string().optional() }).nullish() });
const version1 = z.record(z.string(), z.unknown());
const version2 = z.object({ data: version1 }).transform(({ data }) => data);

/** A reader of one field of the newest secret at `path`, which is written as for `vault kv get`. */
export function kvField(vault: HashicorpClient, path: string, field: string): (signal: AbortSignal) => Promise<string> {
  return async (signal) => {
    const value = (await readSecret(vault, path, signal))[field];
    if (typeof value === 'string' && value !== '') return value;
    throw new JobError(
      'internal',
      `${vault.setting}: ${path} in Vault has no text in "${field}". Put a password there.`,
    );
  };
}

/** Vault's own command learns the mount and its version like this. Any token with a right under the mount may ask. */
export function findMount(
  vault: HashicorpClient,
  path: string,
  limits: Pick<HashicorpRequest<unknown>, 'signal' | 'timeLimit'>,
) {
  return vault.ask({ path: `sys/internal/ui/mounts/${path}`, expect: mountSchema, ...limits });
}

async function readSecret(vault: HashicorpClient, path: string, signal: AbortSignal) {
  const mount = await findMount(vault, path, { signal });
  if (mount.options?.version !== '2') return vault.ask({ path, expect: version1, signal });
  return vault.ask({ path: `${mount.path}data/${path.slice(mount.path.length)}`, expect: version2, signal });
}
