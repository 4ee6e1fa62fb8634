import { writeFileSync } from 'node:fs';
import { test as always, expect, onTestFinished, vi } from 'vitest';
import { commandIn } from '../../support/command.ts';
import { scratch } from '../../support/folders.ts';
import { startPki } from '../../support/pki.ts';
import { needing } from '../../support/programs.ts';
import { serviceIn } from '../../support/service.ts';
import { PIN, SOFTHSM, softToken } from '../../support/softhsm.ts';
import { BYTES, call, open, refusal, shared, signsFor } from './support.ts';

const pki = shared(startPki, (peer) => peer.close());
const test = needing('openssl', ...SOFTHSM);

async function tokenWithKey(keyType = 'p256') {
  const issued = (await pki()).issue({ keyType });
  const token = softToken(issued.keyPem);
  return { issued, token, config: { ...token.config, certificateFile: issued.chainFile } };
}

async function spyOnModule(method) {
  const { loadModule } = await import('../../../src/adapters/signers/pkcs11/module.ts');
  const spy = vi.spyOn((await loadModule('', '/usr/lib/softhsm/libsofthsm2.so')).api, method);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

for (const keyType of ['rsa', 'p256']) {
  test(`the chain of a ${keyType} key is found on the token without signing anything`, async () => {
    const { issued, token } = await tokenWithKey(keyType);
    expect(await refusal(token.config)).toContain('the token has no certificate for the key');
    token.addCertificates([(await pki()).timestamper.certificate, ...issued.chain.toReversed()]);
    const signing = await spyOnModule('C_SignInit');
    expect((await open(token.config)).chain).toEqual(issued.chain);
    expect(signing).not.toHaveBeenCalled();
  });
}

test('an EC key without its public half is matched by a trial signature', async () => {
  const { issued, token, config } = await tokenWithKey('p384');
  token.removePublicKey();
  const other = (await pki()).issue({ keyType: 'p384' });
  expect(await refusal({ ...config, certificateFile: other.file })).toContain('does not match');
  expect(await signsFor(await open(config), issued.certificate, 'sha384')).toBe(true);
});

test('a wrong module, token, PIN or key is refused by its setting', async () => {
  const [{ config, token }, at] = [await tokenWithKey(), scratch()];
  const mistakes = [
    ['module', at('absent.so')],
    ['module', at.write('text.so', 'text')],
    ['token', 'cellar'],
    ['pinFile', at.write('pin', 'mistaken')],
    ['key', 'letters'],
  ];
  for (const [setting, value] of mistakes) {
    const message = await refusal({ ...config, [setting]: value });
    expect(message).toContain(`signers.office.${setting}: `);
    expect(message).not.toMatch(new RegExp(`mistaken|${PIN}`));
  }
  token.forbidSigning();
  expect(await refusal(config)).toContain('the token forbids signing');
});

test('closing one signer leaves another on the same token working', async () => {
  const { issued, token, config } = await tokenWithKey();
  const other = (await pki()).issue();
  token.addKey(other.keyPem, 'letters', '02');
  const [first, second] = [await open(config), await open({ ...config, key: 'letters', certificateFile: other.file })];
  expect(await signsFor(first, issued.certificate)).toBe(true);
  await first.close();
  await expect(first.sign(BYTES, call())).rejects.toMatchObject({ errorClass: 'interrupted' });
  expect(await signsFor(second, other.certificate)).toBe(true);
});

test('a lost session is reopened', async () => {
  const { issued, token, config } = await tokenWithKey();
  const signer = await open(config);
  token.dropSessions();
  expect(await signsFor(signer, issued.certificate)).toBe(true);
});

test('a removed token is unavailable until it is back', async () => {
  const { issued, token, config } = await tokenWithKey();
  const signer = await open(config);
  token.remove();
  await expect(signer.sign(BYTES, call())).rejects.toMatchObject({ errorClass: 'unavailable' });
  token.insert();
  expect(await signsFor(signer, issued.certificate)).toBe(true);
});

test('retries do not offer a refused PIN again', async () => {
  const { issued, token, config } = await tokenWithKey();
  const signer = await open(config);
  writeFileSync(config.pinFile, 'mistaken');
  token.dropSessions();
  const login = await spyOnModule('C_Login');
  for (const _ of [1, 2, 3]) await expect(signer.sign(BYTES, call())).rejects.toThrow('refused the PIN');
  expect(login).toHaveBeenCalledTimes(1);
  writeFileSync(config.pinFile, PIN);
  expect(await signsFor(signer, issued.certificate)).toBe(true);
});

test('a signer that is opened anew does not offer a refused PIN again', async () => {
  const { config } = await tokenWithKey();
  writeFileSync(config.pinFile, 'mistaken');
  const login = await spyOnModule('C_Login');
  for (const _ of [1, 2]) expect(await refusal(config)).toContain('refused the PIN');
  expect(login).toHaveBeenCalledTimes(1);
});

test('a PIN that an earlier process was refused is not offered', async () => {
  const [{ config }, at] = [await tokenWithKey(), scratch()];
  writeFileSync(config.pinFile, 'mistaken');
  const settings = { signers: { office: config } };
  const file = at.write('config.json', JSON.stringify(settings));
  expect(await commandIn(at)('--config', file, 'worker')).toMatchObject({ status: 2 });
  const login = await spyOnModule('C_Login');

  await expect(serviceIn(at, { settings })).rejects.toThrow('refused the PIN');

  expect(login).not.toHaveBeenCalled();
  writeFileSync(config.pinFile, PIN);
  expect(await (await serviceIn(at, { settings })).anyone('GET /readyz')).toMatchObject({ status: 200 });
});

test("a token's last try is not used", async () => {
  const { config } = await tokenWithKey();
  const FINAL_TRY = 0x20000;
  (await spyOnModule('C_GetTokenInfo')).mockReturnValue({ label: 'office', serialNumber: '1', flags: FINAL_TRY });
  const login = await spyOnModule('C_Login');
  expect(await refusal(config)).toContain('would lock the token');
  expect(login).not.toHaveBeenCalled();
});

test('a refused PIN makes the service unready, and only the bearer of a token sees the path of its record', async () => {
  const { token, config } = await tokenWithKey();
  const { anyone, as } = await serviceIn(scratch(), { settings: { signers: { office: config } } });
  const admin = await as('admin');
  (await spyOnModule('C_Login')).mockImplementation(() => {
    throw new Error('CKR_PIN_INCORRECT');
  });
  token.remove();
  await expect.poll(async () => (await anyone('GET /readyz')).status).toBe(503);
  token.insert();
  await expect.poll(async () => JSON.stringify((await admin('GET /v1/health')).body)).toContain('refused-pins');
  const { status, body } = await anyone('GET /readyz');
  expect([status, body.detail]).toEqual([503, expect.not.stringContaining('refused-pins')]);
});

test('the service is not ready while its token is removed', async () => {
  const { token, config } = await tokenWithKey();
  const { anyone } = await serviceIn(scratch(), { settings: { signers: { office: config } } });
  const login = await spyOnModule('C_Login');
  expect(await anyone('GET /readyz')).toMatchObject({ status: 200 });
  expect(login).not.toHaveBeenCalled();
  token.remove();
  await expect.poll(async () => (await anyone('GET /readyz')).status).toBe(503);
  token.insert();
  await expect.poll(async () => (await anyone('GET /readyz')).status).toBe(200);
});

always('without pkcs11js the error says how to install it', async () => {
  vi.doMock('pkcs11js', () => Promise.reject(new Error('absent')));
  onTestFinished(() => vi.doUnmock('pkcs11js'));
  const config = { type: 'pkcs11', module: scratch()('module.so'), token: 'office', key: 'documents', pinEnv: 'PIN' };
  expect(await refusal(config)).toMatch(/^signers\.office: .*npm install pkcs11js/);
});
