import { createPrivateKey, sign } from 'node:crypto';
import { makeSelfSigned } from '../../src/adapters/signers/self-signed.ts';
import { watchedSigner } from '../support/library.ts';

const { keys } = watchedSigner();
const identity = makeSelfSigned('Registry', new Date());
const documentKey = createPrivateKey({ key: identity.key, type: 'pkcs8', format: 'der' });

/** Both signers, and what they have `seen`, as the checker takes it. */
export function watchedSigners() {
  const [signer, documentSignerCalls] = [watchedSigner(undefined, keys), []];
  const documentSigner = {
    chain: [identity.certificate],
    async sign(bytes, { idempotencyKey }) {
      documentSignerCalls.push({ bytes, idempotencyKey });
      return sign('sha256', bytes, documentKey);
    },
  };
  return {
    signer,
    documentSigner,
    seen: { signerCalls: signer.calls, documentSignerCalls, publicKey: keys.publicKey },
  };
}
