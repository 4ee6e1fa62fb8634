import { randomBytes } from 'node:crypto';
import { Integer, OctetString } from 'asn1js';
import {
  AlgorithmIdentifier,
  Certificate,
  ContentInfo,
  id_sha256,
  MessageImprint,
  PKIStatus,
  type PKIStatusInfo,
  SignedData,
  TimeStampReq,
  TimeStampResp,
  TSTInfo,
} from 'pkijs';
import { JobError } from '../lifecycle/errors.ts';
import { bytesOf, hasPurpose } from './certificate.ts';
import { BadReply, type Client } from './http.ts';

const TIME_STAMPING = '1.3.6.1.5.5.7.3.8';
/** RFC 3161 §2.4.2: the bits of PKIFailureInfo for which asking again is of no use. */
const LASTING_FAILURES = {
  0: 'badAlg',
  2: 'badRequest',
  5: 'badDataFormat',
  15: 'unacceptedPolicy',
  16: 'unacceptedExtension',
};

export function requestTimestamp(client: Client, url: string, digest: Buffer): Promise<Buffer> {
  // The first byte keeps the integer positive and its encoding minimal.
  const nonce = new Integer({ valueHex: Buffer.concat([Buffer.of(1), randomBytes(8)]) });
  const messageImprint = new MessageImprint({
    hashAlgorithm: new AlgorithmIdentifier({ algorithmId: id_sha256 }),
    hashedMessage: new OctetString({ valueHex: digest }),
  });
  const request = new TimeStampReq({ version: 1, messageImprint, nonce, certReq: true });
  return client({
    service: 'The timestamp authority',
    url,
    post: { type: 'application/timestamp-query', body: bytesOf(request) },
    maxBytes: 2 ** 20,
    read: (reply) => tokenOf(reply, digest, nonce),
  });
}

/** The token's signature is left to the verifier, which every signed file passes. */
function tokenOf(reply: Buffer, digest: Buffer, nonce: Integer): Buffer {
  const { status, timeStampToken } = TimeStampResp.fromBER(new Uint8Array(reply));
  if (status.status > PKIStatus.grantedWithMods || !timeStampToken) throw refusal(status);
  const content = new SignedData({ schema: timeStampToken.content }).encapContentInfo.eContent;
  const info = TSTInfo.fromBER(content?.getValue() ?? new ArrayBuffer(0));
  const { hashAlgorithm, hashedMessage } = info.messageImprint;
  if (hashAlgorithm.algorithmId !== id_sha256 || !digest.equals(hashedMessage.valueBlock.valueHexView)) {
    throw new BadReply('stamped another digest than the one it was sent');
  }
  if (!info.nonce?.isEqual(nonce)) throw new BadReply('did not repeat the nonce of the request');
  return bytesOf(timeStampToken);
}

function refusal({ status, failInfo }: PKIStatusInfo): Error {
  const bits = failInfo?.valueBlock.valueHexView ?? [];
  const isSet = (bit: number) => (bits[bit >> 3] ?? 0) & (0x80 >> (bit & 7));
  const [, failure] = Object.entries(LASTING_FAILURES).find(([bit]) => isSet(Number(bit))) ?? [];
  if (!failure) return new BadReply(`granted no timestamp (status ${status})`);
  return new JobError(
    'validation_failed',
    `The timestamp authority refused the request (${failure}). Use one that stamps SHA-256 under its default policy.`,
  );
}

/** The certificates in a token, the authority's own first (RFC 3161 §2.3). */
export function certificatesOf(token: Buffer): Buffer[] {
  const { certificates = [], signerInfos } = new SignedData({
    schema: ContentInfo.fromBER(new Uint8Array(token)).content,
  });
  const all = certificates.filter((certificate) => certificate instanceof Certificate);
  const serial: Integer | undefined = signerInfos[0]?.sid.serialNumber;
  const own = all.find((one) => hasPurpose(one, TIME_STAMPING) && (!serial || serial.isEqual(one.serialNumber)));
  if (!own) {
    throw new JobError(
      'validation_failed',
      'The timestamp authority sent no timestamping certificate with its token. Use another authority, or sign at B-T.',
    );
  }
  return [own, ...all.filter((other) => other !== own)].map(bytesOf);
}
