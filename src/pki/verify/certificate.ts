import { type KeyObject, X509Certificate } from 'node:crypto';
import { Element, TAG } from '../ber.ts';
import { digestOf, isSignedBy } from './algorithms.ts';

const KEY_IDENTIFIER = '2.5.29.14';
const KEY_USAGE = '2.5.29.15';
const BASIC_CONSTRAINTS = '2.5.29.19';
const EXTENDED_KEY_USAGE = '2.5.29.37';
const NAME_CONSTRAINTS = '2.5.29.30';

/** Extensions that are enforced here, or that restrict nothing when any policy is acceptable. */
const UNDERSTOOD = new Set([
  KEY_IDENTIFIER,
  KEY_USAGE,
  BASIC_CONSTRAINTS,
  EXTENDED_KEY_USAGE,
  '2.5.29.17', // subjectAltName
  '2.5.29.31', // cRLDistributionPoints
  '2.5.29.32', // certificatePolicies
  '2.5.29.35', // authorityKeyIdentifier
  '1.3.6.1.5.5.7.1.3', // qcStatements
  '1.3.6.1.5.5.7.48.1.5', // ocspNoCheck
]);

const USAGES = { digitalSignature: 0x80, nonRepudiation: 0x40, keyCertSign: 0x04, cRLSign: 0x02 };
const PURPOSES = { timeStamping: '1.3.6.1.5.5.7.3.8', ocspSigning: '1.3.6.1.5.5.7.3.9' };

/** Reads `Extensions` (RFC 5280 §4.1), by identifier. */
export function extensionsOf(list: Element | undefined): Map<string, { critical: boolean; value: Buffer }> {
  return new Map(
    list?.children.map((extension) => {
      const critical = extension.at(1).tag === TAG.boolean && extension.at(1).integer !== 0;
      return [extension.at(0).oid, { critical, value: extension.at(-1).octets }];
    }),
  );
}

/** An X.509 certificate (RFC 5280 §4). */
export class Certificate {
  readonly signed: Element;
  readonly sha256: string;
  readonly subject: string;
  readonly issuer: string;
  readonly issuerName: Buffer;
  readonly serial: Buffer;
  readonly notBefore: Date;
  readonly notAfter: Date;
  readonly key: KeyObject;
  readonly keyBits: Buffer;
  readonly keyIdentifier: Buffer | undefined;
  readonly isAuthority: boolean;
  /** Version 1 has no extensions with which to say that it is an authority. */
  readonly isVersion1: boolean;
  /** How many authorities may stand below it. */
  readonly pathLength: number;
  /** An extension that restricts the certificate in a way that is not checked here. */
  readonly unknownRestriction: string | undefined;
  readonly #usages: number;
  readonly #purposes: string[];
  readonly #issuers = new WeakMap<Certificate, boolean>();

  constructor(der: Buffer, sha256: string) {
    const x509 = new X509Certificate(der);
    this.signed = new Element(der);
    this.sha256 = sha256;
    this.subject = oneLine(x509.subject);
    this.issuer = oneLine(x509.issuer);
    this.key = x509.publicKey;

    const body = this.signed.at(0);
    this.isVersion1 = !body.tagged(0);
    const field = (index: number) => body.at(this.isVersion1 ? index : index + 1);
    this.serial = field(0).content;
    this.issuerName = field(2).bytes;
    this.notBefore = field(3).at(0).time;
    this.notAfter = field(3).at(1).time;
    this.keyBits = field(5).at(1).bits;

    const extensions = extensionsOf(body.tagged(3)?.at(0));
    const extension = (oid: string) => {
      const value = extensions.get(oid)?.value;
      return value && new Element(value);
    };
    const constraints = extension(BASIC_CONSTRAINTS)?.children ?? [];
    this.isAuthority = constraints.some(({ tag, integer }) => tag === TAG.boolean && integer !== 0);
    this.pathLength = constraints.find(({ tag }) => tag === TAG.integer)?.integer ?? Number.POSITIVE_INFINITY;
    this.keyIdentifier = extension(KEY_IDENTIFIER)?.octets;
    this.#usages = extensions.has(KEY_USAGE) ? (extension(KEY_USAGE)?.bits[0] ?? 0) : 0xff;
    this.#purposes = extension(EXTENDED_KEY_USAGE)?.children.map(({ oid }) => oid) ?? [];
    this.unknownRestriction = [...extensions].find(
      ([oid, { critical }]) => oid === NAME_CONSTRAINTS || (critical && !UNDERSTOOD.has(oid)),
    )?.[0];
  }

  allows(usage: keyof typeof USAGES): boolean {
    return (this.#usages & USAGES[usage]) !== 0;
  }

  isFor(purpose: keyof typeof PURPOSES): boolean {
    return this.#purposes.includes(PURPOSES[purpose]);
  }

  isValidAt(time: Date): boolean {
    return this.notBefore <= time && time <= this.notAfter;
  }

  /** Names are compared as text, since their string types and case may differ (RFC 5280 §7.1). */
  namesAsIssuer(other: Certificate): boolean {
    return this.issuer.toLowerCase() === other.subject.toLowerCase();
  }

  isIssuedBy(other: Certificate): boolean {
    const issued = this.#issuers.get(other) ?? (this.namesAsIssuer(other) && isSignedBy(this.signed, other.key));
    this.#issuers.set(other, issued);
    return issued;
  }
}

/** Node gives no text for an empty name. */
function oneLine(name: string | undefined): string {
  return name?.replaceAll('\n', ', ') ?? '';
}

const CACHED_CERTIFICATES = 256;
const LARGEST_CACHED = 16 * 1024;
const cache = new Map<string, Certificate>();

/** Parsing a certificate costs more than verifying a signature, and a batch meets the same few again and again. */
export function certificateOf(der: Buffer): Certificate {
  const sha256 = digestOf('sha256', [der]).toString('hex');
  const certificate = cache.get(sha256) ?? new Certificate(Buffer.from(der), sha256);
  if (cache.size >= CACHED_CERTIFICATES) cache.clear();
  if (der.length <= LARGEST_CACHED) cache.set(sha256, certificate);
  return certificate;
}
