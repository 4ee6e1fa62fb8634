import { createCipheriv, createHash } from 'node:crypto';

// The encrypting half of the standard security handler, written apart from the product's and checked by qpdf.
const PADDING = Buffer.from('28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a', 'hex');
const PERMISSIONS = Buffer.from([0xfc, 0xff, 0xff, 0xff]);
export const DOCUMENT_ID = Buffer.from('0123456789abcdef');

const digest = (name, ...parts) => createHash(name).update(Buffer.concat(parts)).digest();
const pad = (password) => Buffer.concat([Buffer.from(password), PADDING]).subarray(0, 32);
const times = (count, first, next) =>
  Array.from({ length: count }).reduce((value, _, round) => next(value, round), first);

function rc4(key, data) {
  const box = Array.from({ length: 256 }, (_, index) => index);
  const swap = (a, b) => {
    [box[a], box[b]] = [box[b], box[a]];
  };
  for (let i = 0, j = 0; i < 256; i++) {
    j = (j + box[i] + key[i % key.length]) % 256;
    swap(i, j);
  }
  let j = 0;
  return Buffer.from(data).map((byte, index) => {
    const i = (index + 1) % 256;
    j = (j + box[i]) % 256;
    swap(i, j);
    return byte ^ box[(box[i] + box[j]) % 256];
  });
}

function cbc(key, iv, data, padding) {
  const cipher = createCipheriv(`aes-${key.length * 8}-cbc`, key, iv).setAutoPadding(padding);
  return Buffer.concat([cipher.update(data), cipher.final()]);
}

function modernHash(revision, password, salt, extra = Buffer.alloc(0)) {
  let key = digest('sha256', password, salt, extra);
  for (let round = 0, last = 0; revision === 6 && (round < 64 || last > round - 32); round++) {
    const block = cbc(
      key.subarray(0, 16),
      key.subarray(16, 32),
      Buffer.concat(Array(64).fill([password, key, extra]).flat()),
      false,
    );
    key = digest(['sha256', 'sha384', 'sha512'][BigInt(`0x${block.toString('hex', 0, 16)}`) % 3n], block);
    last = block.at(-1);
  }
  return key.subarray(0, 32);
}

function modern(revision, user, owner, encryptMetadata) {
  const key = digest('sha256', Buffer.from('file key'));
  const entries = (password, label, extra) => {
    const salts = digest('md5', Buffer.from(label));
    const hash = (salt) => modernHash(revision, Buffer.from(password).subarray(0, 127), salt, extra);
    return [
      Buffer.concat([hash(salts.subarray(0, 8)), salts]),
      cbc(hash(salts.subarray(8)), Buffer.alloc(16), key, false),
    ];
  };
  const [U, UE] = entries(user, 'user');
  const [O, OE] = entries(owner, 'owner', U);
  const perms = Buffer.concat([
    PERMISSIONS,
    Buffer.alloc(4, 0xff),
    Buffer.from(`${encryptMetadata ? 'T' : 'F'}adb0000`),
  ]);
  return { key, entries: { U, UE, O, OE, Perms: cbc(key, Buffer.alloc(16), perms, false) } };
}

function legacy(revision, user, owner, encryptMetadata, length = revision === 2 ? 5 : 16) {
  const stretch = (first) =>
    times(revision === 2 ? 0 : 50, first, (value) => digest('md5', value.subarray(0, length))).subarray(0, length);
  const rounds = (key, data) =>
    times(revision === 2 ? 1 : 20, data, (value, round) =>
      rc4(
        key.map((byte) => byte ^ round),
        value,
      ),
    );
  const O = rounds(stretch(digest('md5', pad(owner))), pad(user));
  const key = stretch(
    digest('md5', pad(user), O, PERMISSIONS, DOCUMENT_ID, Buffer.alloc(encryptMetadata ? 0 : 4, 0xff)),
  );
  const U = Buffer.concat([rounds(key, revision === 2 ? PADDING : digest('md5', PADDING, DOCUMENT_ID))], 32);
  return { key, entries: { O, U } };
}

/** Passwords are bytes, or text taken as UTF-8. The output depends on the arguments alone. */
export function encryptor({
  revision = 6,
  aes = revision >= 4,
  user = 'secret',
  owner = 'boss',
  encryptMetadata = true,
  attachmentsOnly = false,
  keyBytes = undefined,
  // What the producer makes of the file key before it encrypts with it.
  inUse = (key) => key,
}) {
  const { key, entries } = (revision >= 5 ? modern : legacy)(revision, user, owner, encryptMetadata, keyBytes);
  const used = inUse(key);
  const byDefault = attachmentsOnly ? '/Identity' : '/StdCF';
  const filters = {
    CF: { StdCF: { CFM: revision >= 5 ? '/AESV3' : aes ? '/AESV2' : '/V2', Length: key.length } },
    StmF: byDefault,
    StrF: byDefault,
    ...(attachmentsOnly && { EFF: '/StdCF' }),
    EncryptMetadata: encryptMetadata,
  };
  return {
    dictionary: {
      Filter: '/Standard',
      V: [1, 2, 4, 5, 5][revision - 2],
      R: revision,
      Length: key.length * 8,
      P: -4,
      ...entries,
      ...(revision >= 4 && filters),
    },
    attachmentsOnly,
    encrypt(number, data) {
      const id = Buffer.from([number, number >> 8, number >> 16, 0, 0]);
      const objectKey =
        revision >= 5 ? used : digest('md5', used, id, Buffer.from(aes ? 'sAlT' : '')).subarray(0, used.length + 5);
      const iv = digest('md5', id);
      return aes ? Buffer.concat([iv, cbc(objectKey, iv, data, true)]) : rc4(objectKey, data);
    },
  };
}
