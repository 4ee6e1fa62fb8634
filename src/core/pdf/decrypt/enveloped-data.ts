import { constants, createHash, type KeyObject, privateDecrypt } from 'node:crypto';
import { orUndefined } from '../../errors.ts';
import { Element, TAG } from '../../pki/ber.ts';
import { certificateOf } from '../../pki/verify/certificate.ts';
import { type ContentCipher, contentCipherOf, UnsupportedEnvelope } from './content-cipher.ts';

const ENVELOPED_DATA = '1.2.840.113549.1.7.3';
const PKCS1_V15 = '1.2.840.113549.1.1.1';
const OAEP = '1.2.840.113549.1.1.7';
const DIGESTS: Record<string, string> = {
  '1.3.14.3.2.26': 'sha1',
  '2.16.840.1.101.3.4.2.1': 'sha256',
  '2.16.840.1.101.3.4.2.2': 'sha384',
  '2.16.840.1.101.3.4.2.3': 'sha512',
  '2.16.840.1.101.3.4.2.4': 'sha224',
};

/** CMS enveloped data (RFC 5652 §6), for its recipients by RSA key transport. Malformed input throws a RangeError. */
export class EnvelopedData {
  readonly #recipients: Element[];
  readonly #content: Element;

  constructor(ber: Buffer) {
    const info = new Element(ber);
    if (info.at(0).oid !== ENVELOPED_DATA) throw new RangeError('It is not enveloped data.');
    const body = info.at(1).at(0);
    const start = body.at(1).tag === TAG.set ? 1 : 2;
    // The other kinds of recipient have a tag of their own.
    this.#recipients = body.at(start).children.filter(({ tag }) => tag === TAG.sequence);
    this.#content = body.at(start + 1);
  }

  /** For messages. A serial number finds a certificate without naming a person. */
  get labels(): string[] {
    return this.#recipients.map((recipient) => {
      const id = recipient.at(1);
      const [kind, bytes] = id.tag === TAG.sequence ? ['serial number', id.at(1).content] : ['key id', id.octets];
      return `${kind} ${bytes.toString('hex', 0, 32)}`;
    });
  }

  /** A key that came without its certificate may be any recipient's. */
  mayBeFor(certificate: Uint8Array | undefined): boolean {
    return this.#recipientsFor(certificate).length > 0;
  }

  /** What the content decrypts to, for each recipient that the key may be. A wrong key can give noise. */
  *open(key: KeyObject, certificate: Uint8Array | undefined): Generator<Buffer> {
    for (const recipient of this.#recipientsFor(certificate)) {
      const cipher = contentCipherOf(this.#content.at(1));
      // Without padding, nothing would tell a guess from the right recipient.
      if (!certificate && !cipher.isPadded) continue;
      const contentKey = unwrap(key, recipient.at(2), recipient.at(3).octets, cipher);
      if (!contentKey) continue;
      const content = orUndefined(() => cipher.decrypt(contentKey, this.#content.at(2).octets));
      contentKey.fill(0);
      if (content) yield content;
    }
  }

  #recipientsFor(certificate: Uint8Array | undefined): Element[] {
    if (!certificate) return this.#recipients;
    const { issuerName, serial, keyIdentifier, keyBits } = certificateOf(Buffer.from(certificate));
    // RFC 5280 §4.2.1.2, for a certificate that states none.
    const keyId = keyIdentifier ?? createHash('sha1').update(keyBits).digest();
    return this.#recipients.filter((recipient) => {
      const id = recipient.at(1);
      return id.tag === TAG.sequence
        ? issuerName.equals(id.at(0).bytes) && serial.equals(id.at(1).content)
        : keyId.equals(id.octets);
    });
  }
}

function unwrap(key: KeyObject, algorithm: Element, wrapped: Buffer, cipher: ContentCipher): Buffer | undefined {
  const { oid } = algorithm.at(0);
  if (oid === OAEP) {
    const options = { key, padding: constants.RSA_PKCS1_OAEP_PADDING, ...oaepOptionsOf(algorithm.children[1]) };
    return orUndefined(() => privateDecrypt(options, wrapped));
  }
  if (oid !== PKCS1_V15) throw new UnsupportedEnvelope(oid);
  // Node refuses this padding, so it is taken off here.
  const block = orUndefined(() => privateDecrypt({ key, padding: constants.RSA_NO_PADDING }, wrapped));
  return block && withoutPadding(block, cipher.keyLength);
}

/** RFC 4055 §4.1. Node has one digest for both the label and the mask. */
function oaepOptionsOf(parameters: Element | undefined) {
  const digestOf = (algorithm: Element | undefined) => (algorithm ? DIGESTS[algorithm.at(0).oid] : 'sha1');
  const oaepHash = digestOf(parameters?.tagged(0)?.at(0));
  if (!oaepHash || oaepHash !== digestOf(parameters?.tagged(1)?.at(0).at(1))) throw new UnsupportedEnvelope(OAEP);
  const oaepLabel = parameters?.tagged(2)?.at(0).at(1).octets;
  return { oaepHash, ...(oaepLabel?.length && { oaepLabel }) };
}

/**
 * RFC 8017 §7.2.2. Whoever learns which paddings are sound can decrypt with our key. So a bad one gives a key that
 * the sender cannot know, and fails later as any wrong key does (RFC 3218 §2.3.2). No branch depends on the bytes.
 */
function withoutPadding(block: Buffer, keyLength: number | undefined): Buffer {
  const isZero = (byte: number) => (byte - 1) >>> 31;
  let separator = 0;
  for (let at = 2; at < block.length; at++) separator |= -(isZero(block.readUInt8(at)) & isZero(separator)) & at;
  const found = block.length - separator - 1;
  const fits = keyLength === undefined ? 1 ^ isZero(found) : isZero(found ^ keyLength);
  const isSound = isZero(block.readUInt16BE(0) ^ 2) & ((9 - separator) >>> 31) & fits;
  const mask = -isSound;
  const length = keyLength ?? (found & mask) | (16 & ~mask);
  const result = createHash('shake256', { outputLength: length }).update(block).digest();
  for (let at = 0; at < length; at++)
    result[at] = (block.readUInt8(block.length - length + at) & mask) | (result.readUInt8(at) & ~mask);
  block.fill(0);
  return result;
}
