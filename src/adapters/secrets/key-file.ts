import { createPrivateKey, KeyObject, X509Certificate } from 'node:crypto';
import { orUndefined, UsageError } from '../../core/errors.ts';
import type { RecipientKey } from '../../core/pdf/decrypt/candidates.ts';
import { type Item, openArchive } from '../signers/pkcs12/archive.ts';
import { UnsupportedAlgorithm } from '../signers/pkcs12/encryption.ts';
import { readNamedFile } from '../system/files.ts';

const PEM_BLOCK = /-----BEGIN ([A-Z\d ]+)-----[\s\S]*?-----END \1-----/g;

/** The keys in a PKCS#12 or PEM file, or nothing if no passphrase opens it. `setting` is what named the file. */
export async function readKeyFile(
  setting: string,
  path: string,
  passphrases: Iterable<string> | AsyncIterable<string>,
): Promise<RecipientKey[] | undefined> {
  const file = readNamedFile(path, `the key (${setting})`);
  try {
    for await (const passphrase of passphrases) {
      const items = open(`${setting}: ${path}`, file, passphrase);
      if (items) return paired(`${setting}: ${path}`, items);
    }
    return undefined;
  } finally {
    file.fill(0);
  }
}

function open(subject: string, file: Buffer, passphrase: string): Item[] | undefined {
  try {
    return file.includes('-----BEGIN ') ? openPem(file.toString('latin1'), passphrase) : openArchive(file, passphrase);
  } catch (error) {
    const fault =
      error instanceof UnsupportedAlgorithm
        ? `uses an unsupported algorithm (${error.message}). Export it again with AES`
        : 'is neither PKCS#12 nor PEM, or is damaged. Export the private key again';
    throw new UsageError(`${subject} ${fault}.`, { cause: error });
  }
}

function openPem(text: string, passphrase: string): Item[] | undefined {
  const items = [...text.matchAll(PEM_BLOCK)].flatMap(([block, label]): (Item | undefined)[] => {
    if (label === 'CERTIFICATE') return [new X509Certificate(block)];
    if (!label?.endsWith('PRIVATE KEY')) return [];
    const read = () => createPrivateKey({ key: block, passphrase });
    return [block.includes('ENCRYPTED') ? orUndefined(read) : read()];
  });
  return items.every((item) => item !== undefined) ? items : undefined;
}

/** A key that was certified twice is a recipient under either certificate. */
function paired(subject: string, items: Item[]): RecipientKey[] {
  const keys = items.filter((item) => item instanceof KeyObject).filter((key) => key.asymmetricKeyType === 'rsa');
  if (keys.length === 0)
    throw new UsageError(`${subject} holds no private RSA key. Name the file that has the certificate's key.`);
  const certificates = items.filter((item) => item instanceof X509Certificate);
  return keys.flatMap((key): RecipientKey[] => {
    const own = certificates.filter((certificate) => certificate.checkPrivateKey(key));
    return own.length > 0 ? own.map(({ raw }) => ({ key, certificate: raw })) : [{ key, certificate: undefined }];
  });
}
