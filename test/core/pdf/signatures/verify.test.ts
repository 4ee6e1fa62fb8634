import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { openPdf } from '../../../../src/core/pdf/decrypt/open.ts';
import { bufferSource } from '../../../../src/core/pdf/file/source.ts';
import { hasSignatures } from '../../../../src/core/pdf/signatures/fields.ts';
import { verifyOpened } from '../../../../src/core/pdf/signatures/verify.ts';
import { makePdf, page, stream, text } from '../../../support/pdf.ts';
import { startPki } from '../../../support/pki.ts';
import { isInstalled, needing, PATH } from '../../../support/programs.ts';
import { authorityOf, protectedCopy, signPdf, withValidationData } from '../../../support/sign.ts';
import { fleetingSource, form, inDays, verify } from './support.ts';

const test = needing('openssl');
const SOUND = { intact: true, trusted: true, valid: true, problems: [] };
const untrusted = (problem) => ({ intact: true, trusted: false, problems: [expect.stringMatching(problem)] });
let pki;
beforeAll(async () => {
  if (isInstalled('openssl')) pki = await startPki();
});
afterAll(() => pki?.close());

const signedBy = (signer, level = 'B-B') => signPdf(pki, makePdf(), { signer, level });
const withData = (pdf, data) => withValidationData({ pdf, certificates: [], crls: [], ocsps: [], ...data });
const list = () => pki.answer('/crl/intermediate').body;

test('an empty signature field is not a signature', async () => {
  const unsigned = makePdf({ objects: form() });
  const has = (pdf) => hasSignatures(openPdf(bufferSource(pdf), []).reader);
  expect([has(makePdf()), has(unsigned), has(await signPdf(pki, unsigned))]).toEqual([false, false, true]);
  expect(verify(unsigned)).toEqual([]);
});

for (const keyType of ['rsa', 'p256', 'p384', 'p521']) {
  test(`a signature with ${keyType} is reported in full`, async () => {
    const signer = pki.issue({ keyType });
    expect(verify(await signedBy(signer), pki)).toEqual([
      {
        ...SOUND,
        field: 'Signature1',
        kind: 'signature',
        format: 'ETSI.CAdES.detached',
        signer: 'CN=Test Signer',
        certificateSha256: hash('sha256', signer.certificate),
        weak: false,
        coversWholeFile: true,
        laterChanges: 'none',
        changes: [],
        revocation: 'unknown',
        timestamp: null,
        level: 'B-B',
        certifies: null,
      },
    ]);
  });
}

for (const [level, changes] of [
  ['B-T', []],
  ['B-LT', ['validation_data']],
  ['B-LTA', ['timestamp', 'validation_data']],
]) {
  test(`${level} is recognised, encrypted or not, without asking any server`, async () => {
    const plain = await signPdf(pki, makePdf(), { level, certify: 1 });
    const encrypted = await signPdf(pki, protectedCopy(makePdf(), 'secret'), { level, password: 'secret' });
    const asked = pki.requests.length;
    const timestamp = { authority: 'CN=Test Timestamp Authority', intact: true, trusted: true };
    const archive = level === 'B-LTA' ? [{ ...SOUND, kind: 'timestamp', timestamp, level: null }] : [];
    for (const pdf of [plain, encrypted]) {
      const reports = verify(pdf, { ...pki, passwords: ['secret'] });
      expect(reports).toMatchObject([{ ...SOUND, level, changes, timestamp }, ...archive]);
    }
    expect(pki.requests).toHaveLength(asked);
  });
}

for (const layout of ['table', 'stream', 'hybrid']) {
  test(`a large file with a ${layout} cross-reference is checked in pieces, and its reader notes no repair`, async () => {
    const original = makePdf({ objects: { ...page(), 4: stream({}, ' '.repeat(300_000)) }, layout });
    const once = await signPdf(pki, protectedCopy(original, 'secret'), { password: 'secret' });
    for (const first of [once, await signPdf(pki, original)]) {
      const pdf = await signPdf(pki, first, { level: 'B-LT', password: 'secret' });
      const opened = openPdf(fleetingSource(pdf), ['secret']);
      const reports = verifyOpened(opened, { trust: pki.trust, passwords: ['secret'], now: new Date() });
      expect(reports).toMatchObject([SOUND, SOUND]);
      expect([...opened.reader.repairs]).toEqual([]);
    }
  });
}

test('a file with bytes before its header can be signed twice', async () => {
  const once = await signPdf(pki, Buffer.concat([text('junk\n'), makePdf()]));
  expect(verify(await signPdf(pki, once), pki)).toMatchObject([SOUND, SOUND]);
});

test('neither the root that a signature carries nor a namesake of it is trusted', async () => {
  const namesake = await startPki();
  onTestFinished(() => namesake.close());
  const pdf = await signedBy(pki.issue());
  for (const trust of [[], namesake.trust, [text('not a certificate')]]) {
    expect(verify(pdf, { trust })).toMatchObject([untrusted(/does not lead to a trusted certificate/)]);
  }
});

test('any certificate of the chain can be the trusted one', async () => {
  const signer = pki.issue();
  const pdf = await signedBy(signer);
  for (const certificate of signer.chain) expect(verify(pdf, { trust: [certificate] })).toMatchObject([SOUND]);
});

