import { BitString } from 'asn1js';
import {
  AlgorithmIdentifier,
  Extensions,
  getCrypto,
  IssuingDistributionPoint,
  RelativeDistinguishedNames,
  Time,
} from 'pkijs';
import { crlUrlsOf, labelOf } from './certificate.ts';
import { decode, type Element, membersOf, required, TAG } from './der.ts';
import { BadReply, type Client } from './http.ts';
import { checkCurrent, type Issued, type Status } from './status.ts';

const DELTA_INDICATOR = '2.5.29.27';
const UTC_TIME = 0x17;
const GENERALIZED_TIME = 0x18;

export function askCrl(client: Client, url: string, issued: Issued): Promise<Status> {
  return client({
    service: `The revocation list server for the ${labelOf(issued.certificate)}`,
    url,
    maxBytes: 16 * 2 ** 20,
    read: (reply) => statusIn(decode(fromPem(reply)), issued),
  });
}

/** RFC 5280 §4.2.1.13 asks for DER, but some issuers publish PEM. */
function fromPem(reply: Buffer): Buffer {
  if (reply[0] === TAG.sequence) return reply;
  return Buffer.from(/-----BEGIN X509 CRL-----([^-]*)/.exec(reply.toString('latin1'))?.[1] ?? '', 'base64');
}

const bytes = (element: Element | undefined) => new Uint8Array(required(element).whole);

/** §5.1. */
async function statusIn(list: Element, issued: Issued): Promise<Status> {
  const { certificate, issuer } = issued;
  const [body, algorithm, signature] = membersOf(list);
  const fields = [...membersOf(required(body))];
  const [, name, entries] = fields.filter(({ tag }) => tag === TAG.sequence);
  const isIssuers =
    RelativeDistinguishedNames.fromBER(bytes(name)).isEqual(issuer.subject) &&
    (await getCrypto(true).verifyWithPublicKey(
      bytes(body),
      new BitString({ valueHex: required(signature).content.subarray(1) }),
      issuer.subjectPublicKeyInfo,
      AlgorithmIdentifier.fromBER(bytes(algorithm)),
    ));
  if (!isIssuers) throw new BadReply('sent a list that the issuer did not sign');

  const [thisUpdate, nextUpdate] = fields.filter(({ tag }) => tag === UTC_TIME || tag === GENERALIZED_TIME);
  checkCurrent(Time.fromBER(bytes(thisUpdate)).value, nextUpdate && Time.fromBER(bytes(nextUpdate)).value);
  const extensions = fields.find(({ tag }) => tag === TAG.context);
  if (extensions && !covers(Extensions.fromBER(bytes(decode(extensions.content))), issued)) {
    throw new BadReply('sent a list that does not cover it');
  }
  const serial = certificate.serialNumber.valueBlock.valueHexView;
  return { kind: 'crls', proof: list.whole, isRevoked: entries !== undefined && lists(entries, serial) };
}

/** §5.2.4 and §5.2.5: an issuer also signs lists of changes, and lists for a share of its certificates. */
function covers({ extensions }: Extensions, { certificate }: Issued): boolean {
  return extensions.every(({ extnID, parsedValue: scope }) => {
    if (!(scope instanceof IssuingDistributionPoint)) return extnID !== DELTA_INDICATOR;
    const names = scope.distributionPoint;
    const isNamed = !Array.isArray(names) || names.some(({ value }) => crlUrlsOf(certificate).includes(value));
    return isNamed && scope.onlySomeReasons === undefined;
  });
}

function lists(entries: Element, serial: Uint8Array): boolean {
  for (const entry of membersOf(entries)) if (decode(entry.content).content.equals(serial)) return true;
  return false;
}
