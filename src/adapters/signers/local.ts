import { type KeyObject, sign } from 'node:crypto';
import { promisify } from 'node:util';
import { algorithmOf } from '../../core/pki/algorithm.ts';
import { identityOf } from './identity.ts';
import type { ReadyDocumentSigner } from './signer.ts';

const signOffThread = promisify(sign);

/** Signs with a key in this process's memory. The caller vouches that `chain` starts with its certificate. */
export function localSigner(key: KeyObject, chain: Buffer[]): ReadyDocumentSigner {
  const { hash } = algorithmOf(chain[0] ?? Buffer.alloc(0));
  return { ...identityOf(chain), sign: (bytes) => signOffThread(hash, bytes, key), close: async () => {} };
}
