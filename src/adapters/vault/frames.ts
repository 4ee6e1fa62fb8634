import { createCipheriv, createDecipheriv, createHmac } from 'node:crypto';
import { discard } from '../../core/bytes.ts';
import { random } from '../../core/encryption.ts';
import { JobError } from '../../core/errors.ts';

// An object is a row of AES-256-GCM frames under a key of its own. Each is authenticated with its place, and only
// the last is short, so none can be moved, dropped or added, and any range can be read alone.
export const FRAME_BYTES = 64 * 1024;
const NONCE = 12;
const TAG = 16;
const OVERHEAD = NONCE + TAG;
export const STORED_FRAME_BYTES = FRAME_BYTES + OVERHEAD;

/** The last frame may be empty. */
export const storedSize = (size: number): number => size + (Math.floor(size / FRAME_BYTES) + 1) * OVERHEAD;

export function objectKey(classKey: Buffer, objectId: string): Buffer {
  return createHmac('sha256', classKey).update(`vault object 1 ${objectId}`).digest();
}

/** The nonce is random, since a thread that is restarted writes the same object again. */
export function sealFrame(key: Uint8Array, index: number, plain: Uint8Array, frame: Buffer): Buffer {
  const nonce = random(NONCE);
  const cipher = createCipheriv('aes-256-gcm', key, nonce).setAAD(Buffer.from(String(index)));
  const sealed = cipher.update(plain);
  let length = 0;
  for (const part of [nonce, sealed, cipher.final(), cipher.getAuthTag()]) length += part.copy(frame, length);
  discard(sealed);
  return frame.subarray(0, length);
}

export function openFrame(key: Uint8Array, index: number, frame: Buffer): Buffer {
  try {
    const decipher = createDecipheriv('aes-256-gcm', key, frame.subarray(0, NONCE), { authTagLength: TAG });
    decipher.setAAD(Buffer.from(String(index))).setAuthTag(frame.subarray(-TAG));
    const plain = decipher.update(frame.subarray(NONCE, -TAG));
    decipher.final();
    return plain;
  } catch (error) {
    throw damaged({ cause: error });
  }
}

/** Cuts what it is given into pieces of one length. A piece is valid until the next is taken. */
export class Cutter {
  readonly #piece: Buffer;
  #filled = 0;

  constructor(length: number) {
    this.#piece = Buffer.allocUnsafeSlow(length);
  }

  *cut(chunk: Uint8Array): Generator<Buffer> {
    const piece = this.#piece;
    for (let taken = 0; taken < chunk.length; ) {
      const part = chunk.subarray(taken, taken + piece.length - this.#filled);
      piece.set(part, this.#filled);
      taken += part.length;
      this.#filled = (this.#filled + part.length) % piece.length;
      if (this.#filled === 0) yield piece;
    }
  }

  /** The last piece, which is shorter. */
  get rest(): Buffer {
    return this.#piece.subarray(0, this.#filled);
  }

  wipe(): void {
    this.#piece.fill(0);
  }
}

export function damaged(options?: ErrorOptions): JobError {
  return new JobError(
    'internal',
    'An object in the vault is missing or was changed. Restore it from a backup.',
    options,
  );
}