for (const [what, options, problem] of [
  ['has expired', { notBefore: inDays(-9), notAfter: inDays(-1) }, /expired on/],
  ['is not valid yet', { notBefore: inDays(1) }, /not valid before/],
  ['is only for encryption', { keyUsage: 'keyAgreement' }, /not for signing/],
  ['is only for servers', { extensions: ['extendedKeyUsage=serverAuth'] }, /extended key usage/],
  ['has an unknown critical extension', { extensions: ['1.2.3.4=critical,ASN1:NULL'] }, /restriction.*1\.2\.3\.4/],
]) {
  test(`a certificate that ${what} is not trusted`, async () => {
    expect(verify(await signedBy(pki.issue(options)), pki)).toMatchObject([untrusted(problem)]);
  });
}

const AS_CA = { keyUsage: 'keyCertSign', extensions: ['basicConstraints=critical,CA:true'] };
const CONSTRAINED = { ...AS_CA, extensions: [...AS_CA.extensions, 'nameConstraints=permitted;DNS:example.org'] };

for (const [what, options, hashName, expected] of [
  ['an authority is trusted', AS_CA, 'sha256', SOUND],
  ['another signer is not trusted', {}, 'sha256', untrusted(/may not issue certificates/)],
  ['an authority with SHA-1 is not trusted', AS_CA, 'sha1', untrusted(/issued with SHA-1/)],
  ['an expired authority is not trusted', { ...AS_CA, notAfter: inDays(-0.5) }, 'sha256', untrusted(/Middle" expired/)],
  ['an authority whose name constraints it meets is trusted', CONSTRAINED, 'sha256', SOUND],
]) {
  test(`a certificate issued by ${what}`, async () => {
    const [issuer, { key, keyFile }] = [pki.issue({ name: 'Middle', ...options }), pki.issue()];
    const line = ['req', '-x509', '-subj', '/CN=Leaf', '-config', '/dev/null', '-outform', 'DER', `-${hashName}`];
    const files = ['-key', keyFile, '-CA', issuer.file, '-CAkey', issuer.keyFile];
    const certificate = execFileSync('openssl', [...line, ...files], { env: { PATH }, stdio: 'pipe' });
    const pdf = await signedBy({ key, certificate, chain: [certificate, ...issuer.chain] });
    expect(verify(pdf, pki)).toMatchObject([expected]);
  });
}

test('a timestamp keeps a signature valid after its certificate expires, until its own does', async () => {
  const signer = pki.issue();
  const [plain, stamped] = [await signedBy(signer), await signedBy(signer, 'B-T')];
  expect(verify(plain, { ...pki, now: inDays(400) })).toMatchObject([untrusted(/expired/)]);
  expect(verify(stamped, { ...pki, now: inDays(400) })).toMatchObject([SOUND]);
  expect(verify(stamped, { ...pki, now: inDays(4000) })).toMatchObject([
    { valid: false, trusted: false, timestamp: { intact: true, trusted: false } },
  ]);
});

test('a timestamp of something else proves nothing', async () => {
  const authority = { timestamp: () => authorityOf(pki).timestamp(Buffer.alloc(32)) };
  expect(verify(await signPdf(pki, makePdf(), { level: 'B-T', authority }), pki)).toMatchObject([
    { intact: true, valid: false, level: 'B-B', timestamp: { time: null, intact: false, trusted: false } },
  ]);
});

test('a revocation list in the file revokes a certificate, unless it is forged', async () => {
  const signer = pki.issue();
  const pdf = await signedBy(signer);
  const before = list();
  pki.revoke(signer);
  const [revoking, forged] = [list(), list()];
  forged[forged.length - 1] ^= 1;
  expect(verify(withData(pdf, { crls: [before, revoking] }), pki)).toMatchObject([
    { ...untrusted(/was revoked on/), revocation: 'revoked' },
  ]);
  expect(verify(withData(pdf, { crls: [forged, text('junk')] }), pki)).toMatchObject([
    { ...SOUND, revocation: 'unknown' },
  ]);
});

test('a revocation after the time of checking does not count', async () => {
  const signer = pki.issue();
  const pdf = await signedBy(signer);
  pki.revoke(signer);
  expect(verify(withData(pdf, { crls: [list()] }), { ...pki, now: inDays(-0.5) })).toMatchObject([SOUND]);
});

for (const source of ['ocsp', 'delegated-ocsp']) {
  test(`an answer by ${source} vouches for a certificate, or revokes it`, async () => {
    const signer = pki.issue({ revocation: [source] });
    let question;
    pki.intercept = (path, body) => {
      if (path.startsWith('/ocsp')) question = [path, body];
    };
    onTestFinished(() => {
      pki.intercept = undefined;
    });
    expect(verify(await signedBy(signer, 'B-LT'), pki)).toMatchObject([{ ...SOUND, revocation: 'good' }]);
    pki.revoke(signer);
    const pdf = withData(await signedBy(signer), { ocsps: [pki.answer(...question).body] });
    expect(verify(pdf, pki)).toMatchObject([{ ...untrusted(/was revoked on/), revocation: 'revoked' }]);
  });
}
