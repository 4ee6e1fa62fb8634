import { unlessAborted } from '../../core/abort.ts';
import type { Secret, SecretRequest, SecretSource } from './sources.ts';

/** Fetches the candidates of all `sources`, lends them to `use`, and releases them. */
export async function withPasswords<T>(
  sources: readonly SecretSource[],
  request: SecretRequest,
  use: (passwords: string[]) => Promise<T>,
): Promise<T> {
  const secrets: Secret[] = [];
  try {
    for (const source of sources) {
      const fetched = source.fetch(request);
      // It may fail after the attempt has stopped waiting for it.
      if (!('passwords' in fetched)) fetched.catch(() => {});
      secrets.push('passwords' in fetched ? fetched : await unlessAborted(request.signal, () => fetched));
    }
    return await use([...new Set(secrets.flatMap(({ passwords }) => passwords))].filter(Boolean));
  } finally {
    for (const secret of secrets) await secret.release?.();
  }
}
