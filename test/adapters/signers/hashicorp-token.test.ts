import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { test as always, expect, onTestFinished } from 'vitest';
import { hashicorpClient } from '../../../src/adapters/hashicorp/client.ts';
import { transitMaster } from '../../../src/adapters/keys/transit-master.ts';
import { commandIn } from '../../support/command.ts';
import { scratch } from '../../support/folders.ts';
import { contextIn, openIn } from '../../support/library.ts';
import { inProject } from '../../support/manual.ts';
import { makePdf, page } from '../../support/pdf.ts';
import { startPki } from '../../support/pki.ts';
import { needing } from '../../support/programs.ts';
import { startVault } from '../../support/vault.ts';
import { shared } from './support.ts';

const pki = shared(startPki, (peer) => peer.close());
const sharedVault = shared(startVault, (peer) => peer.stop());
const test = needing('openssl', 'vault');

/** A Transit signer whose token has the manual's policy, and no other. */
async function installation() {
  const [at, vault, issued] = [scratch(), await sharedVault(), (await pki()).issue()];
  const key = await vault.importKey(issued.key);
  const policy = /```hcl\n(.*?)```/s
    .exec(readFileSync(inProject('docs/signing.md'), 'utf8'))[1]
    .replaceAll('school', key);
  async function giveToken(options = {}, rights = policy) {
    const token = await vault.tokenFor(rights, options);
    writeFileSync(at('token'), token);
    return token;
  }
  const vaultServer = { url: vault.server.url, tokenFile: at('token') };
  const settings = { vaultServer, signers: { office: { type: 'vault', key, certificateFile: issued.chainFile } } };
  return { at, vault, key, settings, giveToken, token: await giveToken() };
}

const seal = (chancery, at, options = {}) =>
  chancery.seal(at.write('a.pdf', makePdf({ objects: page() })), { embed: true, ...options });
const outage = (words) => ({ errorClass: 'unavailable', message: expect.stringMatching(words) });
const faultOf = (part) => expect.poll(() => part.check().catch((error) => error));

test("a token with the manual's policy outlives its period in an idle process, and signs", async () => {
  const { at, vault, settings, giveToken } = await installation();
  const chancery = await openIn(at, settings);
  await giveToken({ period: '4s' });
  const twin = await vault.tokenFor({ unused: 'read' }, { period: '5s' });
  await expect
    .poll(() => vault.call('auth/token/lookup', { token: twin }).catch(() => 'expired'), { interval: 250 })
    .toBe('expired');

  expect(await seal(chancery, at)).toMatchObject([{ state: 'delivered' }]);
});

test('a job waits while the token is refused, and is signed once it is replaced', async () => {
  const { at, vault, settings, giveToken, token } = await installation();
  const chancery = await openIn(at, { ...settings, unknownRetries: 0 });
  await chancery.seal(at.write('first.pdf', makePdf({ objects: page('first') })), { embed: true });
  await vault.call('auth/token/revoke', { token });
  const notices = [];

  const results = await seal(chancery, at, { onNotice: (text) => notices.push(text) && giveToken() });

  expect(results).toMatchObject([{ state: 'delivered' }]);
  expect(notices[0]).toMatch(/signers\.office: Vault answered "403/);
});

test('the check names a refused token, a lost right to sign and a retired key', async () => {
  const { at, vault, key, settings, giveToken, token } = await installation();
  const { signers } = await contextIn(at, { settings });
  await signers.check();

  await vault.call('auth/token/revoke', { token });
  await faultOf(signers).toMatchObject(outage(/signers\.office: .*403.*token/));
  await giveToken({}, { [`transit/keys/${key}`]: 'read' });
  await faultOf(signers).toMatchObject(outage(/permission denied" for transit\/sign\//));
  await giveToken();
  await faultOf(signers).toBeUndefined();
  await vault.call(`transit/keys/${key}/rotate`);
  await vault.call(`transit/keys/${key}/config`, { min_encryption_version: 2 });
  await faultOf(signers).toMatchObject(outage(/retired/));
});

test('a refused token is an outage for secrets too', async () => {
  const { at, vault, settings, giveToken } = await installation();
  const token = await giveToken({}, { 'secret/data/acme': 'read' });
  const acme = { vault: 'secret/acme', field: 'password' };
  const { secrets } = await contextIn(at, { settings: { vaultServer: settings.vaultServer, secrets: { acme } } });
  await secrets.check();
  await vault.call('auth/token/revoke', { token });

  await expect(secrets('acme').fetch({})).rejects.toMatchObject(outage(/403/));
  await faultOf(secrets).toMatchObject(outage(/403/));
});

test('a worker that starts while Vault is sealed waits for it', async () => {
  const { at, vault, settings } = await installation();
  const config = at.write('config.json', JSON.stringify(settings));
  const output = await vault.whileSealed(async () => {
    const { output } = commandIn(at)('--config', config, 'worker');
    await expect.poll(() => output.stderr).toMatch(/Waiting to start.*Vault is sealed/);
    return output;
  });
  await expect.poll(() => output.stderr).toContain('"started"');
});

always('the master key is rotated by a Vault that answers with no content', async () => {
  const asked = [];
  const server = createServer(({ method, url }, response) => {
    asked.push(`${method} ${url}`);
    response.writeHead(204).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const client = hashicorpClient('masterKeyTransit', { url, tokenFile: scratch().write('token', 's.private') });
  await transitMaster(client, 'transit/master').renew();
  expect(asked).toEqual(['POST /v1/transit/keys/master/rotate']);
});
