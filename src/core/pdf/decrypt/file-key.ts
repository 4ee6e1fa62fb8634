import { createCipheriv, createDecipheriv, hash } from 'node:crypto';
import { JobError } from '../../errors.ts';
import type { Encryption } from './dictionary.ts';
import { encodingsOf } from './passwords.ts';
import { rc4Whole } from './rc4.ts';

export interface Unlocked {
  key: Buffer;
  /** The password that matched, as the producer encoded it. */
  password: Buffer;
  /** Its place among the candidates, or their number for the empty password. */
  candidate: number;
}

type Role = 'user' | 'owner';

const PADDING = Buffer.from('28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a', 'hex');
const EMPTY = Buffer.alloc(0);

/** Tries each candidate and the empty password, first as the user's and then as the owner's. */
export function findFileKey(encryption: Encryption, candidates: readonly string[]): Unlocked {
  const likeliest = encryption.revision === 6 ? encodingsOf(candidates[0] ?? '', 6)[0] : undefined;
  const guessed = likeliest && guessKey(encryption, likeliest);
  if (guessed) return { key: guessed, password: likeliest, candidate: 0 };

  const derive = encryption.revision >= 5 ? modernKey : legacyKey;
  for (const role of ['user', 'owner'] as const) {
    for (const [candidate, text] of [...candidates, ''].entries()) {
      for (const password of encodingsOf(text, encryption.revision)) {
        const key = derive(encryption, password, role);
        if (key) return { key, password, candidate };
      }
    }
  }
  throw new JobError('wrong_password', whyLocked(encryption, candidates));
}

function whyLocked({ revision, documentId }: Encryption, candidates: readonly string[]): string {
  if (candidates.length === 0)
    return 'The PDF needs a password, and none was given. Supply it, and resubmit the document.';
  const hints = [
    candidates.some((text) => text !== text.trim()) ? ' One begins or ends with a space, which counts.' : '',
    revision < 5 && documentId.length === 0 ? ' The PDF has no /ID; if damage took that, no password can.' : '',
  ];
  return `No password given opens the PDF.${hints.join('')} Check it with the sender, and resubmit the document.`;
}

const md5 = (bytes: Buffer) => hash('md5', bytes, 'buffer');
const padded = (password: Buffer) => Buffer.concat([password, PADDING], 32);

/** ISO 32000-2 §7.6.4.4, algorithms 6 and 7. */
function legacyKey(encryption: Encryption, password: Buffer, role: Role): Buffer | undefined {
  for (const length of encryption.keyLengths) {
    const userPasswords = role === 'user' ? [password] : userPasswordsBehind(encryption, password, length);
    const keys = userPasswords.map((userPassword) => keyFromUserPassword(encryption, userPassword, length));
    const key = keys.find((candidate) => matchesUserEntry(encryption, candidate));
    if (key) return key;
  }
  return undefined;
}

/** Algorithm 2. */
function keyFromUserPassword(encryption: Encryption, password: Buffer, length: number): Buffer {
  const { revision, owner, permissions, documentId, encryptMetadata } = encryption;
  const flags = Buffer.alloc(4);
  flags.writeInt32LE(permissions | 0);
  const metadata = revision >= 4 && !encryptMetadata ? Buffer.alloc(4, 0xff) : EMPTY;
  const digest = md5(Buffer.concat([padded(password), Buffer.concat([owner], 32), flags, documentId, metadata]));
  return stretch(digest, revision, length).subarray(0, length);
}

/** Hashes in place. */
function stretch(digest: Buffer, revision: number, length: number): Buffer {
  const hashed = digest.subarray(0, length);
  for (let round = 0; revision >= 3 && round < 50; round++) digest.write(hash('md5', hashed, 'binary'), 'binary');
  return digest;
}

/** Algorithms 4 and 5. */
function matchesUserEntry({ revision, user, documentId }: Encryption, key: Buffer): boolean {
  const expected = rc4Rounds(key, revision === 2 ? PADDING : md5(Buffer.concat([PADDING, documentId])), revision);
  return expected.equals(Buffer.concat([user], expected.length));
}

