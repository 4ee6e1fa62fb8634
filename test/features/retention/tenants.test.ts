import { expect, test } from 'vitest';
import { commandIn } from '../../support/command.ts';
import { scratch } from '../../support/folders.ts';
import { openIn } from '../../support/library.ts';
import { pagesNamed } from '../../support/packets.ts';

test('a command warns of a tenant that has no job and is not in the settings, and a hold says its tenant', async () => {
  const at = scratch();
  await (await openIn(at, { tenant: 'busy' })).seal(at.write('a.pdf', pagesNamed('a', 1)));
  const chancery = commandIn(at, { env: { CHANCERY_TENANTS: '{"listed":{}}' } });
  const warned = { status: 0, stderr: expect.stringContaining('"defualt" has no job') };
  expect(await chancery('--tenant', 'defualt', 'retention', 'hold', '--all', '--reason', 'Audit')).toMatchObject({
    ...warned,
    stdout: expect.stringContaining('all jobs of tenant defualt'),
  });
  expect(await chancery('--tenant', 'defualt', 'retention', 'run')).toMatchObject(warned);
  for (const tenant of ['busy', 'listed', 'default'])
    expect(await chancery('--tenant', tenant, 'retention', 'holds')).toMatchObject({ status: 0, stderr: '' });
});
