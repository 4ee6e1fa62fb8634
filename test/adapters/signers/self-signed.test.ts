import { spawnSync } from 'node:child_process';
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { expect, test } from 'vitest';
import { makeSelfSigned } from '../../../src/adapters/signers/self-signed.ts';
import { localSigner } from '../../../src/adapters/signers/signer.ts';
import { scratch } from '../../support/folders.ts';
import { makePdf } from '../../support/pdf.ts';
import { needing, PATH } from '../../support/programs.ts';
import { signUsing } from '../../support/sign.ts';
import { call, openssl } from './support.ts';

const signerOf = ({ key, certificate }) =>
  localSigner(createPrivateKey({ key, format: 'der', type: 'pkcs8' }), [certificate]);

/** A folder with `signed.pdf`, its certificate `ours`, and a namesake's, `other`. */
async function signedPdf() {
  const at = scratch();
  const signer = signerOf(makeSelfSigned('Northfield School', new Date()));
  const options = { chain: signer.chain, level: 'B-B', time: new Date() };
  at.write('signed.pdf', await signUsing((bytes) => signer.sign(bytes, call()), makePdf(), options));
  at.write('ours', signer.chain[0]);
  at.write('other', makeSelfSigned('Northfield School', new Date()).certificate);
  return (program, ...args) =>
    spawnSync(program, args, { cwd: at(), env: { PATH, HOME: at() }, encoding: 'utf8' }).stdout;
}

test.each([
  ['2026-03-01T12:00:00.500Z', '2026-03-01T11:00:00Z', '2036-03-01T12:00:00Z'],
  ['2045-03-01T12:00:00.500Z', '2045-03-01T11:00:00Z', '2055-03-01T12:00:00Z'],
])('a certificate made at %s lasts ten years', (now, from, to) => {
  const certificate = new X509Certificate(makeSelfSigned('Office', new Date(now)).certificate);
  expect([certificate.validFrom, certificate.validTo].map(Date.parse)).toEqual([from, to].map(Date.parse));
  expect(certificate.publicKey.asymmetricKeyDetails).toEqual({ namedCurve: 'prime256v1' });
  expect(certificate.verify(certificate.publicKey)).toBe(true);
});

test('the name may be in any script, and is cut to the 64 characters that X.509 allows', () => {
  const nameFor = (name) => signerOf(makeSelfSigned(name, new Date())).name;
  expect(nameFor('Szkoła "Łąka", 𠮷田 + Co')).toBe('Szkoła "Łąka", 𠮷田 + Co');
  expect(nameFor('é'.repeat(70))).toBe('é'.repeat(64));
});

needing('openssl')('the key may sign documents and be a root, with no CA below it', () => {
  const file = scratch().write('certificate', makeSelfSigned('Office', new Date()).certificate);
  expect(String(openssl('x509', '-in', file, '-noout', '-ext', 'keyUsage,basicConstraints'))).toMatch(
    /CA:TRUE, pathlen:0\n.*critical\s+Digital Signature, Non Repudiation, Certificate Sign\n/,
  );
});

needing('pdfsig', 'certutil')('pdfsig trusts a signature once NSS trusts its certificate', async () => {
  const run = await signedPdf();
  const verdict = () => run('pdfsig', '-nssdir', 'sql:.', 'signed.pdf');
  run('certutil', '-N', '-d', 'sql:.', '--empty-password');
  expect(verdict()).toMatch(/Signature is Valid[\s\S]*issuer (isn't Trusted|is unknown)/);
  run('certutil', '-A', '-d', 'sql:.', '-n', 'office', '-t', ',C,', '-i', 'ours');
  expect(verdict()).toContain('Certificate is Trusted');
});

needing('pyhanko')("pyHanko trusts a signature under its certificate, and not under a namesake's", async () => {
  const run = await signedPdf();
  const verdict = (root) => run('pyhanko', 'sign', 'validate', '--trust-replace', '--trust', root, 'signed.pdf');
  expect(verdict('ours')).toContain('INTACT:TRUSTED,UNTOUCHED');
  expect(verdict('other')).toContain('INTACT:UNTRUSTED');
});
