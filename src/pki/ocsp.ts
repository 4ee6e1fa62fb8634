import { BasicOCSPResponse, CertID, type Certificate, getCrypto, OCSPResponse } from 'pkijs';
import { bytesOf, hasPurpose, labelOf } from './certificate.ts';
import { sequence } from './der.ts';
import { BadReply, type Client } from './http.ts';
import { checkCurrent, type Issued, type Status } from './status.ts';

const OCSP_SIGNING = '1.3.6.1.5.5.7.3.9';
/** The tags of CertStatus (RFC 6960 §4.2.1). */
const [GOOD, REVOKED] = [0, 1];

/** As RFC 5019 §2.1 has it: SHA-1 identifies the certificate, and there is no nonce, since replies are made ahead. */
export async function askOcsp(client: Client, url: string, issued: Issued): Promise<Status> {
  const id = await CertID.create(issued.certificate, { issuerCertificate: issued.issuer, hashAlgorithm: 'SHA-1' });
  const requestList = sequence(sequence(bytesOf(id)));
  return client({
    service: `The OCSP responder for the ${labelOf(issued.certificate)}`,
    url,
    post: { type: 'application/ocsp-request', body: sequence(sequence(requestList)) },
    maxBytes: 2 ** 20,
    read: (reply) => statusIn(reply, id, issued.issuer),
  });
}

async function statusIn(reply: Buffer, id: CertID, issuer: Certificate): Promise<Status> {
  const { responseStatus, responseBytes } = OCSPResponse.fromBER(new Uint8Array(reply));
  const code = responseStatus.valueBlock.valueDec;
  if (code !== 0 || !responseBytes) throw new BadReply(`gave no status (code ${code})`);
  const response = BasicOCSPResponse.fromBER(responseBytes.response.getValue());
  const signer = await signerOf(response, issuer);
  const answer = response.tbsResponseData.responses.find(({ certID }) => certID.isEqual(id));
  const status = answer?.certStatus.idBlock.tagNumber;
  if (!answer || (status !== GOOD && status !== REVOKED)) throw new BadReply('does not know it');
  checkCurrent(answer.thisUpdate, answer.nextUpdate);
  return {
    kind: 'ocsps',
    proof: reply,
    isRevoked: status === REVOKED,
    delegate: signer === issuer ? undefined : signer,
  };
}

/** §4.2.2.2: the issuer itself, or a responder that it certified for the purpose. */
async function signerOf(response: BasicOCSPResponse, issuer: Certificate): Promise<Certificate> {
  const { tbsResponseData, signature, signatureAlgorithm, certs = [] } = response;
  const signed = new Uint8Array(tbsResponseData.tbsView);
  const now = new Date();
  const responders = certs.filter(
    (one) => hasPurpose(one, OCSP_SIGNING) && one.notBefore.value <= now && now <= one.notAfter.value,
  );
  for (const candidate of [issuer, ...responders]) {
    // A key of another kind throws.
    const hasSigned = await getCrypto(true)
      .verifyWithPublicKey(signed, signature, candidate.subjectPublicKeyInfo, signatureAlgorithm)
      .catch(() => false);
    if (hasSigned && (candidate === issuer || (await candidate.verify(issuer)))) return candidate;
  }
  throw new BadReply('sent a reply that the issuer did not authorise');
}
