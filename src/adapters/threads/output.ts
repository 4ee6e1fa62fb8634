import { createHash } from 'node:crypto';
import { ftruncateSync, writeSync } from 'node:fs';
import { frameWriter } from '../vault/file.ts';
import type { Fingerprint } from './input.ts';

/** Where plaintext goes besides its digest. The workspace owns all of it. */
export interface Destination {
  descriptors: number[];
  /** Shared with the thread, so that the workspace's copy is the only one. */
  memory?: SharedArrayBuffer;
  /** A vault object, which gets it encrypted. */
  vault?: { descriptor: number; key: Uint8Array };
}

export interface Output<Summary = Fingerprint> {
  write(chunk: Uint8Array): void;
  end(): Summary;
}

/** Writes at explicit offsets from the start, so that a task can be run again on the same destination. */
export function writerFor({ descriptors, memory, vault }: Destination): Output<number> {
  const view = memory && new Uint8Array(memory);
  const frames = vault && frameWriter(vault.key, writerTo(vault.descriptor));
  const writers = descriptors.map(writerTo);
  let size = 0;
  return {
    write(chunk) {
      for (const write of writers) write(chunk);
      frames?.write(chunk);
      if (view && size + chunk.length <= view.length) view.set(chunk, size);
      size += chunk.length;
    },
    end() {
      frames?.end();
      return size;
    },
  };
}

/** The same, and it takes the digest. */
export function outputTo(destination: Destination): Output {
  const hash = createHash('sha256');
  const writer = writerFor(destination);
  return {
    write(chunk) {
      hash.update(chunk);
      writer.write(chunk);
    },
    end: () => ({ sha256: hash.digest('hex'), size: writer.end() }),
  };
}

function writerTo(fd: number): (chunk: Uint8Array) => void {
  let position = 0;
  ftruncateSync(fd);
  return (chunk) => {
    for (let done = 0; done < chunk.length; ) done += writeSync(fd, chunk, done, chunk.length - done, position + done);
    position += chunk.length;
  };
}
