import { execFileSync } from 'node:child_process';
import { hash, X509Certificate } from 'node:crypto';
import { afterEach, describe, expect, vi } from 'vitest';
import { kindOf } from '../../../src/core/errors.ts';
import { scratch } from '../../support/folders.ts';
import { needing } from '../../support/programs.ts';
import { authorityOf, sharedPki } from '../../support/sign.ts';

const test = needing('openssl');
const started = sharedPki();
const DIGEST = hash('sha256', 'signature', 'buffer');
const DAY = 86_400_000;

afterEach(() => vi.useRealTimers());

const failure = (errorClass, words) => ({ name: 'JobError', errorClass, message: expect.stringContaining(words) });

/** Answers the paths under `prefix` with what `reply` gives. */
function answerWith(pki, prefix, reply) {
  pki.intercept = (path, body, response) => path.startsWith(prefix) && response.end(reply(body, path));
}

function flipped(bytes, at) {
  const copy = Buffer.from(bytes);
  copy[at < 0 ? copy.length + at : at] ^= 1;
  return copy;
}

describe('a timestamp', () => {
  test('is a token that openssl accepts for the digest', async () => {
    const pki = await started();
    const token = scratch().write('token', await authorityOf(pki).timestamp(DIGEST));
    const args = ['-token_in', '-in', token, '-digest', DIGEST.toString('hex'), '-CAfile', pki.root.file];
    expect(String(execFileSync('openssl', ['ts', '-verify', ...args], { stdio: 'pipe' }))).toContain('OK');
  });

  for (const [trouble, words, intercept] of [
    ['drops the connection', 'cannot be reached', (_path, _body, response) => response.destroy()],
    ['is overloaded', 'HTTP status 503', (_path, _body, response) => response.writeHead(503).end()],
    ['sends a web page', 'cannot be read', (_path, _body, response) => response.end('<html>')],
    ['sends too much', 'more than 1 MiB', (_path, _body, response) => response.end(Buffer.alloc(2 ** 21))],
  ]) {
    test(`is tried again later if the authority ${trouble}`, async () => {
      const pki = Object.assign(await started(), { intercept });
      const error = await authorityOf(pki)
        .timestamp(DIGEST)
        .catch((thrown) => thrown);
      expect(error).toMatchObject(failure('unavailable', words));
      expect(kindOf(error.errorClass)).toBe('transient');
    });
  }

  test('is given up on if the authority stays silent', async () => {
    const pki = Object.assign(await started(), { intercept: () => true });
    const asked = authorityOf(pki, { timeout: 20 }).timestamp(DIGEST);
    await expect(asked).rejects.toMatchObject(failure('unavailable', 'did not answer within'));
  });

  test("stops with the job's own reason when the job is cancelled", async () => {
    const [pki, job, reason] = [await started(), new AbortController(), new Error('Cancelled.')];
    pki.intercept = () => job.abort(reason) ?? true;
    await expect(authorityOf(pki, { signal: job.signal }).timestamp(DIGEST)).rejects.toBe(reason);
  });

  const stamp = (pki, request) => pki.answer('/timestamp', request).body;
  for (const [wrong, words, reply] of [
    ['is for another digest', 'another digest', (pki, body) => stamp(pki, flipped(body, body.indexOf(DIGEST)))],
    ['answers another request', 'nonce', (pki, body) => stamp(pki, flipped(body, -4))],
    ['has a broken signature', 'not validly signed', (pki, body) => flipped(stamp(pki, body), -1)],
  ]) {
    test(`is refused if it ${wrong}`, async () => {
      const pki = await started();
      answerWith(pki, '/timestamp', (body) => reply(pki, body));
      await expect(authorityOf(pki).timestamp(DIGEST)).rejects.toMatchObject(failure('unavailable', words));
    });
  }

  test('fails for good if the authority rejects the request', async () => {
    const asked = authorityOf(await started()).timestamp(Buffer.alloc(20));
    await expect(asked).rejects.toMatchObject(failure('validation_failed', 'badDataFormat'));
  });

  test('needs a URL', async () => {
    const asked = authorityOf({ trust: [] }).timestamp(DIGEST);
    await expect(asked).rejects.toMatchObject(failure('validation_failed', 'none is set'));
  });

  test("is asked for with the URL's user name and password", async () => {
    const pki = await started();
    const seen = [];
    pki.intercept = (_path, _body, response) => void seen.push(response.req.headers.authorization);
    await authorityOf(pki, { timestampUrl: pki.timestampUrl.replace('//', '//school:p%40ss@') }).timestamp(DIGEST);
    expect(seen).toEqual([`Basic ${btoa('school:p@ss')}`]);
  });
});

