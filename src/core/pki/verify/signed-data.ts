import { Element, TAG } from '../ber.ts';
import { type Content, digestOf, hashOf, type Scheme, schemeOf, verifies, weaknessOf } from './algorithms.ts';
import { type Certificate, certificateOf } from './certificate.ts';
import { Flaw, readable } from './flaw.ts';

const SIGNED_DATA = '1.2.840.113549.1.7.2';
const CONTENT_TYPE = '1.2.840.113549.1.9.3';
const MESSAGE_DIGEST = '1.2.840.113549.1.9.4';
const SIGNING_CERTIFICATE = '1.2.840.113549.1.9.16.2.12';
const SIGNING_CERTIFICATE_V2 = '1.2.840.113549.1.9.16.2.47';
const TIMESTAMP_TOKEN = '1.2.840.113549.1.9.16.2.14';
const REVOCATION_ARCHIVE = '1.2.840.113583.1.1.8';

export const ALTERED = 'The signed bytes have been altered.';

/** A CMS signature with one signer (RFC 5652 §5). */
export class SignedData {
  readonly contentType: string;
  /** Absent where the signature is detached. */
  readonly content: Buffer | undefined;
  readonly certificates: Certificate[];
  readonly signer: Certificate;
  readonly value: Buffer;
  readonly timestampToken: Buffer | undefined;
  /** The revocation lists and OCSP responses that it carries. */
  readonly crls: Buffer[];
  readonly responses: Buffer[];
  readonly #hash: string;
  readonly #scheme: Scheme;
  readonly #attributes: Element | undefined;

  /** The signer's certificate may be among `known` instead of in the signature. */
  constructor(ber: Buffer, known: readonly Certificate[]) {
    const envelope = new Element(ber);
    if (envelope.at(0).oid !== SIGNED_DATA) throw new Flaw('The signature is not CMS signed data.');
    const body = envelope.at(1).at(0);
    if (body.at(-1).children.length !== 1) throw new Flaw('The signature must have exactly one signer.');
    const info = body.at(-1).at(0);
    this.contentType = body.at(2).at(0).oid;
    this.content = body.at(2).tagged(0)?.at(0).octets;
    this.certificates = readable(body.tagged(0)?.children ?? [], ({ bytes }) => certificateOf(bytes));
    this.#hash = hashOf(info.at(2));
    this.#attributes = info.tagged(0, 3);
    this.#scheme = schemeOf(info.at(this.#attributes ? 4 : 3), this.#hash);
    this.value = info.at(this.#attributes ? 5 : 4).octets;
    this.timestampToken = attributeIn(info.tagged(1, 3), TIMESTAMP_TOKEN)?.at(0).bytes;
    this.signer = this.#findSigner(info.at(1), [...this.certificates, ...known]);

    // ISO 32000-2 §12.8.3.3.2.
    const archive = this.#attribute(REVOCATION_ARCHIVE);
    this.crls = [...membersOf(body.tagged(1)), ...membersOf(archive?.tagged(0)?.at(0))];
    this.responses = membersOf(archive?.tagged(1)?.at(0));
  }

  get weakness(): string | undefined {
    return weaknessOf([this.#hash, this.#scheme.hash], this.signer.key);
  }

  /** Throws a flaw unless the signer signed `content`. CAdES and RFC 3161 also require that it names its certificate. */
  verify(content: Content, binding: 'required' | 'optional'): void {
    if (this.#attributes) this.#checkAttributes(content);
    if (binding === 'required' && !this.#attribute(SIGNING_CERTIFICATE_V2) && !this.#attribute(SIGNING_CERTIFICATE)) {
      throw new Flaw('The signature does not say which certificate it was made with.');
    }
    if (!this.#isBoundTo(this.signer)) throw new Flaw('The signature was made with another certificate than it holds.');
    // §5.4: the attributes are signed as a SET, not under their implicit tag.
    const attributes = this.#attributes?.bytes;
    const signed = attributes ? () => [Buffer.of(TAG.set), attributes.subarray(1)] : content;
    if (!verifies(this.#scheme, this.signer.key, signed, this.value)) {
      throw new Flaw(attributes ? "The signature was not made by its certificate's key." : ALTERED);
    }
  }

  #checkAttributes(content: Content): void {
    if (this.#attribute(CONTENT_TYPE)?.oid !== this.contentType) {
      throw new Flaw('The signature was made for another type of content.');
    }
    if (!this.#attribute(MESSAGE_DIGEST)?.octets.equals(digestOf(this.#hash, content()))) throw new Flaw(ALTERED);
  }

  #findSigner(id: Element, candidates: Certificate[]): Certificate {
    const named = candidates.filter(({ issuerName, serial, keyIdentifier }) =>
      id.tag === TAG.sequence
        ? issuerName.equals(id.at(0).bytes) && serial.equals(id.at(1).content)
        : keyIdentifier?.equals(id.octets),
    );
    const signer = named.find((candidate) => this.#isBoundTo(candidate)) ?? named[0];
    if (!signer) throw new Flaw("The signer's certificate is missing or cannot be read.");
    return signer;
  }

  /** RFC 5035 §5.4: the first certificate that either attribute lists is the signer's. */
  #isBoundTo({ signed }: Certificate): boolean {
    const matches = (oid: string, defaultHash: string) => {
      const id = this.#attribute(oid)?.at(0).at(0);
      if (!id) return true;
      const [hash, digest] = id.at(0).tag === TAG.sequence ? [hashOf(id.at(0)), id.at(1)] : [defaultHash, id.at(0)];
      return digest.octets.equals(digestOf(hash, [signed.bytes]));
    };
    return matches(SIGNING_CERTIFICATE, 'sha1') && matches(SIGNING_CERTIFICATE_V2, 'sha256');
  }

  #attribute(oid: string): Element | undefined {
    const values = attributeIn(this.#attributes, oid);
    if (values && values.children.length !== 1) throw new Flaw('A signed attribute must have exactly one value.');
    return values?.at(0);
  }
}

function attributeIn(attributes: Element | undefined, oid: string): Element | undefined {
  return attributes?.children.find((attribute) => attribute.at(0).oid === oid)?.at(1);
}

function membersOf(list: Element | undefined): Buffer[] {
  return list?.children.map(({ bytes }) => bytes) ?? [];
}
