import { rmSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { namedSecret } from '../../../src/adapters/secrets/named.ts';
import { scratch } from '../../support/folders.ts';
import { needing } from '../../support/programs.ts';
import { startVault } from '../../support/vault.ts';
import { shared } from '../signers/support.ts';

const sharedVault = shared(startVault, (peer) => peer.stop());
const passwordsOf = async (source) =>
  (await source.fetch({ file: 'a.pdf', signal: new AbortController().signal })).passwords;

test('a file gives its lines exactly and then trimmed, and is read again each time', async () => {
  const at = scratch();
  const source = namedSecret('secrets.bank', { file: at.write('bank', ' first \r\n\nsecond\n') });
  expect(await passwordsOf(source)).toEqual([' first ', 'second', 'first']);
  at.write('bank', 'third');
  expect(await passwordsOf(source)).toEqual(['third']);
  rmSync(at('bank'));
  await expect(passwordsOf(source)).rejects.toMatchObject({ errorClass: 'internal' });
});

test('a variable gives its value', async () => {
  vi.stubEnv('BANK', 'sésame');
  onTestFinished(() => vi.unstubAllEnvs());
  expect(await passwordsOf(namedSecret('secrets.bank', { env: 'BANK' }))).toEqual(['sésame']);
});

test('a secret that is missing or empty is refused at once', () => {
  const at = scratch();
  const configs = [
    { file: at('absent') },
    { file: at.write('empty', '\n') },
    { env: 'UNSET' },
    { vault: 'a/b', field: 'c' },
  ];
  for (const config of configs) {
    expect(() => namedSecret('secrets.bank', config)).toThrow(
      expect.objectContaining({ name: 'UsageError', message: expect.stringContaining('secrets.bank') }),
    );
  }
});

for (const [version, path, apiPath, bodyOf] of [
  [1, 'kv/banks/north', 'kv/banks/north', (data) => data],
  [2, 'secret/banks/north', 'secret/data/banks/north', (data) => ({ data })],
]) {
  needing('vault')(`KV version ${version} gives the newest value to a token that may only read it`, async () => {
    const vault = await sharedVault();
    const server = {
      ...vault.server,
      tokenFile: scratch().write('token', await vault.tokenFor({ [apiPath]: 'read' })),
    };
    const secret = (field) => namedSecret('secrets.bank', { vault: path, field }, server);
    const source = secret('password');
    await expect(passwordsOf(source)).rejects.toThrow('Check that it exists');
    for (const password of ['first', 'sécond']) {
      await vault.call(apiPath, bodyOf({ password }));
      expect(await passwordsOf(source)).toEqual([password]);
    }
    await expect(passwordsOf(secret('pin'))).rejects.toThrow('has no text in "pin"');
  });
}

needing('vault')('a sealed Vault is unavailable', async () => {
  const vault = await sharedVault();
  const source = namedSecret('secrets.bank', { vault: 'kv/banks/north', field: 'password' }, vault.server);
  await vault.whileSealed(() => expect(passwordsOf(source)).rejects.toMatchObject({ errorClass: 'unavailable' }));
});
