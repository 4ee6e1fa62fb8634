import { createHash } from 'node:crypto';
import { writeSync } from 'node:fs';
import type { Fingerprint } from './input.ts';

/** Where plaintext goes besides its digest. The workspace owns all of it. */
export interface Destination {
  descriptors: number[];
  /** Shared with the thread, so that the workspace's copy is the only one. */
  memory?: SharedArrayBuffer;
}

export interface Output {
  write(chunk: Uint8Array): void;
  end(): Fingerprint;
}

/** Writes at explicit offsets from the start, so that a task can be run again on the same destination. */
export function outputTo({ descriptors, memory }: Destination): Output {
  const hash = createHash('sha256');
  const view = memory && new Uint8Array(memory);
  let size = 0;
  return {
    write(chunk) {
      hash.update(chunk);
      for (const fd of descriptors) {
        for (let done = 0; done < chunk.length; ) done += writeSync(fd, chunk, done, chunk.length - done, size + done);
      }
      if (view && size + chunk.length <= view.length) view.set(chunk, size);
      size += chunk.length;
    },
    end: () => ({ sha256: hash.digest('hex'), size }),
  };
}
