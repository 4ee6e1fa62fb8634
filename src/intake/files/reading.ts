import { hash } from 'node:crypto';
import { namedSecret } from '../../adapters/secrets/named.ts';
import type { SecretSource } from '../../adapters/secrets/sources.ts';
import type { Fingerprint, Input } from '../../adapters/threads/input.ts';
import { JobError } from '../../core/errors.ts';
import type { Settings } from '../../core/settings/settings.ts';
import { secretSchema } from '../../core/settings/signers.ts';
import { type Document, passwordsOf, type Unpacking } from './documents.ts';

/** Reads a document, be it a file, a member of a container, or only in memory. */
export async function fingerprintDocument(document: Document, reading: Unpacking): Promise<Input> {
  const { path, id, bytes, member, failure } = document;
  const { pool, unpacker, maxFileSize: maxSize, secrets, signal } = reading;
  if (failure) throw new JobError(failure.errorClass, failure.reason);
  if (member)
    return {
      ...(await unpacker.fingerprint(member, passwordsOf([...document.secrets, ...secrets()], path, signal, id))),
      path,
    };
  if (!bytes) return { ...(await pool.run('fingerprint', { path, maxSize }, { signal })), path };
  if (bytes.length > maxSize) throw new JobError('limit_exceeded', `It has over ${maxSize} bytes. Raise maxFileSize.`);
  return { sha256: hash('sha256', bytes), size: bytes.length, path };
}

/** Lends `use` a document that has been fingerprinted. */
export function withDocument<T>(
  { path, id, bytes, member, secrets: own }: Document,
  found: Fingerprint & Pick<Input, 'stamp'>,
  { unpacker, secrets, signal }: Unpacking,
  use: (input: Input) => Promise<T>,
): Promise<T> {
  if (!member) return use({ ...found, path, bytes });
  const passwords = passwordsOf([...own, ...secrets()], path, signal, id);
  return unpacker.withInput(member, { ...found, path, passwords, signal }, use);
}

/** For a list's column `secret`: a configured secret, or `vault:MOUNT/PATH#FIELD`. Nothing is fetched yet. */
export function listSecrets(configured: (name: string) => SecretSource | undefined, { vaultServer }: Settings) {
  const entries = new Map<string, SecretSource | undefined>();
  function entryNamed(name: string): SecretSource | undefined {
    const [, vault, field = 'password'] = /^vault:([^#]+)(?:#(.+))?$/i.exec(name) ?? [];
    const { data } = secretSchema.safeParse({ vault, field });
    return data && namedSecret('The list', data, vaultServer);
  }
  return (name: string): SecretSource | undefined => {
    if (!entries.has(name)) entries.set(name, configured(name) ?? entryNamed(name));
    return entries.get(name);
  };
}
