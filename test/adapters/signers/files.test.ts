import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, vi } from 'vitest';
import { scratch } from '../../support/folders.ts';
import { startPki } from '../../support/pki.ts';
import { needing } from '../../support/programs.ts';
import { open, openssl, refusal, shared, signsFor } from './support.ts';

const PASSWORD = ' pässwörd €7 ';
const pki = shared(startPki, (peer) => peer.close());
const test = needing('openssl');

describe('a PKCS#12 file', () => {
  function archive({ keyFile, chainFile }, options = '', password = PASSWORD) {
    const at = scratch();
    const contents = ['-inkey', keyFile, '-in', chainFile, ...options.split(' ').filter(Boolean)];
    openssl('pkcs12', '-export', ...contents, '-passout', `pass:${password}`, '-out', at('key.p12'));
    return { type: 'pkcs12', file: at('key.p12'), passwordFile: at.write('password', `${password}\r\n`) };
  }

  for (const [protection, options] of Object.entries({
    'AES-256': '',
    'AES-128 and a SHA-512 MAC': '-keypbe aes-128-cbc -certpbe aes-128-cbc -macalg sha512',
    '40-bit RC2 and 3DES': '-legacy',
    '3DES alone': '-legacy -descert',
    '128-bit RC2 and two-key 3DES': '-legacy -keypbe PBE-SHA1-RC2-128 -certpbe PBE-SHA1-2DES -nomaciter',
    'a MAC alone': '-keypbe NONE -certpbe NONE',
    'no MAC': '-nomac',
  })) {
    test(`with ${protection} opens with its password and no other`, async () => {
      for (const keyType of ['rsa', 'p256']) {
        const issued = (await pki()).issue({ keyType });
        const config = archive(issued, options);
        const signer = await open(config);
        expect(signer.chain).toEqual(issued.chain);
        expect(await signsFor(signer, issued.certificate)).toBe(true);

        const message = await refusal({ ...config, passwordFile: scratch().write('password', 'mistaken') });
        expect(message).toMatch(/^signers\.office\.passwordFile: the password does not open/);
        expect(message).not.toContain('mistaken');
      }
    });
  }

  needing('openssl', 'certutil')('opens in the indefinite-length BER that Firefox exports', async () => {
    const issued = (await pki()).issue({ keyType: 'rsa' });
    const [config, at] = [archive(issued, '-name office', 'secret'), scratch()];
    execFileSync('certutil', ['-N', '-d', at(), '--empty-password']);
    execFileSync('pk12util', ['-d', at(), '-W', 'secret', '-i', config.file]);
    execFileSync('pk12util', ['-d', at(), '-W', 'secret', '-n', 'office', '-o', at('nss.p12')]);
    expect((await open({ ...config, file: at('nss.p12') })).chain).toEqual(issued.chain);
  });

  test('takes its password from a variable, or needs none', async () => {
    const issued = (await pki()).issue();
    const { type, file } = archive(issued);
    expect(await refusal({ type, file })).toContain('needs a password');
    expect(await refusal({ type, file, passwordEnv: 'hunter2' })).toBe(
      'signers.office.passwordEnv: the variable that it names is not set.',
    );
    vi.stubEnv('KEY_PASSWORD', PASSWORD);
    onTestFinished(() => vi.unstubAllEnvs());
    expect((await open({ type, file, passwordEnv: 'KEY_PASSWORD' })).chain).toEqual(issued.chain);
    expect((await open({ type, file: archive(issued, '-legacy', '').file })).chain).toEqual(issued.chain);
  });

  test('is refused if it is missing, damaged, incomplete or in an unknown cipher', async () => {
    const [issued, at] = [(await pki()).issue(), scratch()];
    const config = archive(issued);
    const half = at.write('half', readFileSync(config.file).subarray(0, 900));
    expect(await refusal({ ...config, file: at('absent') })).toMatch(/signers\.office\.file.*ENOENT/);
    for (const file of [half, issued.keyFile, at.write('empty', ''), at.write('certificate', issued.certificate)]) {
      expect(await refusal({ ...config, file })).toMatch(/^signers\.office\.file: .* is not a PKCS#12 file/);
    }
    expect(await refusal(archive(issued, '-nokeys'))).toContain('holds 0 private keys');
    expect(await refusal(archive(issued, '-nocerts'))).toContain('does not match any certificate');
    expect(await refusal(archive(issued, '-keypbe camellia-256-cbc'))).toContain('unsupported algorithm');
  });
});

describe('a PEM key', () => {
  for (const type of ['pkcs8', 'sec1']) {
    test(`encrypted as ${type} opens with its password and no other`, async () => {
      const [issued, at] = [(await pki()).issue(), scratch()];
      const keyFile = at.write(
        'key',
        issued.key.export({ type, format: 'pem', cipher: 'aes-256-cbc', passphrase: PASSWORD }),
      );
      const config = { type: 'pem', keyFile, certificateFile: at.write('der', issued.certificate) };
      const signer = await open({ ...config, passwordFile: at.write('right', PASSWORD) });
      expect(await signsFor(signer, issued.certificate)).toBe(true);
      expect(await refusal({ ...config, passwordFile: at.write('wrong', 'x') })).toContain('does not open');
      expect(await refusal(config)).toContain('needs a password');
    });
  }

  test('may share a file with its certificates, of which the current one is taken', async () => {
    const [issued, at] = [(await pki()).issue(), scratch()];
    const older = openssl('req', '-x509', '-key', issued.keyFile, '-subj', '/CN=Old', '-days', '1');
    const file = at.write('all.pem', older + issued.keyPem + issued.chainPem);
    expect((await open({ type: 'pem', keyFile: file, certificateFile: file })).chain).toEqual(issued.chain);
  });

  test('is refused by the setting whose file is missing or holds something else', async () => {
    const { keyFile, file } = (await pki()).issue();
    const config = { type: 'pem', keyFile, certificateFile: file };
    for (const setting of ['keyFile', 'certificateFile', 'passwordFile']) {
      expect(await refusal({ ...config, [setting]: scratch()('absent') })).toContain(`signers.office.${setting}`);
    }
    expect(await refusal({ ...config, keyFile: file })).toContain('must hold a private key');
    expect(await refusal({ ...config, certificateFile: keyFile })).toContain('must hold certificates');
  });

  for (const [key, fault] of Object.entries({
    'rsa:1024': 'a weak key (1024 bits)',
    ed25519: 'an unsupported key (ed25519)',
    'rsa-pss': 'an unsupported key (rsa-pss)',
    'ec -pkeyopt ec_paramgen_curve:secp256k1': 'an unsupported key (secp256k1)',
  })) {
    test(`is refused as ${fault}`, async () => {
      const at = scratch();
      openssl(
        'req',
        '-x509',
        '-nodes',
        '-subj',
        '/O=Office',
        '-keyout',
        at('key'),
        '-out',
        at('cert'),
        '-newkey',
        ...key.split(' '),
      );
      const message = await refusal({ type: 'pem', keyFile: at('key'), certificateFile: at('cert') });
      expect(message).toContain(`signers.office: the certificate of "O=Office" has ${fault}`);
    });
  }
});
