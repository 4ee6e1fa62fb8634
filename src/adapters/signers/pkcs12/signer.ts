import { KeyObject, X509Certificate } from 'node:crypto';
import { UsageError } from '../../../core/errors.ts';
import type { SignerConfigOf } from '../../../core/settings/signers.ts';
import { readCredential } from '../../system/credential.ts';
import { readNamedFile } from '../../system/files.ts';
import { certifies, chainInFile } from '../chain.ts';
import type { ReadyDocumentSigner } from '../signer.ts';
import { heldKeySigner, wrongPassword } from '../signer.ts';
import { type Item, openArchive } from './archive.ts';
import { UnsupportedAlgorithm } from './encryption.ts';

export function pkcs12Signer(setting: string, config: SignerConfigOf<'pkcs12'>): ReadyDocumentSigner {
  const password = readCredential(setting, 'password', config);
  const items = readArchive(`${setting}.file`, config.file, password.value ?? '');
  if (!items) throw wrongPassword(password, config.file);

  const subject = `${setting}.file: ${config.file}`;
  const keys = items.filter((item) => item instanceof KeyObject);
  const [key] = keys;
  if (!key || keys.length > 1)
    throw new UsageError(`${subject} holds ${keys.length} private keys. Export it with one.`);
  const certificates = items.filter((item) => item instanceof X509Certificate);
  const chain = chainInFile(`${setting}.file`, certificates, (certificate) => certifies(certificate, key));
  if (chain.length > 0) return heldKeySigner(setting, key, chain);
  throw new UsageError(`${subject} holds a key that does not match any certificate in it. Export the two together.`);
}

function readArchive(setting: string, path: string, password: string): Item[] | undefined {
  const file = readNamedFile(path, `the PKCS#12 file (${setting})`);
  try {
    return openArchive(file, password);
  } catch (error) {
    const fault =
      error instanceof UnsupportedAlgorithm
        ? `uses an unsupported algorithm (${error.message}). Export it again with AES`
        : 'is not a PKCS#12 file, or is damaged. Export it again';
    throw new UsageError(`${setting}: ${path} ${fault}.`, { cause: error });
  }
}
