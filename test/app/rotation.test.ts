import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { commandIn } from '../support/command.ts';
import { scratch, sha256 } from '../support/folders.ts';
import { openIn } from '../support/library.ts';
import { single } from '../support/packets.ts';
import { makePdf } from '../support/pdf.ts';
import { form, serviceIn } from '../support/service.ts';

test('the master key is replaced while the service works, and everything stays readable under the new one alone', async () => {
  const at = scratch();
  const call = await (await serviceIn(at, { settings: { lease: '2s' } })).as('submitter');
  const ids = [];
  async function submit() {
    const { body } = await call(
      'POST /v1/packets',
      form({ packet: single('', { key: `k${ids.length}`, documents: [{ id: 'a' }] }), a: makePdf() }),
    );
    expect(await call.settled(body.id)).toMatchObject({ state: 'delivered' });
    ids.push(body.id);
  }
  await submit();
  const earlier = readFileSync(at('data/master.key'), 'utf8');
  const rotation = commandIn(at, { env: { CHANCERY_LEASE: '2s' } })('keys', 'rotate', 'master');
  while (rotation.child.exitCode === null) await submit();
  expect(await rotation).toMatchObject({ status: 0 });
  await submit();

  const later = readFileSync(at('data/master.key'), 'utf8');
  expect(later).toMatch(/^[0-9a-f]{64}\n$/);
  expect(later).not.toBe(earlier);
  const reader = await (await serviceIn(at)).as('submitter');
  for (const id of ids) {
    const { resultSha256 } = (await reader(`GET /v1/jobs/${id}`)).body;
    expect(sha256((await reader(`GET /v1/jobs/${id}/artifacts/packet.pdf`)).bytes)).toBe(resultSha256);
  }
  await expect(openIn(at, { masterKeyFile: at.write('earlier.key', earlier) })).rejects.toThrow(
    'is not the master key',
  );
});

test('a rotation that was cut short leaves both keys, and the next one finishes it', async () => {
  const at = scratch();
  const first = await openIn(at);
  const [{ jobId }] = await first.packet(single(at.write('a.pdf', makePdf())));
  await first.close();
  const fresh = `${'ab'.repeat(32)}\n`;
  at.write('data/master.key', fresh + readFileSync(at('data/master.key'), 'utf8'));
  expect(await (await openIn(at, { lease: '1s' })).keys.rotateMaster()).toBe(1);
  expect(readFileSync(at('data/master.key'), 'utf8')).toBe(fresh);
  expect((await (await openIn(at)).jobs.show(jobId)).artifacts).toHaveLength(1);
});
