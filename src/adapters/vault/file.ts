import { closeSync, openSync, readSync } from 'node:fs';
import { wipe } from '../../core/bytes.ts';
import { codeOf } from '../../core/errors.ts';
import type { ReadInto } from '../../core/pdf/file/source.ts';
import { Cutter, damaged, FRAME_BYTES, openFrame, STORED_FRAME_BYTES, sealFrame } from './frames.ts';

/** A vault object as a thread sees it: a file, and the key of that object alone. */
export interface VaultFile {
  path: string;
  key: Uint8Array;
}

const frame = Buffer.allocUnsafeSlow(STORED_FRAME_BYTES);

/** Encrypts a stream of bytes, and passes the frames to `write`. */
export function frameWriter(key: Uint8Array, write: (frame: Buffer) => void) {
  const cutter = new Cutter(FRAME_BYTES);
  let index = 0;
  return {
    write(chunk: Uint8Array): void {
      for (const piece of cutter.cut(chunk)) write(sealFrame(key, index++, piece, frame));
    },
    end(): void {
      write(sealFrame(key, index, cutter.rest, frame));
      cutter.wipe();
    },
  };
}

/** Lends `use` random access to an object's plaintext. */
export function readingVaultFile<T>({ path, key }: VaultFile, use: (readInto: ReadInto) => T): T {
  const fd = openObject(path);
  let held: { index: number; plain: Buffer } | undefined;

  function plainOf(index: number): Buffer {
    if (held?.index === index) return held.plain;
    const length = readSync(fd, frame, 0, frame.length, index * frame.length);
    const plain = openFrame(key, index, frame.subarray(0, length));
    if (held) wipe(held.plain);
    held = { index, plain };
    return plain;
  }
  try {
    return use((target, offset) => {
      for (let done = 0; done < target.length; ) {
        const at = offset + done;
        const plain = plainOf(Math.floor(at / FRAME_BYTES));
        if (at % FRAME_BYTES >= plain.length) throw damaged();
        done += plain.copy(target, done, at % FRAME_BYTES);
      }
      return target.length;
    });
  } finally {
    if (held) wipe(held.plain);
    closeSync(fd);
  }
}

function openObject(path: string): number {
  try {
    return openSync(path, 'r');
  } catch (error) {
    throw codeOf(error) === 'ENOENT' ? damaged({ cause: error }) : error;
  }
}
