import type { X509Certificate } from 'node:crypto';
import { isOutage, messageOf, UsageError } from '../../core/errors.ts';
import { algorithmOf } from '../../core/pki/algorithm.ts';
import type { HashicorpConfig, SignerConfigOf } from '../../core/settings/signers.ts';
import { hashicorpClient, PROBE_LIMIT_MS } from '../hashicorp/client.ts';
import { checkRightToSign, fetchVersions, type KeyVersion, transitSign } from '../hashicorp/transit.ts';
import { asOutage, SignerDown, sharedProbe } from '../system/outage.ts';
import { certifies, chainInFile, readCertificates } from './chain.ts';
import { checkedDocumentSigner, type ReadyDocumentSigner } from './signer.ts';

/** Signs with the version of a Transit key that the certificate is for, however often the key is rotated. */
export async function hashicorpSigner(
  setting: string,
  config: SignerConfigOf<'vault'>,
  server: HashicorpConfig | undefined,
): Promise<ReadyDocumentSigner> {
  const certificates = readCertificates(`${setting}.certificateFile`, config.certificateFile);
  const vault = hashicorpClient(setting, server);
  const refuse = (error: unknown): never => {
    throw new (isOutage(error) ? SignerDown : UsageError)(messageOf(error), { cause: error });
  };
  const versions = await fetchVersions(vault, config).catch(refuse);
  if (versions.length === 0) throw new UsageError(`${setting}.key: it is neither RSA nor ECDSA. Name a key that is.`);

  const chain = chainInFile(`${setting}.certificateFile`, certificates, (each) =>
    versions.some(({ publicKey }) => certifies(each, publicKey)),
  );
  const certificate = certificates.find(({ raw }) => chain[0]?.equals(raw));
  const version = certifiedVersion(setting, certificate, versions);
  await checkRightToSign(vault, config).catch(refuse);

  const key = { ...config, version, ...algorithmOf(chain[0] as Buffer) };
  const sign = (bytes: Buffer, { signal }: { signal: AbortSignal }) =>
    transitSign(vault, key, bytes, signal).catch((error) => (signal.aborted ? Promise.reject(error) : asOutage(error)));
  async function probe(): Promise<void> {
    const [current] = await Promise.all([
      fetchVersions(vault, config, PROBE_LIMIT_MS),
      checkRightToSign(vault, config),
    ]);
    certifiedVersion(setting, certificate, current);
  }
  return { ...checkedDocumentSigner({ chain, sign }, setting), check: sharedProbe(probe) };
}

function certifiedVersion(setting: string, certificate: X509Certificate | undefined, versions: KeyVersion[]): number {
  const found = certificate && versions.find(({ publicKey }) => certifies(certificate, publicKey));
  if (found && !found.retired) return found.version;
  const fault = found
    ? `Vault has retired its key, version ${found.version}. Certify a newer one`
    : "it does not match any version of the key. Use the key's certificate";
  throw new UsageError(`${setting}.certificateFile: ${fault}.`);
}
