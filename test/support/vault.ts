import { spawn } from 'node:child_process';
import { createCipheriv, publicEncrypt, randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort, PATH } from './servers.js';

const TRANSIT_TYPES = { prime256v1: 'ecdsa-p256', secp384r1: 'ecdsa-p384', secp521r1: 'ecdsa-p521' };

/** A real Vault of our own on loopback, with Transit at `transit`, KV version 2 at `secret` and version 1 at `kv`. */
export async function startVault() {
  const home = mkdtempSync(join(tmpdir(), 'chancery-vault-'));
  const token = randomUUID();
  const address = `127.0.0.1:${await freePort()}`;
  const options = ['-dev', '-dev-no-store-token', `-dev-listen-address=${address}`, '-log-level=error'];
  const child = spawn('vault', ['server', ...options], {
    cwd: home,
    env: { PATH, HOME: home, VAULT_DEV_ROOT_TOKEN_ID: token },
  });
  const exited = once(child, 'exit');
  const unsealKey = await unsealKeyOf(child);

  const url = `http://${address}`;
  async function call(path, body = {}, method = 'POST') {
    const request = {
      method,
      headers: { 'x-vault-token': token },
      body: method === 'GET' ? undefined : JSON.stringify(body),
    };
    const response = await fetch(`${url}/v1/${path}`, request);
    const text = await response.text();
    if (!response.ok) throw new Error(`Vault refused ${path}: ${text}`);
    return text && JSON.parse(text);
  }
  await call('sys/mounts/transit', { type: 'transit' });
  await call('sys/mounts/kv', { type: 'kv', options: { version: '1' } });
  writeFileSync(join(home, 'token'), `${token}\n`);

  return {
    /** The `vaultServer` setting, with the root token. */
    server: { url, tokenFile: join(home, 'token') },
    token,
    call,
    /** Puts a private key into Transit, and gives its name there. */
    async importKey(key) {
      const name = randomUUID();
      const type = TRANSIT_TYPES[key.asymmetricKeyDetails.namedCurve] ?? 'rsa-2048';
      const { data } = await call('transit/wrapping_key', {}, 'GET');
      await call(`transit/keys/${name}/import`, { type, allow_rotation: true, ciphertext: wrap(key, data.public_key) });
      return name;
    },
    /** A token with only these rights, given as a policy or as `{ path: capability }`. */
    async tokenFor(rights, options = {}) {
      const name = randomUUID();
      const rules = Object.entries(rights).map(([path, right]) => `path "${path}" { capabilities = ["${right}"] }`);
      await call(`sys/policies/acl/${name}`, { policy: typeof rights === 'string' ? rights : rules.join('\n') });
      return (await call('auth/token/create', { policies: [name], no_default_policy: true, ...options })).auth
        .client_token;
    },
    async whileSealed(action) {
      await call('sys/seal');
      try {
        return await action();
      } finally {
        await call('sys/unseal', { key: unsealKey });
      }
    },
    async stop() {
      child.kill('SIGKILL');
      await exited;
      rmSync(home, { recursive: true, force: true });
    },
  };
}

/** A development server prints it once it is ready. */
function unsealKeyOf(child) {
  return new Promise((resolve, reject) => {
    let output = '';
    const read = (chunk) => {
      output += chunk;
      const [, key] = /Unseal Key: (\S+)\n/.exec(output) ?? [];
      if (key) resolve(key);
    };
    child.stdout.on('data', read);
    child.stderr.on('data', read);
    child.on('exit', () => reject(new Error(`Vault did not start: ${output}`)));
  });
}

/** CKM_RSA_AES_KEY_WRAP, which Transit's import takes. */
function wrap(key, wrappingKey) {
  const secret = randomBytes(32);
  const cipher = createCipheriv('id-aes256-wrap-pad', secret, Buffer.from('a65959a6', 'hex'));
  const wrapped = [cipher.update(key.export({ type: 'pkcs8', format: 'der' })), cipher.final()];
  return Buffer.concat([publicEncrypt({ key: wrappingKey, oaepHash: 'sha256' }, secret), ...wrapped]).toString(
    'base64',
  );
}
