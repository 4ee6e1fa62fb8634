import { createCipheriv, randomBytes } from 'node:crypto';
import { passwordHash } from '../decrypt/file-key.ts';
import { type Dict, dict } from '../syntax/objects.ts';

const REVISION = 6;
/** ISO 32000-2 table 22: every bit but the two reserved as zero. */
const ALL_PERMISSIONS = -4;

/** A new file key, and the standard handler's dictionary for it. Nobody learns the owner's password. */
export function createHandler(password: Buffer): { fileKey: Buffer; dictionary: Dict } {
  const fileKey = randomBytes(32);
  const user = lock(fileKey, password, Buffer.alloc(0));
  const owner = lock(fileKey, randomBytes(32), user.entry);
  const dictionary = dict({
    Filter: 'Standard',
    V: 5,
    R: REVISION,
    Length: 256,
    CF: dict({ StdCF: dict({ CFM: 'AESV3', AuthEvent: 'DocOpen', Length: 32 }) }),
    StmF: 'StdCF',
    StrF: 'StdCF',
    U: user.entry,
    UE: user.wrappedKey,
    O: owner.entry,
    OE: owner.wrappedKey,
    P: ALL_PERMISSIONS,
    Perms: sealPermissions(fileKey),
  });
  return { fileKey, dictionary };
}

/** §7.6.4.4, algorithms 8 and 9. */
function lock(fileKey: Buffer, password: Buffer, userEntry: Buffer) {
  const [validationSalt, keySalt] = [randomBytes(8), randomBytes(8)];
  const salted = (salt: Buffer) => passwordHash(password, salt, userEntry, REVISION);
  return {
    entry: Buffer.concat([salted(validationSalt), validationSalt, keySalt]),
    wrappedKey: wrap(salted(keySalt), fileKey),
  };
}

/** Algorithm 10. `T` says that the metadata is encrypted too. */
function sealPermissions(fileKey: Buffer): Buffer {
  const permissions = Buffer.alloc(8, 0xff);
  permissions.writeInt32LE(ALL_PERMISSIONS);
  return wrap(fileKey, Buffer.concat([permissions, Buffer.from('Tadb'), randomBytes(4)]));
}

function wrap(key: Buffer, blocks: Buffer): Buffer {
  return createCipheriv('aes-256-cbc', key, Buffer.alloc(16)).setAutoPadding(false).update(blocks);
}