/** Algorithm 7. For a short key the standard stretches whole digests, and some producers only the key's part. */
function userPasswordsBehind({ revision, owner }: Encryption, ownerPassword: Buffer, length: number): Buffer[] {
  return [...new Set([16, length])].map((stretched) => {
    const key = stretch(md5(padded(ownerPassword)), revision, stretched).subarray(0, length);
    return rc4Rounds(key, Buffer.concat([owner], 32), revision);
  });
}

/** Key streams are combined by XOR, so the same rounds encrypt and decrypt. */
function rc4Rounds(key: Buffer, data: Buffer, revision: number): Buffer {
  let result = data;
  for (let round = 0; round < (revision === 2 ? 1 : 20); round++) {
    result = rc4Whole(
      key.map((byte) => byte ^ round),
      result,
    );
  }
  return result;
}

/** Algorithm 2.A. Each of /U and /O is a hash, a salt to check the password, and a salt to unwrap the key. */
function modernKey(encryption: Encryption, password: Buffer, role: Role): Buffer | undefined {
  const entry = Buffer.concat([encryption[role]], 48);
  const userEntry = role === 'owner' ? Buffer.concat([encryption.user], 48) : EMPTY;
  const salted = (salt: Buffer) => passwordHash(password, salt, userEntry, encryption.revision);
  if (!salted(entry.subarray(32, 40)).equals(entry.subarray(0, 32))) return undefined;
  return unwrap(salted(entry.subarray(40)), encryption[`${role}Key`], 32);
}

/**
 * Halves the cost of a right user password, which is most of the cost of a small file: it unwraps the key
 * unchecked, and lets the 56 known bits of /Perms (algorithm 13) prove it.
 */
function guessKey({ user, userKey, permissions, sealedPermissions }: Encryption, password: Buffer): Buffer | undefined {
  const key = unwrap(passwordHash(password, user.subarray(40, 48), EMPTY, 6), userKey, 32);
  const opened = unwrap(key, sealedPermissions, 16);
  return opened.readInt32LE() === (permissions | 0) && opened.toString('latin1', 9, 12) === 'adb' ? key : undefined;
}

function unwrap(key: Buffer, wrapped: Buffer, length: number): Buffer {
  const decipher = createDecipheriv('aes-256-cbc', key, Buffer.alloc(16)).setAutoPadding(false);
  return decipher.update(Buffer.concat([wrapped], length));
}

const R6_HASHES = ['sha256', 'sha384', 'sha512'] as const;

/** Algorithm 2.B. Revision 5 stops after the first SHA-256. Digests are taken as text, which is cheaper to make than a Buffer. */
export function passwordHash(password: Buffer, salt: Buffer, userEntry: Buffer, revision: number): Buffer {
  let digest = hash('sha256', Buffer.concat([password, salt, userEntry]), 'binary');
  const scratch = Buffer.allocUnsafe(64 * (password.length + 64 + userEntry.length));
  const keyAt = password.copy(scratch);
  const [key, iv] = [scratch.subarray(keyAt, keyAt + 16), scratch.subarray(keyAt + 16, keyAt + 32)];
  for (let round = 1; revision === 6; round++) {
    const digestEnd = keyAt + scratch.write(digest, keyAt, 'binary');
    const unit = digestEnd + userEntry.copy(scratch, digestEnd);
    for (let filled = unit; filled < 64 * unit; filled *= 2) scratch.copyWithin(filled, 0, filled);
    const encrypted = createCipheriv('aes-128-cbc', key, iv).update(scratch.subarray(0, 64 * unit));
    // 256 ≡ 1 (mod 3), so a number and the sum of its parts leave the same remainder.
    let sum = 0;
    for (let index = 0; index < 16; index += 2) sum += encrypted.readUInt16LE(index);
    digest = hash(R6_HASHES[sum % 3] as string, encrypted, 'binary');
    if (round >= 64 && encrypted.readUInt8(encrypted.length - 1) <= round - 32) break;
  }
  scratch.fill(0);
  return Buffer.from(digest.slice(0, 32), 'binary');
}
