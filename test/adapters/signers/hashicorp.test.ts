import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { test as always, describe, expect, onTestFinished } from 'vitest';
import { z } from 'zod';
import { hashicorpClient } from '../../../src/adapters/hashicorp/client.ts';
import { scratch } from '../../support/folders.ts';
import { startPki } from '../../support/pki.ts';
import { needing } from '../../support/programs.ts';
import { startVault } from '../../support/vault.ts';
import { BYTES, call, open, refusal, shared, signsFor } from './support.ts';

const pki = shared(startPki, (peer) => peer.close());
const sharedVault = shared(startVault, (peer) => peer.stop());
const test = needing('openssl', 'vault');

async function transitKey() {
  const [vault, issued] = [await sharedVault(), (await pki()).issue()];
  const key = await vault.importKey(issued.key);
  return { vault, issued, key, config: { type: 'vault', key, certificateFile: issued.chainFile } };
}

test('a rotated key signs with the version that was certified, until that is retired', async () => {
  const { vault, issued, key, config } = await transitKey();
  await vault.call(`transit/keys/${key}/rotate`);
  expect(await signsFor(await open(config, vault.server), issued.certificate)).toBe(true);
  await vault.call(`transit/keys/${key}/config`, { min_encryption_version: 2 });
  expect(await refusal(config, vault.server)).toContain('Vault has retired its key, version 1');
});

test('two rights are enough, and a replaced token is picked up', async () => {
  const { vault, issued, key, config } = await transitKey();
  const rights = { [`transit/keys/${key}`]: 'read', [`transit/sign/${key}`]: 'update' };
  const token = await vault.tokenFor(rights);
  const tokenFile = scratch().write('token', token);
  const signer = await open(config, { ...vault.server, tokenFile });
  await vault.call('auth/token/revoke', { token });
  await expect(signer.sign(BYTES, call())).rejects.toThrow("Check vaultServer's token");
  writeFileSync(tokenFile, '');
  await expect(signer.sign(BYTES, call())).rejects.toMatchObject({ errorClass: 'unavailable' });
  writeFileSync(tokenFile, await vault.tokenFor(rights));
  expect(await signsFor(signer, issued.certificate)).toBe(true);
});

test('a missing server, token or key, or a key that cannot sign, is refused at start', async () => {
  const { vault, config } = await transitKey();
  expect(await refusal(config)).toContain('vaultServer is not set');
  expect(await refusal(config, { ...vault.server, tokenFile: scratch()('absent') })).toContain('vaultServer.tokenFile');
  expect(await refusal({ ...config, key: 'absent' }, vault.server)).toMatch(
    /^signers\.office: .*transit\/keys\/absent/,
  );
  for (const type of ['aes256-gcm96', 'ed25519']) {
    await vault.call(`transit/keys/${type}`, { type });
    expect(await refusal({ ...config, key: type }, vault.server)).toContain('signers.office.key: it is neither RSA');
  }
});

test('a sealed or stopped Vault is unavailable', async () => {
  const { vault, issued, config } = await transitKey();
  const signer = await open(config, vault.server);
  const unavailable = () => expect(signer.sign(BYTES, call())).rejects.toMatchObject({ errorClass: 'unavailable' });
  await vault.whileSealed(async () => {
    await unavailable();
    expect(await refusal(config, vault.server)).toContain('Vault is sealed');
  });
  expect(await signsFor(signer, issued.certificate)).toBe(true);
  await vault.stop();
  await unavailable();
});

describe('the client', () => {
  async function standIn(answer, settings = {}) {
    const requests = [];
    const server = createServer((request, response) => {
      requests.push(request);
      answer(response);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close().closeAllConnections());
    const url = `http://127.0.0.1:${server.address().port}/`;
    const client = hashicorpClient('office', { url, tokenFile: scratch().write('token', 's.private\n'), ...settings });
    return { requests, ask: (signal) => client.ask({ path: 'kv/a b?', expect: z.string(), signal }) };
  }

  always('sends the token, the namespace and an escaped path', async () => {
    const { ask, requests } = await standIn((response) => response.end('{"data":"yes"}'), {
      namespace: 'school/north',
    });
    expect(await ask()).toBe('yes');
    const headers = { 'x-vault-token': 's.private', 'x-vault-namespace': 'school/north' };
    expect(requests).toMatchObject([{ url: '/v1/kv/a%20b%3F', headers }]);
  });

  always('follows no redirect', async () => {
    const { ask, requests } = await standIn((response) => response.writeHead(307, { location: '/elsewhere' }).end());
    await expect(ask()).rejects.toThrow('Redirects are not followed');
    expect(requests).toHaveLength(1);
  });

  always('keeps the token out of an error that quotes it', async () => {
    const { ask } = await standIn((response) => response.writeHead(400).end('{"errors":["bad s.private"]}'));
    await expect(ask()).rejects.toThrow('Vault answered "400 bad …"');
  });

  always('tells when something other than Vault answers', async () => {
    const { ask } = await standIn((response) => response.end('<html>'));
    await expect(ask()).rejects.toThrow('is not what Vault gives');
  });

  always('stops waiting when its signal aborts', async () => {
    const controller = new AbortController();
    const { ask } = await standIn(() => controller.abort('cancelled'));
    await expect(ask(controller.signal)).rejects.toBe('cancelled');
  });
});
