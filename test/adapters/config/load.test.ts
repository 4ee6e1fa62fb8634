import { generateKeyPairSync } from 'node:crypto';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadConfig } from '../../../src/adapters/config.ts';
import { settingsSchema } from '../../../src/core/settings/settings.ts';
import { scratch } from '../../support/folders.ts';
import { openIn } from '../../support/library.ts';

test('arguments outrank the environment, which outranks the file, whose paths start beside it', () => {
  const at = scratch();
  at.write('config.json', `\ufeff${JSON.stringify({ deadline: '2h', threads: 3, concurrency: 5, workRoot: 'ram' })}`);
  const env = { CHANCERY_DATA: at(), CHANCERY_THREADS: '4', CHANCERY_CONCURRENCY: '6', CHANCERY_DISK_BUDGET: '2 GB' };
  expect(loadConfig({ settings: { concurrency: 7 } }, env).settings).toMatchObject({
    deadline: 7_200_000,
    threads: 4,
    concurrency: 7,
    diskBudget: 2e9,
    workRoot: at('ram'),
    plaintextWindow: 900_000,
  });
});

test.each([
  ['{"deadlin": "1h"}', {}, /deadlin in .* Did you mean deadline/],
  ['{"deadline": 24}', {}, /deadline in .*"24h"/],
  ['{"threads": 0}', {}, /threads in .*from 1/],
  ['{"outputFormat": 9}', {}, /outputFormat in/],
  ['{"threads": 1,}', {}, /config.json is not JSON/],
  ['{}', { CHANCERY_MEMORY_BUDGET: 'lots' }, /CHANCERY_MEMORY_BUDGET/],
  ['{}', { CHANCERY_WORKROOT: '/x' }, /Did you mean CHANCERY_WORK_ROOT/],
])('the mistake in %s %j is named', (file, env, message) => {
  const at = scratch();
  at.write('config.json', file);
  expect(() => loadConfig({ data: at() }, env)).toThrow(message);
});

test('a missing or wrong evidence key stops the start before anything is stored', async () => {
  const at = scratch();
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  at.write('ec.pem', privateKey.export({ type: 'pkcs8', format: 'pem' }));
  for (const name of ['missing.pem', 'ec.pem']) {
    await expect(openIn(at, { evidenceKeyFile: at(name) })).rejects.toThrow('evidenceKeyFile');
  }
  expect(existsSync(at('data'))).toBe(false);
});

test('a missing or wrong master key stops the start, and is never replaced', async () => {
  const at = scratch();
  await (await openIn(at)).close();
  at.write('data/master.key', '0'.repeat(64));
  await expect(openIn(at)).rejects.toThrow('not the master key of this installation');
  rmSync(at('data/master.key'));
  await expect(openIn(at)).rejects.toThrow('masterKeyFile');
  expect(existsSync(at('data/master.key'))).toBe(false);
});

test('the manual describes every setting', () => {
  const manual = readFileSync(new URL('../../../docs/configuration.md', import.meta.url), 'utf8');
  for (const name of Object.keys(settingsSchema.shape)) expect(manual).toContain(`| \`${name}\` |`);
});
