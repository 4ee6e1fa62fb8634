import type { Pool } from '../threads/pool.ts';
import type { DecryptorDriver } from './driver.ts';

/** A thread's buffers, which do not grow with the file. */
export const streamingMemory = (size: number): number => Math.min(size, 4 * 2 ** 20) + 2 ** 19;

export function builtinDriver(pool: Pool, outputFormat: string, { wasSealed = false } = {}): DecryptorDriver {
  // A supplier's files come together, so the password that opened the last one is tried first.
  let lastMatch = 0;
  return {
    memoryFor: streamingMemory,
    async decrypt({ input, passwords, destination, signal }) {
      const first = lastMatch < passwords.length ? lastMatch : 0;
      const rotated = [...passwords.slice(first), ...passwords.slice(0, first)];
      const task = { input, passwords: rotated, format: outputFormat, destination, wasSealed };
      const { candidate, ...result } = await pool.run('decrypt', task, { bytes: input.size, signal });
      if (candidate !== undefined && candidate < passwords.length) lastMatch = (first + candidate) % passwords.length;
      return { ...result, decryptor: { name: 'builtin', outputFormat } };
    },
  };
}
