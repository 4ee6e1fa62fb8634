import { readFileSync } from 'node:fs';
import { afterEach, expect, vi } from 'vitest';
import { UsageError, verifyPdf } from '../../../src/index.ts';
import { DAY } from '../../support/clock.ts';
import { filesIn, scratch } from '../../support/folders.ts';
import { openIn, watchedSigner } from '../../support/library.ts';
import { makePdf, page } from '../../support/pdf.ts';
import { needing } from '../../support/programs.ts';
import { serviceIn } from '../../support/service.ts';
import { sharedPki } from '../../support/sign.ts';

const test = needing('openssl');
const started = sharedPki();
const AS_CA = { name: 'Middle', keyUsage: 'keyCertSign,cRLSign', extensions: ['basicConstraints=critical,CA:true'] };
const EXPIRED = { notBefore: new Date(Date.now() - 9 * DAY), notAfter: new Date(Date.now() - DAY) };
const FOR_TIMESTAMPS = { name: 'Clock', keyType: 'rsa', extensions: ['extendedKeyUsage=critical,timeStamping'] };

afterEach(async () => {
  vi.useRealTimers();
  (await started()).stampWith = [];
});

const signingWith = ({ keyFile, chainFile }) => ({
  signers: { office: { type: 'pem', keyFile, certificateFile: chainFile } },
});
const withExtension = (line) => ({ ...AS_CA, extensions: [...AS_CA.extensions, line] });

async function seal(at, settings) {
  const chancery = await openIn(at, settings);
  const [result] = await chancery.seal(at.write('a.pdf', makePdf({ objects: page() })), {
    embed: true,
    out: at('out'),
  });
  return result;
}

for (const [what, authority, own, words] of [
  ['an expired intermediate', { ...AS_CA, ...EXPIRED }, {}, 'Middle" expired'],
  ['an issuer that is no authority', { name: 'Middle' }, {}, 'may not issue'],
  [
    'a name that its issuer may not certify',
    withExtension('nameConstraints=permitted;email:a.test'),
    { extensions: ['subjectAltName=email:ada@b.test'] },
    'name constraints',
  ],
  ['a certificate for servers', AS_CA, { extensions: ['extendedKeyUsage=serverAuth'] }, 'extended key usage'],
  ['an unknown restriction', AS_CA, { extensions: ['1.2.3.4=critical,ASN1:NULL'] }, 'not supported'],
]) {
  test(`a signer with ${what} is refused at the start`, async () => {
    const [pki, at] = [await started(), scratch()];
    const settings = signingWith(pki.issueBelow(authority, own));
    await expect(seal(at, settings)).rejects.toSatisfy(
      (error) => error instanceof UsageError && error.message.includes(words),
    );
    await expect(serviceIn(at, { settings })).rejects.toThrow(words);
  });
}

test('a chain whose issuer has the right name and another key is refused, unless the right one is there too', async () => {
  const [pki, at] = [await started(), scratch()];
  const [own, other] = [pki.issueBelow(AS_CA, {}), pki.issueBelow(AS_CA, {})];
  const [[leaf, right], [, wrong]] = [own, other].map(({ chainFile }) =>
    readFileSync(chainFile, 'utf8').match(/-----BEGIN[^-]+-----[^-]+-----END[^-]+-----\n/g),
  );
  const withChain = (...chain) => signingWith({ ...own, chainFile: at.write('chain.pem', chain.join('')) });
  await expect(seal(at, withChain(leaf, wrong))).rejects.toSatisfy(
    (error) => error instanceof UsageError && error.message.includes('Middle" did not sign'),
  );
  expect(await seal(at, withChain(leaf, wrong, right))).toMatchObject({ state: 'delivered' });
});

test('a signer below an authority with critical constraints signs, and is trusted', async () => {
  const [pki, at] = [await started(), scratch()];
  const constraints = 'policyConstraints=critical,inhibitPolicyMapping:0\ninhibitAnyPolicy=critical,0';
  const authority = withExtension(
    `${constraints}\nnameConstraints=critical,permitted;email:a.test\ncertificatePolicies=1.2.3`,
  );
  const signer = pki.issueBelow(authority, {
    extensions: ['certificatePolicies=1.2.3', 'subjectAltName=email:ada@a.test'],
  });
  await seal(at, signingWith(signer));
  expect(await verifyPdf(at('out/a.pdf'), { trust: pki.root.file })).toMatchObject([{ verified: true }]);
});

test('the service is not ready once an intermediate has expired', async () => {
  const signer = (await started()).issueBelow({ ...AS_CA, notAfter: new Date(Date.now() + DAY) }, {});
  const { anyone } = await serviceIn(scratch(), { settings: signingWith(signer) });
  expect(await anyone('GET /readyz')).toMatchObject({ status: 200 });
  vi.setSystemTime(Date.now() + 2 * DAY);
  await expect.poll(async () => (await anyone('GET /readyz')).status).toBe(503);
});

const stampedBy = ({ file, keyFile }) => ['-signer', file, '-inkey', keyFile];

for (const [what, options, words] of [
  ['has an expired certificate', (pki) => stampedBy(pki.issue({ ...FOR_TIMESTAMPS, ...EXPIRED })), 'Clock" expired'],
  ['signs with SHA-1', () => ['-sha1'], 'SHA-1'],
]) {
  test(`a timestamp authority that ${what} rejects the job, and stops the service at its start`, async () => {
    const [pki, at] = [await started(), scratch()];
    pki.stampWith = options(pki);
    const settings = { timestampUrl: pki.timestampUrl, signatureLevel: 'B-T' };
    const { errorClass, reason } = await seal(at, settings);
    expect(errorClass).toBe('validation_failed');
    expect(reason).toMatch(new RegExp(`${pki.url}.*${words}`));
    expect(filesIn(at('out'))).toEqual([]);
    await expect(serviceIn(at, { settings })).rejects.toThrow(words);
  });
}

test('a weak timestamp over the whole document rejects the job', async () => {
  const [pki, at] = [await started(), scratch()];
  let stamps = 0;
  pki.intercept = (path) => void (path === '/timestamp' && ++stamps === 2 && pki.stampWith.push('-sha1'));
  const settings = { ...signingWith(pki.issue()), timestampUrl: pki.timestampUrl, signatureLevel: 'B-LTA' };
  expect(await seal(at, settings)).toMatchObject({
    errorClass: 'validation_failed',
    reason: expect.stringContaining('SHA-1'),
  });
});

test("an earlier attempt's signature is verified again before it is committed", async () => {
  const [pki, at, stop] = [await started(), scratch(), new AbortController()];
  // The token leaves out its expired issuer, which only the second run knows.
  const timestamper = pki.issueBelow({ ...AS_CA, ...EXPIRED }, FOR_TIMESTAMPS);
  pki.stampWith = stampedBy(timestamper);
  const settings = { timestampUrl: pki.timestampUrl, signatureLevel: 'B-T' };
  const [input, signer] = [at.write('a.pdf', makePdf({ objects: page() })), watchedSigner(() => stop.abort())];
  const first = await openIn(at, settings, { signer });
  await first.seal(input, { embed: true, signal: stop.signal }).catch(() => {});
  await first.close();
  const stamps = pki.requests.length;

  const second = await openIn(at, { ...settings, trustFile: at.write('issuer', timestamper.chain[1]) }, { signer });

  expect(await second.seal(input, { embed: true })).toMatchObject([
    { reason: expect.stringContaining('Middle" expired') },
  ]);
  expect([signer.calls.length, pki.requests.length]).toEqual([1, stamps]);
});
