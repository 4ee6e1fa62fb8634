import type { HashicorpConfig, SignerConfig } from '../../core/settings/signers.ts';
import type { RefusalFolder } from './pkcs11/refusals.ts';
import type { ReadyDocumentSigner } from './signer.ts';

/** Opens the signer that `setting` configures, or throws a UsageError that says what is wrong with it. */
export async function openSigner(
  setting: string,
  config: SignerConfig,
  vaultServer?: HashicorpConfig,
  refusedPins?: RefusalFolder,
): Promise<ReadyDocumentSigner> {
  switch (config.type) {
    case 'pem':
      return (await import('./pem.ts')).pemSigner(setting, config);
    case 'pkcs12':
      return (await import('./pkcs12/signer.ts')).pkcs12Signer(setting, config);
    case 'pkcs11':
      return (await import('./pkcs11/signer.ts')).pkcs11Signer(setting, config, refusedPins);
    case 'vault':
      return (await import('./hashicorp.ts')).hashicorpSigner(setting, config, vaultServer);
  }
}
