import { execFileSync } from 'node:child_process';
import { describe, expect } from 'vitest';
import { LEVELS } from '../../../../src/core/pdf/pades/level.ts';
import { load } from '../../../support/document.ts';
import { makePdf } from '../../../support/pdf.ts';
import { needing } from '../../../support/programs.ts';
import { authorityOf, protectedCopy, sharedPki, signPdf, withValidationData } from '../../../support/sign.ts';
import { objections, pyhanko, qpdfCheck, VALIDATORS } from '../../../support/verdicts.ts';

const test = needing(...VALIDATORS, 'qpdf');
const started = sharedPki();

function containerOf(pdf) {
  const input = Buffer.from(/\/Contents <(\w+)>/.exec(pdf.toString('latin1'))[1], 'hex');
  return String(execFileSync('openssl', ['cms', '-cmsout', '-print', '-inform', 'DER'], { input }));
}

async function expectAccepted(pki, signed, level, password = undefined) {
  expect(await objections(signed, { ca: pki.root.file, password, level })).toEqual([]);
  expect(await qpdfCheck(signed, password)).toMatchObject({ status: 0 });
}

describe.each([
  ['B-B', 'rsa', 'p521', 'crl'],
  ['B-T', 'p256', 'rsa', 'ocsp'],
  ['B-LT', 'p384', 'rsa', 'ocsp'],
  ['B-LTA', 'rsa', 'p256', 'delegated-ocsp'],
])('%s', (level, keyType, otherKeyType, source) => {
  test(`by a ${keyType} key with revocation lists is accepted by pdfsig and pyHanko`, async () => {
    const pki = await started();
    const signed = await signPdf(pki, makePdf(), { level, signer: pki.issue({ keyType }) });
    const holds = [
      containerOf(signed).includes('id-smime-aa-timeStampToken'),
      signed.includes('/DSS'),
      signed.includes('/DocTimeStamp'),
    ];
    expect(holds).toEqual([1, 2, 3].map((rank) => LEVELS.indexOf(level) >= rank));
    await expectAccepted(pki, signed, level);
  });

  test(`by a ${otherKeyType} key with ${source} is accepted on an encrypted file`, async () => {
    const [pki, password] = [await started(), 'pässword'];
    const signer = pki.issue({ keyType: otherKeyType, revocation: [source] });
    const signed = await signPdf(pki, protectedCopy(makePdf(), password), {
      level,
      signer,
      password,
      reason: 'Enrolment',
    });
    expect(signed.toString('latin1')).not.toMatch(/Enrolment|Signature1|MARKER|Test Issuing CA/);
    await expectAccepted(pki, signed, level, password);
  });
});

test('both validators object to a signed file that was altered', async () => {
  const pki = await started();
  const signed = await signPdf(pki, makePdf());
  signed.write('FORGED', signed.indexOf('MARKER'));
  expect(await objections(signed, { ca: pki.root.file })).toEqual([
    expect.stringContaining('Digest Mismatch'),
    expect.stringContaining('INVALID'),
  ]);
});

test("pyHanko's long-term profile objects to a file without revocation data", async () => {
  const pki = await started();
  const pdf = await signPdf(pki, makePdf(), { level: 'B-T' });
  const bare = withValidationData({ pdf, certificates: pki.timestamper.chain, crls: [], ocsps: [] });
  expect(await pyhanko(bare, { ca: pki.root.file, level: 'B-LT' })).toMatchObject([{ valid: false }]);
});

test('the time is in the signature dictionary, and there is no signing-time attribute', async () => {
  const signed = await signPdf(await started(), makePdf(), { time: new Date('2031-02-03T04:05:06Z') });
  expect(signed.toString('latin1')).toMatch(/\/M ?\(D:20310203040506/);
  const attributes = containerOf(signed)
    .split('signedAttrs:')[1]
    .match(/(?<=object: )\S+/g);
  expect(attributes).toEqual(['contentType', 'messageDigest', 'id-smime-aa-signingCertificateV2']);
});

test('a certification that allows no changes survives its own long-term updates', async () => {
  const pki = await started();
  const signed = await signPdf(pki, makePdf(), { level: 'B-LTA', certify: 1 });
  const document = load(signed);
  const certification = document.dict(document.dict(document.catalog.get('Perms')).get('DocMDP'));
  expect(certification.get('Reference')[0].get('TransformParams').get('P')).toBe(1);
  const verdicts = await pyhanko(signed, { ca: pki.root.file });
  expect(verdicts).toMatchObject([{ valid: true, text: expect.stringContaining('LTA_UPDATES') }]);
});

test('the security store holds each item once', async () => {
  const pki = await started();
  const data = await authorityOf(pki).validationData(pki.issue().chain);
  const document = load(withValidationData({ pdf: withValidationData({ pdf: makePdf(), ...data }), ...data }));
  const store = document.dict(document.catalog.get('DSS'));
  expect(['Certs', 'CRLs', 'OCSPs'].map((key) => document.list(store.get(key)).length)).toEqual([3, 2, 0]);
});

test('a revoked certificate makes no long-term signature', async () => {
  const pki = await started();
  const signer = pki.issue();
  pki.revoke(signer);
  await expect(signPdf(pki, makePdf(), { level: 'B-LT', signer })).rejects.toThrow('is revoked');
});
