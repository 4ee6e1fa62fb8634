import { hash } from 'node:crypto';
import { expect } from 'vitest';
import { Servers } from '../../../src/core/pki/http.ts';
import { verifyPdf } from '../../../src/index.ts';
import { MINUTE } from '../../support/clock.ts';
import { filesIn, scratch } from '../../support/folders.ts';
import { latch, manualClock, openIn } from '../../support/library.ts';
import { makePdf, page } from '../../support/pdf.ts';
import { needing } from '../../support/programs.ts';
import { authorityOf, sharedPki } from '../../support/sign.ts';

const test = needing('openssl');
const shared = sharedPki();
const started = async () => Object.assign(await shared(), { requests: [] });
const DIGEST = hash('sha256', 'signature', 'buffer');

async function sealSix(pki, at, signatureLevel, options = {}) {
  const { keyFile, chainFile } = pki.issue({ revocation: ['ocsp'] });
  const signers = { office: { type: 'pem', keyFile, certificateFile: chainFile } };
  const chancery = await openIn(at, { signers, signatureLevel, timestampUrl: pki.timestampUrl });
  for (const name of 'abcdef') at.write(`in/${name}.pdf`, makePdf({ objects: page(name) }));
  return chancery.seal(at('in'), { embed: true, out: at('out'), ...options });
}

test('a batch fetches each revocation list and OCSP response once', async () => {
  const [pki, at] = [await started(), scratch()];
  await sealSix(pki, at, 'B-LT');

  const fetched = pki.requests.filter((path) => path !== '/timestamp');
  expect(fetched.sort()).toEqual(['/crl/intermediate', '/crl/root', '/ocsp/intermediate']);
  const results = await verifyPdf(
    filesIn(at('out')).map((name) => at('out', name)),
    { trust: pki.root.file },
  );
  expect(results).toMatchObject(Array(6).fill({ verified: true, signatures: [{ level: 'B-LT', revocation: 'good' }] }));
});

test('a batch asks a timestamp server that sends Retry-After once, and names it', async () => {
  const [pki, stop, notices] = [await started(), new AbortController(), []];
  pki.intercept = (_path, _body, response) => response.writeHead(429, { 'retry-after': '600' }).end();
  const onNotice = (text) => notices.push(text) && stop.abort();

  await sealSix(pki, scratch(), 'B-T', { signal: stop.signal, onNotice }).catch(() => {});

  expect(pki.requests).toEqual(['/timestamp']);
  expect(notices[0]).toContain(`The timestamp authority at ${pki.url} answered with HTTP status 429`);
});

function paced(pki) {
  const clock = manualClock();
  const servers = new Servers(clock);
  return { clock, ask: (options) => authorityOf(pki, { servers, ...options }) };
}

for (const [form, header] of Object.entries({
  seconds: () => '60',
  'a date': () => new Date(Date.now() + MINUTE).toUTCString(),
})) {
  test(`a Retry-After in ${form} is kept, and no longer`, async () => {
    const pki = await started();
    const { clock, ask } = paced(pki);
    pki.intercept = (_path, _body, response) => response.writeHead(503, { 'retry-after': header() }).end();
    for (const step of [0, MINUTE / 2]) {
      clock.advance(step);
      await expect(ask().timestamp(DIGEST)).rejects.toMatchObject({ errorClass: 'unavailable' });
    }
    expect(pki.requests).toHaveLength(1);
    pki.intercept = undefined;
    clock.advance(MINUTE / 2);
    await expect(ask().timestamp(DIGEST)).resolves.toBeInstanceOf(Buffer);
  });
}

test('a failing list server is asked ever less often', async () => {
  const pki = await started();
  const [{ clock, ask }, { chain }] = [paced(pki), pki.issue()];
  pki.intercept = (_path, _body, response) => response.writeHead(500).end();
  for (let step = 0; step < 100; step++) {
    await expect(ask().validationData(chain)).rejects.toThrow(`at ${pki.url} answered with HTTP status 500`);
    clock.advance(100);
  }
  expect(pki.requests.length).toBeOneOf([5, 6, 7]);
});

test("a server's name leaves out its password", async () => {
  const pki = await started();
  pki.intercept = (_path, _body, response) => response.writeHead(401).end();
  const timestampUrl = pki.timestampUrl.replace('//', '//school:private@');
  await expect(authorityOf(pki, { timestampUrl }).timestamp(DIGEST)).rejects.toThrow(
    `authority at ${pki.url} answered`,
  );
});

test('a revocation is noticed within five minutes, though the list is valid for a week', async () => {
  const pki = await started();
  const [{ clock, ask }, signer] = [paced(pki), pki.issue()];
  await ask().validationData(signer.chain);
  pki.revoke(signer);
  clock.advance(5 * MINUTE);
  await expect(ask().validationData(signer.chain)).rejects.toThrow('is revoked');
});

test('a list is fetched again at its next update', async () => {
  const pki = await started();
  const [{ clock, ask }, { chain }] = [paced(pki), pki.issue()];
  clock.advance(7 * 24 * 60 * MINUTE - 2 * MINUTE);
  for (const step of [0, MINUTE, 3 * MINUTE]) {
    clock.advance(step);
    await ask().validationData(chain);
  }
  expect(pki.requests.filter((path) => path === '/crl/root')).toHaveLength(2);
});

test('a cancelled job does not end the fetch that another shares', async () => {
  const [pki, job, asked, answer] = [await started(), new AbortController(), latch(), latch()];
  const [{ ask }, { chain }] = [paced(pki), pki.issue()];
  pki.intercept = () => asked.open() ?? answer;
  const [cancelled, other] = [ask({ signal: job.signal }).validationData(chain), ask().validationData(chain)];
  await asked;
  job.abort(new Error('Cancelled.'));
  await expect(cancelled).rejects.toThrow('Cancelled.');
  answer.open();
  expect((await other).crls).toHaveLength(2);
  expect(pki.requests).toHaveLength(2);
});
