import type { KeyObject } from 'node:crypto';
import { UsageError } from '../../core/errors.ts';
import type { Credential } from '../system/credential.ts';
import { localSigner } from './local.ts';
import { checkedDocumentSigner, type DocumentSigner, type ReadyDocumentSigner } from './signer.ts';

/** A signer for a key that was read from a file. */
export function heldKeySigner(setting: string, key: KeyObject, chain: Buffer[]): ReadyDocumentSigner {
  // The checks come first, since they name the setting when the key is of a kind that cannot be used.
  let local: DocumentSigner;
  const checked = checkedDocumentSigner({ chain, sign: (bytes, call) => local.sign(bytes, call) }, setting);
  local = localSigner(key, chain);
  return checked;
}

export function wrongPassword({ setting, value }: Credential, path: string, options?: ErrorOptions): UsageError {
  const fault =
    value === undefined
      ? `${path} needs a password. Set this, or passwordEnv`
      : `the password does not open ${path}. Check the password`;
  return new UsageError(`${setting}: ${fault}.`, options);
}
