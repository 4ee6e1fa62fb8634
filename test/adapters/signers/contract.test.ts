import { describe, expect } from 'vitest';
import { scratch, sha256 } from '../../support/folders.ts';
import { startPki } from '../../support/pki.ts';
import { needing } from '../../support/programs.ts';
import { SOFTHSM, softToken } from '../../support/softhsm.ts';
import { startVault } from '../../support/vault.ts';
import { BYTES, call, open, openssl, refusal, shared, signsFor } from './support.ts';

const DAY = 86_400_000;
const pki = shared(startPki, (peer) => peer.close());
const vault = shared(startVault, (peer) => peer.stop());

/** Each puts a key and a file of certificates where its adapter finds them, and gives the arguments that open it. */
const ADAPTERS = {
  pem: { needs: [], install: ({ keyFile }, certificateFile) => [{ type: 'pem', keyFile, certificateFile }] },
  pkcs12: {
    needs: [],
    install({ keyFile }, certificateFile) {
      const file = scratch()('key.p12');
      openssl('pkcs12', '-export', '-inkey', keyFile, '-in', certificateFile, '-passout', 'pass:', '-out', file);
      return [{ type: 'pkcs12', file }];
    },
  },
  pkcs11: {
    needs: SOFTHSM,
    install: ({ keyPem }, certificateFile) => [{ ...softToken(keyPem).config, certificateFile }],
  },
  vault: {
    needs: ['vault'],
    async install({ key }, certificateFile) {
      const { importKey, server } = await vault();
      return [{ type: 'vault', key: await importKey(key), certificateFile }, server];
    },
  },
};

describe.each(Object.entries(ADAPTERS))('a %s signer', (type, { needs, install }) => {
  const test = needing('openssl', ...needs);
  const issue = async (options) => (await pki()).issue(options);

  for (const [keyType, hash] of Object.entries({ rsa: 'sha256', p256: 'sha256', p384: 'sha384', p521: 'sha512' })) {
    test(`signs many things at once with ${keyType}, and gives its chain in order`, async () => {
      const { root, intermediate, timestamper } = await pki();
      const issued = await issue({ keyType, name: 'Zoë Łukasik, Registrar' });
      const jumbled = scratch().write('all.pem', root.pem + timestamper.pem + issued.pem + intermediate.pem);
      const signer = await open(...(await install(issued, jumbled)));

      expect(signer).toMatchObject({
        chain: issued.chain,
        keyId: sha256(issued.certificate),
        name: 'Zoë Łukasik, Registrar',
      });
      const messages = Array.from({ length: 16 }, (_, index) => Buffer.from(`message ${index}`));
      const results = await Promise.all(messages.map((bytes) => signsFor(signer, issued.certificate, hash, bytes)));
      expect(results).toEqual(messages.map(() => true));
    });
  }

  // openssl will not export such a pair. files.test.ts has the nearest case.
  for (const keyType of type === 'pkcs12' ? [] : ['rsa', 'p256']) {
    test(`refuses the certificate of another ${keyType} key`, async () => {
      const installed = await install(await issue({ keyType }), (await issue({ keyType })).chainFile);
      expect(await refusal(...installed)).toMatch(/^signers\.office\.certificateFile: it does not match/);
    });
  }

  for (const [fault, options] of Object.entries({
    expired: { notBefore: new Date(Date.now() - 2 * DAY), notAfter: new Date(Date.now() - DAY) },
    'is not valid before': { notBefore: new Date(Date.now() + DAY) },
    'has a key usage that forbids signing': { keyUsage: 'keyAgreement' },
  })) {
    test(`refuses a certificate that ${fault}`.replace(/ before$/, ' yet'), async () => {
      const issued = await issue(options);
      const message = await refusal(...(await install(issued, issued.chainFile)));
      expect(message).toContain(`signers.office: the certificate of "Test Signer" ${fault}`);
    });
  }

  test('gives up with the reason of its signal, and signs again afterwards', async () => {
    const issued = await issue({ keyUsage: 'nonRepudiation' });
    const signer = await open(...(await install(issued, issued.file)));
    await expect(signer.sign(BYTES, call(AbortSignal.abort('cancelled')))).rejects.toBe('cancelled');
    expect(await signsFor(signer, issued.certificate)).toBe(true);
  });
});
