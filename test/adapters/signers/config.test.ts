import { expect, test } from 'vitest';
import { hashicorpSchema, secretSchema, signerSchema, variablesNamedBy } from '../../../src/core/settings/signers.ts';

const token = { type: 'pkcs11', module: 'module.so', token: 'office', key: 'documents' };
const accepts = (schema, config) => schema.safeParse(config).success;

test('a secret cannot be written in the configuration, and comes from one place', () => {
  expect(accepts(signerSchema, { ...token, pinEnv: 'PIN' })).toBe(true);
  for (const pin of [{}, { pin: '1234' }, { pinEnv: '1234' }, { pinEnv: 'PIN', pinFile: 'pin' }]) {
    expect(accepts(signerSchema, { ...token, ...pin })).toBe(false);
  }
  expect(accepts(signerSchema, { type: 'pkcs12', file: 'key.p12', password: 'secret' })).toBe(false);
  expect(accepts(hashicorpSchema, { url: 'https://vault.example', token: 'secret' })).toBe(false);
});

test.each([
  ['https://vault.example:8200/prefix', true, true],
  ['http://127.0.0.1:8200', true, true],
  ['http://localhost', true, true],
  ['http://[::1]', true, true],
  ['http://vault.example', false, true],
  ['http://127.0.0.1.example', false, true],
  ['https://user:secret@vault.example', false, false],
  ['vault.example:8200', false, false],
])('the address %s is accepted: %s, and with allowInsecure: %s', (url, plainly, waived) => {
  expect(accepts(hashicorpSchema, { url, tokenEnv: 'TOKEN' })).toBe(plainly);
  expect(accepts(hashicorpSchema, { url, tokenEnv: 'TOKEN', allowInsecure: true })).toBe(waived);
});

test('a path in Vault has a mount, and stays under it', () => {
  const paths = ['secret/a/b', 'secret', '/secret/a', 'secret/../sys'];
  expect(paths.filter((vault) => accepts(secretSchema, { vault, field: 'password' }))).toEqual(['secret/a/b']);
});

test('the variables that hold secrets are listed once each', () => {
  const configs = [{ ...token, pinEnv: 'PIN' }, { env: 'PIN' }, { env: 'SUPPLIER' }, { file: 'a' }, undefined];
  expect(variablesNamedBy(...configs, { url: '', tokenEnv: 'TOKEN' })).toEqual(['PIN', 'SUPPLIER', 'TOKEN']);
});
