import { expect, test } from 'vitest';
import { packetForm, started } from '../../http/fixtures.ts';
import { commandIn } from '../../support/command.ts';
import { watchedSigner } from '../../support/library.ts';
import { watched } from './support.ts';

test('"alerts" is not green while another tenant has an alert, unless a tenant was asked for', async () => {
  const { at, service } = await watched({ worker: false, settings: { deadline: '1ms' } });
  const { id } = (await (await service.as('admin', 'other'))('POST /v1/packets', packetForm())).body;
  const chancery = commandIn(at);
  expect(await chancery('alerts')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('alerts --tenant other'),
  });
  expect(await chancery('alerts', '--tenant', 'other')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining(id),
  });
  expect(await chancery('alerts', '--tenant', 'default', '--json')).toMatchObject({
    status: 0,
    lines: [{ elsewhere: [] }],
  });
});

test("an uploaded job shows its attempt's worker and reason, and a redrive leaves it to a worker", async () => {
  const signer = watchedSigner(() => Promise.reject(new Error('The token was pulled out.')));
  const { at, app } = await started({ signer, settings: { unknownRetries: 0 } });
  const { id } = await app.settled((await app('POST /v1/packets', packetForm())).body.id, ['parked']);
  const chancery = commandIn(at);
  const [worker] = (await chancery('workers', '--json')).lines;
  expect((await chancery('jobs', 'show', id)).stdout).toMatch(
    new RegExp(`attempt 1: internal, purged \\d{4}-.*\\n +Worker ${worker.id}: .*The token was pulled out`),
  );
  expect((await chancery('jobs', 'redrive', id)).stdout).toBe(
    `Job ${id} is accepted. If it was uploaded, a worker will retry it.\n`,
  );
});
