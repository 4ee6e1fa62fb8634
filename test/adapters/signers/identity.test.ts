import { expect, test } from 'vitest';
import { identityOf } from '../../../src/adapters/signers/identity.ts';
import { makeSelfSigned } from '../../../src/adapters/signers/self-signed.ts';

test.each(['Smith, Jones + "Co" <a;b>', ' #Zoë \\41 ', 'two\nCN=lines'])(
  "a signer's name %j is read as it is",
  (name) => {
    expect(identityOf([makeSelfSigned(name, new Date()).certificate]).name).toBe(name);
  },
);
