import { hash, type KeyObject, verify } from 'node:crypto';
import type { TreeHead } from './merkle.ts';
import { NotVerified } from './verifier.ts';

// Checkpoints per c2sp.org/tlog-checkpoint, signed per c2sp.org/signed-note.

export interface Checkpoint extends TreeHead {
  /** Names the log, and its key. */
  origin: string;
}

const ED25519 = 1;
const CHECKPOINT = /^(\S+)\n(0|[1-9]\d{0,14})\n([\w+/]{43}=)\n/;

export const checkpointText = ({ origin, size, root }: Checkpoint): string =>
  `${origin}\n${size}\n${root.toString('base64')}\n`;

function keyHint(name: string, publicKey: KeyObject): Buffer {
  const raw = Buffer.from(publicKey.export({ format: 'jwk' }).x ?? '', 'base64url');
  return hash('sha256', Buffer.concat([Buffer.from(`${name}\n`), Buffer.of(ED25519), raw]), 'buffer').subarray(0, 4);
}

export function signedNote(text: string, name: string, publicKey: KeyObject, signature: Uint8Array): string {
  return `${text}\n— ${name} ${Buffer.concat([keyHint(name, publicKey), signature]).toString('base64')}\n`;
}

/** Reads a note without checking who signed it. */
export function parseCheckpoint(note: string): Checkpoint {
  const [, origin, size, root] = CHECKPOINT.exec(note) ?? [];
  if (!origin || !root) throw new NotVerified('That is not a checkpoint.');
  return { origin, size: Number(size), root: Buffer.from(root, 'base64') };
}

/** Gives a checkpoint that one of `keys` signed. Other signatures, such as a witness's, are ignored. */
export function verifyCheckpoint(note: string, keys: KeyObject[]): Checkpoint {
  const checkpoint = parseCheckpoint(note);
  const end = note.lastIndexOf('\n\n') + 1;
  const isSigned = [...note.slice(end).matchAll(/^— (\S+) (\S+)$/gm)].some(([, name, encoded = '']) => {
    const bytes = Buffer.from(encoded, 'base64');
    const key = keys.find((key) => name === checkpoint.origin && keyHint(name, key).equals(bytes.subarray(0, 4)));
    return key && verify(null, Buffer.from(note.slice(0, end)), key, bytes.subarray(4));
  });
  if (!isSigned) throw new NotVerified('The checkpoint was changed, or was not signed with this key.');
  return checkpoint;
}
