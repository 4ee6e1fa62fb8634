import type { X509Certificate } from 'node:crypto';
import { algorithmFor, SUPPORTED_KEYS } from '../pki/algorithm.ts';
import { decode, itemsOf, octetsOf, oidOf } from './der.ts';

const LEAST_RSA_BITS = 2048;
// RFC 5280 §4.1 and §4.2.1.3
const EXTENSIONS_TAG = 0xa3;
const KEY_USAGE = '2.5.29.15';
const DIGITAL_SIGNATURE = 0x80;
const NON_REPUDIATION = 0x40;

/** Why a certificate cannot sign documents, as the end of a sentence about it. */
export function faultIn(certificate: X509Certificate, now: Date): string | undefined {
  return faultInKey(certificate) ?? faultInDates(certificate, now) ?? faultInUsage(certificate);
}

export function faultInDates({ validFrom, validTo }: X509Certificate, now: Date): string | undefined {
  const [from, to] = [new Date(validFrom), new Date(validTo)];
  if (now < from) return `is not valid before ${from.toISOString()}. Check the clock, or use a current certificate.`;
  return now > to ? `expired at ${to.toISOString()}. Renew it.` : undefined;
}

function faultInKey({ publicKey }: X509Certificate): string | undefined {
  const { modulusLength = LEAST_RSA_BITS, namedCurve = publicKey.asymmetricKeyType } =
    publicKey.asymmetricKeyDetails ?? {};
  if (!algorithmFor(publicKey)) return `has an unsupported key (${namedCurve}). ${SUPPORTED_KEYS}`;
  return modulusLength < LEAST_RSA_BITS ? `has a weak key (${modulusLength} bits). ${SUPPORTED_KEYS}` : undefined;
}

function faultInUsage(certificate: X509Certificate): string | undefined {
  const usage = keyUsageOf(certificate);
  if (usage === undefined || usage & (DIGITAL_SIGNATURE | NON_REPUDIATION)) return undefined;
  return 'has a key usage that forbids signing. Use one with digitalSignature or nonRepudiation.';
}

/** The first eight bits. Node's own `keyUsage` is the extended key usage. */
function keyUsageOf(certificate: X509Certificate): number | undefined {
  const [body] = itemsOf(decode(certificate.raw));
  const tagged = itemsOf(body).find((field) => field.valueBeforeDecodeView[0] === EXTENSIONS_TAG);
  const extensions = tagged ? itemsOf(itemsOf(tagged)[0]).map(itemsOf) : [];
  const extension = extensions.find(([id]) => oidOf(id) === KEY_USAGE);
  if (!extension) return undefined;
  const [_unusedBits, usage = 0] = octetsOf(decode(octetsOf(extension.at(-1))));
  return usage;
}
