import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { chromium } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../src/adapters/config.ts';
import { settingsSchema } from '../../src/core/settings/settings.ts';
import { scratch } from '../support/folders.ts';
import { contract } from '../support/pdf.ts';
import { CHROMIUM, needing } from '../support/programs.ts';
import { serviceIn } from '../support/service.ts';

const PAGE = `<!doctype html><script type="module">import * as chancery from '/index.js'; window.chancery = chancery;</script>`;

/** An origin that serves the built client's folder, and nothing else of the package. */
async function site() {
  const server = createServer(({ url }, response) => {
    const isScript = /^\/\w+\.js$/.test(url);
    response.setHeader('content-type', isScript ? 'text/javascript' : 'text/html');
    response.end(isScript ? readFileSync(new URL(`../../dist/client${url}`, import.meta.url)) : PAGE);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

async function sealInPage({ url, token, bytes }) {
  const client = window.chancery.createClient({ url, token });
  const { id } = await client.seal({ embed: true }, new Uint8Array(bytes), {
    passwords: ['secret'],
    idempotencyKey: 'k',
  });
  const { name, sha256 } = (await client.waitFor(id)).artifacts[0];
  const pdf = await client.jobs.download(id, name);
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', await pdf.arrayBuffer()));
  return {
    isIntact: [...digest].map((byte) => byte.toString(16).padStart(2, '0')).join('') === sha256,
    revoked: (await client.jobs.revokeLinks(id)).revoked,
    stranger: await window.chancery
      .createClient({ url, token: 'none' })
      .me()
      .catch(({ status }) => status),
  };
}

needing(CHROMIUM)('the built client works in a page of an allowed origin, and of no other', async () => {
  const [allowed, other] = [await site(), await site()];
  const service = await serviceIn(scratch(), { settings: { allowedOrigins: [`${allowed}/`] } });
  const given = { url: service.url, token: (await service.as('submitter')).token, bytes: [...contract()] };
  const args = ['--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  const browser = await chromium.launch({ executablePath: CHROMIUM, args });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();

  await page.goto(allowed);
  expect(await page.evaluate(sealInPage, given)).toEqual({ isIntact: true, revoked: 0, stranger: 401 });
  await page.goto(other);
  await expect(page.evaluate(sealInPage, given)).rejects.toThrow('Failed to fetch');
});

test('no origin is allowed by default', async () => {
  const { anyone } = await serviceIn(scratch());
  const { headers } = await anyone('GET /healthz', undefined, { origin: 'http://127.0.0.1:1' });
  expect(headers.has('access-control-allow-origin')).toBe(false);
});

test('the origins can come from a variable', () => {
  const env = { CHANCERY_ALLOWED_ORIGINS: '["https://app.example.com"]', CHANCERY_HOST: '[::1]' };
  expect(loadConfig({ data: scratch()() }, env).settings).toMatchObject({
    allowedOrigins: ['https://app.example.com'],
    host: '[::1]',
  });
});

test.each(['*', 'null', 'https://*.example.com', 'https://example.com/app'])('%s is refused as an origin', (origin) => {
  expect(settingsSchema.safeParse({ allowedOrigins: [origin] }).error.issues[0].message).toContain(
    'expected an origin',
  );
});
