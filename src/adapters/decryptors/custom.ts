import { hash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { unlessAborted } from '../../core/abort.ts';
import { passwordsIn } from '../../core/pdf/decrypt/candidates.ts';
import { changed } from '../threads/input.ts';
import { chunksOfInput } from '../threads/input-chunks.ts';
import { outputTo } from '../threads/output.ts';
import type { Pool } from '../threads/pool.ts';
import type { DecryptorDriver, DecryptorVersion } from './driver.ts';

/** Your own decryptor. The same input must always give the same bytes under one `outputFormat`. */
export interface Decryptor extends DecryptorVersion {
  /** Gives the decrypted PDF. Chancery zeroes the returned bytes once it has used them. */
  decrypt(request: { bytes: Buffer; passwords: readonly string[]; signal: AbortSignal }): Promise<Uint8Array>;
}

export function customDriver(pool: Pool, decryptor: Decryptor): DecryptorDriver {
  return {
    memoryFor: (size) => 3 * size,
    async decrypt({ input, passwords, destination, signal }) {
      const bytes = await buffer(chunksOfInput(input)).catch(() => undefined);
      if (!bytes || hash('sha256', bytes) !== input.sha256) throw changed();
      const plain = await unlessAborted(signal, () =>
        decryptor.decrypt({ bytes, passwords: passwordsIn(passwords), signal }),
      );
      const shared = new Uint8Array(new SharedArrayBuffer(plain.length));
      try {
        shared.set(plain);
        const pages = await pool.run('validate', { memory: shared.buffer }, { bytes: plain.length, signal });
        const output = outputTo(destination);
        output.write(shared);
        const { name, outputFormat } = decryptor;
        return { ...output.end(), pages, encryption: null, repairs: [], decryptor: { name, outputFormat } };
      } finally {
        plain.fill(0);
        shared.fill(0);
      }
    },
  };
}
