import type { X509Certificate } from 'node:crypto';
import { vaultClient } from '../hashicorp/client.ts';
import { transitSign, versionsOf } from '../hashicorp/transit.ts';
import { isOutage, messageOf, UsageError } from '../lifecycle/errors.ts';
import { algorithmOf } from '../pki/algorithm.ts';
import { certifies, chainAmong, readCertificates } from './chain.ts';
import type { SignerConfigOf, VaultServerConfig } from './config.ts';
import { checkedDocumentSigner, type ReadyDocumentSigner } from './signer.ts';

/** Many requests share one probe. */
const PROBE_LASTS = 1000;

/** Signs with the version of a Transit key that the certificate is for, however often the key is rotated. */
export async function vaultSigner(
  setting: string,
  config: SignerConfigOf<'vault'>,
  server: VaultServerConfig | undefined,
): Promise<ReadyDocumentSigner> {
  const certificates = readCertificates(`${setting}.certificateFile`, config.certificateFile);
  const vault = vaultClient(setting, server);
  const versions = await versionsOf(vault, config).catch((error) => {
    throw new UsageError(messageOf(error));
  });
  if (versions.length === 0) throw new UsageError(`${setting}.key: it is neither RSA nor ECDSA. Name a key that is.`);

  const versionFor = (each: X509Certificate) => versions.find(({ publicKey }) => certifies(each, publicKey));
  const chain = chainAmong(certificates, (each) => versionFor(each) !== undefined);
  const certificate = certificates.find(({ raw }) => chain[0]?.equals(raw));
  const found = certificate && versionFor(certificate);
  if (!found) {
    throw new UsageError(
      `${setting}.certificateFile: it does not match any version of the key. Use the key's certificate.`,
    );
  }
  const { version, retired } = found;
  if (retired) {
    throw new UsageError(
      `${setting}.certificateFile: Vault has retired its key, version ${version}. Certify a newer one.`,
    );
  }
  const sign = (bytes: Buffer, { signal }: { signal: AbortSignal }) =>
    transitSign(vault, { ...config, version, ...algorithmOf(certificate.raw) }, bytes, signal);

  let probing: Promise<void> | undefined;
  async function probe(): Promise<void> {
    try {
      await versionsOf(vault, config);
    } catch (error) {
      if (isOutage(error)) throw error;
    } finally {
      setTimeout(() => (probing = undefined), PROBE_LASTS).unref();
    }
  }
  return { ...checkedDocumentSigner({ chain, sign }, setting), check: () => (probing ??= probe()) };
}
