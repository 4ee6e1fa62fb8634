import { createDecipheriv, type Decipher, hash } from 'node:crypto';
import { discard } from '../../bytes.ts';
import type { StreamData } from '../file/reader.ts';
import { CHUNK_BYTES, chunksOf, type Source, type Span, slice } from '../file/source.ts';
import { isSpace } from '../syntax/lexer.ts';
import type { Ref } from '../syntax/objects.ts';
import type { Method } from './dictionary.ts';
import { rc4Stream, rc4Whole } from './rc4.ts';

/** Decrypts a span, or gives nothing if its length shows that it is not ciphertext. */
export type Cipher = (source: Source, span: Span) => StreamData | undefined;

const BLOCK = 16;
const SMALL_BYTES = 4096;

/** Gives each object's cipher (ISO 32000-2 §7.6.3). */
export function ciphersFor(fileKey: Buffer): (method: Method, owner: Ref) => Cipher {
  let aes256: Cipher | undefined;
  return (method, owner) => {
    switch (method) {
      case 'Identity':
        return (source, span) => ({ length: span.end - span.start, chunks: chunksOf(source, span) });
      case 'RC4':
        return rc4Cipher(objectKey(fileKey, owner, ''));
      case 'AES-128':
        // A shorter key is not standard for AES; viewers extend it with zeros.
        return aesCipher(objectKey(Buffer.concat([fileKey], BLOCK), owner, 'sAlT'));
      case 'AES-256':
        aes256 ??= aesCipher(fileKey);
        return aes256;
    }
  };
}

/** Algorithm 1. */
function objectKey(fileKey: Buffer, { number, generation }: Ref, salt: string): Buffer {
  const id = Buffer.from([number, number >> 8, number >> 16, generation, generation >> 8]);
  const digest = hash('md5', Buffer.concat([fileKey, id, Buffer.from(salt)]), 'binary');
  return Buffer.from(digest.slice(0, fileKey.length + 5), 'binary');
}

function rc4Cipher(key: Buffer): Cipher {
  function* chunks(source: Source, span: Span) {
    const decrypt = rc4Stream(key);
    for (const chunk of chunksOf(source, span)) {
      const plain = decrypt(chunk);
      yield plain;
      discard(plain);
    }
  }
  return (source, span) => {
    const length = span.end - span.start;
    return {
      length,
      chunks: length > SMALL_BYTES ? chunks(source, span) : [rc4Whole(key, slice(source, span.start, span.end))],
    };
  };
}

/** The data is an initialisation vector, then CBC blocks, of which the last is padded. */
function aesCipher(key: Buffer): Cipher {
  const decipher = createDecipheriv(`aes-${key.length * 8}-cbc`, key, Buffer.alloc(BLOCK)).setAutoPadding(false);

  function* chunks(source: Source, start: number, end: number, last: Buffer) {
    for (let offset = start; offset < end; offset += CHUNK_BYTES) {
      const plain = decryptBlocks(decipher, source, offset, Math.min(offset + CHUNK_BYTES, end));
      yield plain;
      discard(plain);
    }
    yield last;
    discard(last);
  }

  return (source, span) => {
    const end = blockAlignedEnd(source, span);
    if (end === undefined) return undefined;
    const start = span.start + BLOCK;
    if (end <= start) return { length: 0, chunks: [] };
    // The last chunk goes first: its padding gives the length, which is written before the data.
    const lastStart = end - start > CHUNK_BYTES ? end - BLOCK : start;
    const last = unpadded(decryptBlocks(decipher, source, lastStart, end));
    return { length: lastStart - start + last.length, chunks: chunks(source, start, lastStart, last) };
  };
}

/** In CBC a block depends only on the one before it, so one decipher can start anywhere by reading that too. */
function decryptBlocks(decipher: Decipher, source: Source, start: number, end: number): Buffer {
  return decipher.update(slice(source, start - BLOCK, end)).subarray(BLOCK);
}

/** A stream's /Length may count the line end before `endstream`, or a corrected one may have dropped data that looked like it. */
function blockAlignedEnd(source: Source, { start, end }: Span): number | undefined {
  const excess = (end - start) % BLOCK;
  if (excess === 0) return end;
  const [from, to] = excess <= 2 ? [end - excess, end] : [end, end + BLOCK - excess];
  const lineEnd = to - from <= 2 && to <= source.size && slice(source, from, to).every(isSpace);
  return lineEnd ? (excess <= 2 ? from : to) : undefined;
}

/** Some producers do not pad. Like viewers, keep the block unless it ends in valid padding. */
function unpadded(plain: Buffer): Buffer {
  const padding = plain.at(-1) ?? 0;
  const valid = padding >= 1 && padding <= BLOCK && plain.subarray(-padding).every((byte) => byte === padding);
  return valid ? plain.subarray(0, -padding) : plain;
}
