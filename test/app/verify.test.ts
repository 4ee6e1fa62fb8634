import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { preAuthenticationEncoding } from '../../src/core/evidence/envelope.ts';
import { verify } from '../../src/index.ts';
import { scratch } from '../support/folders.ts';
import { openIn } from '../support/library.ts';
import { contract } from '../support/pdf.ts';

test('the signed bytes are those of the DSSE test vector', () => {
  const signed = preAuthenticationEncoding(Buffer.from('hello world'), 'http://example.com/HelloWorld');
  expect(signed.toString()).toBe('DSSEv1 29 http://example.com/HelloWorld 11 hello world');
});

test('each way of not matching is named', async () => {
  const at = scratch();
  const chancery = await openIn(at);
  const input = at.write('a.pdf', contract());
  await chancery.seal(input, { passwords: ['secret'], evidence: at() });
  const [evidence, key] = [at('a.evidence.json'), await chancery.keys.export()];
  const envelope = JSON.parse(readFileSync(evidence));
  const forged = { ...envelope, payload: btoa(atob(envelope.payload).replace('"pages":1', '"pages":2')) };
  const reason = async (path, options) => (await verify(path, { key, ...options }))[0].reason;

  expect(await reason(evidence)).toBeNull();
  expect(await reason(at.write('forged.json', JSON.stringify(forged)))).toMatch('changed after it was signed');
  expect(await reason(evidence, { key: await (await openIn(scratch())).keys.export() })).toMatch('not signed with');
  expect(await reason(at.write('other.json', '{}'))).toMatch('not a DSSE envelope');
  expect(await reason(evidence, { file: input })).toMatch('not the result');
  expect(await reason(evidence, { input })).toMatch('password');
  expect(await reason(evidence, { input: at.write('b.pdf', contract('b')), passwords: ['secret'] })).toMatch(
    'original',
  );
  await expect(verify(evidence, { key: input })).rejects.toThrow(/key/);
});

test('a batch is derived again from the list that it was sealed from', async () => {
  const at = scratch();
  const chancery = await openIn(at);
  at.write('in/a.pdf', contract());
  const input = at.write('list.csv', 'file,password\nin/*.pdf,secret');
  await chancery.seal(input, { evidence: at('evidence') });
  expect(await verify(at('evidence'), { key: await chancery.keys.export(), input })).toMatchObject([
    { verified: true },
  ]);
});
