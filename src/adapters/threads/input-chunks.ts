import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { classify, codeOf, JobError } from '../../core/errors.ts';
import { readFrames } from '../vault/vault.ts';
import { type Input, readInput } from './input.ts';

/** An input's bytes, wherever they lie, for work outside a thread. The caller compares their digest. */
export async function* chunksOfInput(input: Input): AsyncGenerator<Uint8Array> {
  const { path, key, bytes, size } = input;
  if (input.zipped) {
    const member = readInput(input, size, 'member');
    try {
      return yield member;
    } finally {
      member.fill(0);
    }
  }
  if (bytes) return yield bytes;
  try {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
    // One byte too many is enough to show that a file has grown.
    yield* key ? readFrames(key, file.createReadStream(), size) : file.createReadStream({ end: size });
  } catch (error) {
    if (error instanceof JobError || classify(error).errorClass === 'unavailable') throw error;
    const reason = `The file cannot be read (${codeOf(error)}). Check it, and submit it again.`;
    throw new JobError('unreadable', reason, { cause: error });
  }
}
