import { execFile, execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect } from 'vitest';
import { Ref } from '../../../../src/core/pdf/syntax/objects.ts';
import { edited, makePdf, text } from '../../../support/pdf.ts';
import { startPki } from '../../../support/pki.ts';
import { isInstalled, needing, PATH } from '../../../support/programs.ts';
import { signPdf } from '../../../support/sign.ts';
import { drawing, form, updated, verify } from './support.ts';

const test = needing('openssl', 'pyhanko');
const SCHEMES = {
  'RSA PKCS#1': { keyType: 'rsa' },
  'RSA-PSS': { keyType: 'rsa', pss: true },
  'RSA-PSS with SHA-512': { keyType: 'rsa', pss: true, hash: 'sha512' },
  'ECDSA on P-256': { keyType: 'p256' },
  'ECDSA on P-384': { keyType: 'p384', hash: 'sha384' },
};
const LEVELS = ['B-B', 'B-T', 'B-LT', 'B-LTA'];
const CIPHERS = { 'RC4-128': 3, 'AES-128': 4, 'AES-256': 6 };
let pki;
let signed;

function jobs() {
  const keys = Object.fromEntries(['rsa', 'p256', 'p384'].map((keyType) => [keyType, pki.issue({ keyType })]));
  const job = (steps, pdf = makePdf({ objects: form() })) => ({
    pdf: pdf.toString('base64'),
    steps: steps.map(({ keyType = 'p256', signer = keys[keyType], ...step }) => ({
      ...step,
      key: signer.keyFile,
      certificate: signer.file,
    })),
  });
  const locked = (revision) => makePdf({ encryption: { revision, user: 'secret' } });
  const password = 'secret';
  return {
    ...Object.fromEntries([
      ...Object.entries(SCHEMES).map(([name, step]) => [name, job([step])]),
      ...LEVELS.map((level) => [level, job([{ level }])]),
      ...Object.entries(CIPHERS).map(([name, revision]) => [
        name,
        job([{ password }, { password, field: 'Witness' }], locked(revision)),
      ]),
    ]),
    sha1: job([{ keyType: 'rsa', hash: 'sha1' }]),
    ocsp: job([{ level: 'B-LT', signer: pki.issue({ revocation: ['delegated-ocsp'] }) }]),
    countersigned: job([{ certify: 2 }, { field: 'buyer', level: 'B-LTA' }]),
    packed: job([{}, { field: 'Witness', level: 'B-LT' }], makePdf({ objects: form(), layout: 'stream' })),
    locking: job([{ lock: ['amount'] }]),
    overOurs: job([{ field: 'buyer', level: 'B-LTA' }], pki.ours),
  };
}

beforeAll(async () => {
  if (!isInstalled('openssl') || !isInstalled('pyhanko')) return;
  pki = await startPki();
  pki.ours = await signPdf(pki, makePdf({ objects: form() }), { level: 'B-LTA' });
  const command = execFileSync('/bin/sh', ['-c', 'command -v pyhanko'], { env: { PATH }, encoding: 'utf8' }).trim();
  const [, python] = /^#!(\S+)/.exec(readFileSync(command, 'utf8'));
  const script = fileURLToPath(new URL('sign.py', import.meta.url));
  const run = promisify(execFile)(python, [script], { env: { PATH }, maxBuffer: 2 ** 26 });
  const { root, intermediate, timestampUrl } = pki;
  const request = { pki: { root: root.file, intermediate: intermediate.file, timestampUrl }, jobs: jobs() };
  run.child.stdin.end(JSON.stringify(request));
  const files = Object.entries(JSON.parse((await run).stdout));
  signed = Object.fromEntries(files.map(([name, pdf]) => [name, Buffer.from(pdf, 'base64')]));
});
afterAll(() => pki?.close());

const SOUND = { intact: true, trusted: true, valid: true, problems: [] };

for (const name of Object.keys(SCHEMES)) {
  test(`adbe.pkcs7.detached with ${name} is valid until a signed byte changes`, () => {
    expect(verify(signed[name], pki)).toMatchObject([
      { ...SOUND, field: 'Supplier', format: 'adbe.pkcs7.detached', signer: 'CN=Test Signer', level: null },
    ]);
    expect(verify(edited(signed[name], 'MARKER', 'FORGED'), pki)).toMatchObject([
      { intact: false, valid: false, problems: ['The signed bytes have been altered.'] },
    ]);
  });
}

for (const level of LEVELS) {
  test(`pyHanko's ${level} is valid at that level`, () => {
    const archive = level === 'B-LTA' ? [{ ...SOUND, kind: 'timestamp' }] : [];
    const revocation = level.startsWith('B-L') ? 'good' : 'unknown';
    expect(verify(signed[level], pki)).toMatchObject([{ ...SOUND, level, revocation }, ...archive]);
  });
}

for (const cipher of Object.keys(CIPHERS)) {
  test(`signatures are checked on the original under ${cipher}, with either password`, () => {
    for (const password of ['secret', 'boss']) {
      expect(verify(signed[cipher], { ...pki, passwords: ['wrong', password] })).toMatchObject([
        { ...SOUND, field: 'Supplier', laterChanges: 'permitted' },
        { ...SOUND, field: 'Witness', laterChanges: 'none' },
      ]);
    }
    expect(() => verify(signed[cipher], pki)).toThrow(/password/);
  });
}

test('a page replaced in an encrypted file is noticed', () => {
  const forged = updated(signed['AES-256'], ({ document }) => document.set(new Ref(4), drawing('')), 'secret');
  const refused = { intact: true, problems: ['After signing, a page was changed.'] };
  expect(verify(forged, { ...pki, passwords: ['secret'] })).toMatchObject([refused, refused]);
});

test('SHA-1 is intact but weak', () => {
  expect(verify(signed.sha1, pki)).toMatchObject([{ intact: true, weak: true, valid: false }]);
});

test("a delegated responder's answer counts", () => {
  expect(verify(signed.ocsp, pki)).toMatchObject([{ ...SOUND, level: 'B-LT', revocation: 'good' }]);
});

test('a certified form may be signed in its empty field, and archived', () => {
  expect(verify(signed.countersigned, pki)).toMatchObject([
    { ...SOUND, certifies: 2, changes: expect.arrayContaining(['signature', 'timestamp', 'validation_data']) },
    { ...SOUND, field: 'buyer', certifies: null, level: 'B-LTA' },
    { ...SOUND, kind: 'timestamp', changes: expect.arrayContaining(['validation_data']) },
  ]);
});

test('a file of object streams may be signed twice', () => {
  expect(verify(signed.packed, pki)).toMatchObject([SOUND, SOUND]);
});

test('a field that the signature locks may not be filled in', () => {
  expect(verify(signed.locking, pki)).toMatchObject([SOUND]);
  const filled = updated(signed.locking, ({ edit }) => edit(new Ref(7)).set('V', text('99')));
  expect(verify(filled, pki)).toMatchObject([{ problems: ['After signing, a locked form field was changed.'] }]);
});

test("our signatures and pyHanko's stay valid under each other", async () => {
  expect(verify(signed.overOurs, pki)).toMatchObject([SOUND, SOUND, SOUND, SOUND]);
  const overTheirs = await signPdf(pki, signed['B-LTA'], { level: 'B-LTA' });
  expect(verify(overTheirs, pki)).toMatchObject([SOUND, SOUND, SOUND, SOUND]);
});