describe('validation data', () => {
  const ask = (pki, { chain }) => authorityOf(pki).validationData(chain);
  const counts = ({ certificates, crls, ocsps }) => [certificates.length, crls.length, ocsps.length];

  for (const [source, expected] of [
    ['crl', [3, 2, 0]],
    ['ocsp', [3, 1, 1]],
    ['delegated-ocsp', [4, 1, 1]],
  ]) {
    test(`by ${source} covers the chain, until the certificate is revoked`, async () => {
      const pki = await started();
      const signer = pki.issue({ revocation: [source] });
      expect(counts(await ask(pki, signer))).toEqual(expected);
      pki.revoke(signer);
      const serial = new X509Certificate(signer.certificate).serialNumber.toLowerCase();
      await expect(ask(pki, signer)).rejects.toMatchObject(failure('validation_failed', `${serial} is revoked`));
    });
  }

  for (const source of ['crl', 'ocsp']) {
    const prefix = `/${source}/intermediate`;

    test(`by ${source} is refused if it is out of date, or dated in the future`, async () => {
      const pki = await started();
      const [signer, now] = [pki.issue({ revocation: [source] }), Date.now()];
      vi.setSystemTime(now + 8 * DAY);
      await expect(ask(pki, signer)).rejects.toMatchObject(failure('unavailable', 'out of date'));
      vi.setSystemTime(now - DAY);
      await expect(ask(pki, signer)).rejects.toMatchObject(failure('unavailable', 'in the future'));
    });

    test(`by ${source} is refused if it comes from another issuer`, async () => {
      const pki = await started();
      answerWith(pki, prefix, (body) => pki.answer(source === 'crl' ? '/crl/root' : `${prefix}/tsa`, body).body);
      const asked = ask(pki, pki.issue({ revocation: [source] }));
      await expect(asked).rejects.toMatchObject(failure('unavailable', 'that its issuer vouches for'));
    });
  }

  test('falls back on the list if the responder is down', async () => {
    const pki = await started();
    pki.intercept = (path, _body, response) => path.startsWith('/ocsp') && response.writeHead(500).end();
    expect(counts(await ask(pki, pki.issue({ revocation: ['ocsp', 'crl'] })))).toEqual([3, 2, 0]);
  });

  test('takes a list in PEM', async () => {
    const pki = await started();
    const pem = (der) => `-----BEGIN X509 CRL-----\n${der.toString('base64')}\n-----END X509 CRL-----\n`;
    answerWith(pki, '/crl', (_body, path) => pem(pki.answer(path).body));
    expect((await ask(pki, pki.issue())).crls.map((list) => list[0])).toEqual([0x30, 0x30]);
  });

  test("takes a list for a share of the issuer's certificates only if this one is among them", async () => {
    const pki = await started();
    const signer = pki.issue();
    answerWith(pki, '/crl/intermediate', () => pki.partialList(`fullname=URI:${pki.url}/crl/intermediate`));
    expect(counts(await ask(pki, signer))).toEqual([3, 2, 0]);
    for (const scope of [`fullname=URI:${pki.url}/crl/other`, 'onlyCA=TRUE', 'onlysomereasons=keyCompromise']) {
      answerWith(pki, '/crl/intermediate', () => pki.partialList(scope));
      await expect(ask(pki, signer)).rejects.toMatchObject(failure('unavailable', 'does not cover'));
    }
  });

  test('cannot be had without a source of status, or without the issuer', async () => {
    const pki = await started();
    const signer = pki.issue({ revocation: [] });
    await expect(ask(pki, signer)).rejects.toMatchObject(failure('validation_failed', 'names no revocation list'));
    const alone = { chain: [signer.certificate] };
    await expect(ask(pki, alone)).rejects.toMatchObject(failure('validation_failed', 'is missing'));
  });
});
