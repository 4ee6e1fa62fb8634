import { posix } from 'node:path';
import * as z from 'zod';
import { isOutage, messageOf, UsageError } from '../../core/errors.ts';
import type { HashicorpClient } from '../hashicorp/client.ts';
import { isTransitBox, type Master } from './master.ts';

/** A key that never leaves Vault. What `file` wrapped still opens, so that one rotation moves an installation here. */
export function transitMaster(vault: HashicorpClient, name: string, file: Master): Master {
  const { dir: mount, base: key } = posix.parse(name);
  const bound = (purpose: string) => ({ associated_data: Buffer.from(purpose).toString('base64') });
  return {
    async wrap(plain, purpose) {
      const body = { plaintext: plain.toString('base64'), ...bound(purpose) };
      return (await vault.ask({ path: `${mount}/encrypt/${key}`, body, expect: z.object({ ciphertext: z.string() }) }))
        .ciphertext;
    },
    async unwrap(ciphertext, purpose) {
      if (!isTransitBox(ciphertext)) return file.unwrap(ciphertext, purpose);
      const request = { path: `${mount}/decrypt/${key}`, body: { ciphertext, ...bound(purpose) } };
      const { plaintext } = await vault
        .ask({ ...request, expect: z.object({ plaintext: z.string() }) })
        .catch((error) => {
          if (isOutage(error)) throw error;
          throw new UsageError(
            `${messageOf(error)} Every process needs the master key that the installation was made with.`,
            { cause: error },
          );
        });
      return Buffer.from(plaintext, 'base64');
    },
    async renew() {
      await vault.ask({ path: `${mount}/keys/${key}/rotate`, body: {}, expect: z.unknown() });
    },
    // Vault keeps the earlier versions until its operator retires them.
    earlier: () => [],
    drop() {},
  };
}
