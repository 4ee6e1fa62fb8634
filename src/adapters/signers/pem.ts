import { createPrivateKey, type KeyObject } from 'node:crypto';
import { UsageError } from '../../core/errors.ts';
import type { SignerConfigOf } from '../../core/settings/signers.ts';
import { readCredential } from '../system/credential.ts';
import { readNamedFile } from '../system/files.ts';
import { certifies, chainInFile, readCertificates } from './chain.ts';
import type { ReadyDocumentSigner } from './signer.ts';
import { heldKeySigner, wrongPassword } from './signer.ts';

export function pemSigner(setting: string, config: SignerConfigOf<'pem'>): ReadyDocumentSigner {
  const key = readKey(setting, config);
  const certificates = readCertificates(`${setting}.certificateFile`, config.certificateFile);
  const chain = chainInFile(`${setting}.certificateFile`, certificates, (certificate) => certifies(certificate, key));
  if (chain.length > 0) return heldKeySigner(setting, key, chain);
  throw new UsageError(`${setting}.certificateFile: it does not match the key in keyFile. Use that key's certificate.`);
}

function readKey(setting: string, config: SignerConfigOf<'pem'>): KeyObject {
  const password = readCredential(setting, 'password', config);
  const pem = readNamedFile(config.keyFile, `the key (${setting}.keyFile)`);
  try {
    return createPrivateKey({ key: pem, passphrase: password.value ?? '' });
  } catch (error) {
    if (pem.includes('ENCRYPTED')) throw wrongPassword(password, config.keyFile, { cause: error });
    throw new UsageError(`${setting}.keyFile: ${config.keyFile} must hold a private key as PEM.`, { cause: error });
  } finally {
    pem.fill(0);
  }
}
