import { type KeyObject, X509Certificate } from 'node:crypto';
import { Element, TAG } from '../ber.ts';
import { digestOf, isSignedBy } from './algorithms.ts';

const KEY_IDENTIFIER = '2.5.29.14';
const KEY_USAGE = '2.5.29.15';
const BASIC_CONSTRAINTS = '2.5.29.19';
const EXTENDED_KEY_USAGE = '2.5.29.37';

/** Extensions that path validation enforces, or that restrict nothing. */
const UNDERSTOOD = new Set([
  KEY_IDENTIFIER,
  KEY_USAGE,
  BASIC_CONSTRAINTS,
  EXTENDED_KEY_USAGE,
  '2.5.29.17', // subjectAltName
  '2.5.29.30', // nameConstraints
  '2.5.29.31', // cRLDistributionPoints
  '2.5.29.32', // certificatePolicies
  '2.5.29.33', // policyMappings
  '2.5.29.35', // authorityKeyIdentifier
  '2.5.29.36', // policyConstraints
  '2.5.29.54', // inhibitAnyPolicy
  '1.3.6.1.5.5.7.1.3', // qcStatements
  '1.3.6.1.5.5.7.48.1.5', // ocspNoCheck
]);

const USAGES = { digitalSignature: 0x80, nonRepudiation: 0x40, keyCertSign: 0x04, cRLSign: 0x02 };
const PURPOSES = { timeStamping: '1.3.6.1.5.5.7.3.8', ocspSigning: '1.3.6.1.5.5.7.3.9' };

/** The extended key usages under which authorities issue certificates that sign documents. */
const DOCUMENT_PURPOSES = [
  '2.5.29.37.0', // anyExtendedKeyUsage
  '1.3.6.1.5.5.7.3.3', // codeSigning
  '1.3.6.1.5.5.7.3.4', // emailProtection
  '1.3.6.1.5.5.7.3.36', // documentSigning, RFC 9336
  '1.2.840.113583.1.1.5', // Adobe's Authentic Documents Trust
  '1.3.6.1.4.1.311.10.3.12', // Microsoft's Document Signing
];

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
  readonly subjectName: Buffer;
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
  readonly #purposes: string[] | undefined;
  readonly #extensions: ReturnType<typeof extensionsOf>;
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
    this.subjectName = field(4).bytes;
    this.keyBits = field(5).at(1).bits;

    this.#extensions = extensionsOf(body.tagged(3)?.at(0));
    const constraints = this.extension(BASIC_CONSTRAINTS)?.children ?? [];
    this.isAuthority = constraints.some(({ tag, integer }) => tag === TAG.boolean && integer !== 0);
    this.pathLength = constraints.find(({ tag }) => tag === TAG.integer)?.integer ?? Number.POSITIVE_INFINITY;
    this.keyIdentifier = this.extension(KEY_IDENTIFIER)?.octets;
    this.#usages = this.#extensions.has(KEY_USAGE) ? (this.extension(KEY_USAGE)?.bits[0] ?? 0) : 0xff;
    this.#purposes = this.extension(EXTENDED_KEY_USAGE)?.children.map(({ oid }) => oid);
    this.unknownRestriction = [...this.#extensions].find(
      ([oid, { critical }]) => critical && !UNDERSTOOD.has(oid),
    )?.[0];
  }

  extension(oid: string): Element | undefined {
    const value = this.#extensions.get(oid)?.value;
    return value && new Element(value);
  }

  allows(usage: keyof typeof USAGES): boolean {
    return (this.#usages & USAGES[usage]) !== 0;
  }

  isFor(purpose: keyof typeof PURPOSES): boolean {
    return this.#purposes?.includes(PURPOSES[purpose]) ?? false;
  }

  /** §4.2.1.12: a certificate that names purposes serves no others. */
  get isForDocuments(): boolean {
    return this.#purposes?.some((purpose) => DOCUMENT_PURPOSES.includes(purpose)) ?? true;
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
