import { expect, test } from 'vitest';
import { skippingClock } from '../support/clock.ts';
import { scratch } from '../support/folders.ts';
import { all, latch, manualClock, openIn, watchedSigner } from '../support/library.ts';
import { serviceIn } from '../support/service.ts';
import { packetForm } from './fixtures.ts';

test.each(['missing', 'wrong'])(
  'the service does not start with a %s signing key, and names the setting',
  async (name) => {
    const at = scratch();
    at.write('wrong', 'This is no key.');
    const signers = { school: { type: 'pkcs12', file: at(name) } };
    await expect(serviceIn(at, { settings: { signers } })).rejects.toThrow('signers.school.file');
    await expect(serviceIn(at, { settings: { evidenceKeyFile: at(name) } })).rejects.toThrow('evidenceKeyFile');
    expect(await all((await openIn(at)).jobs.list())).toEqual([]);
  },
);

test('when a worker stops dead while signing, the job shows where, and another worker finishes it unasked', async () => {
  const [at, signing, end] = [scratch(), latch(), latch()];
  const dead = watchedSigner(() => {
    signing.open();
    return end;
  });
  // Its clock stands still, so it neither renews its lease nor takes another job.
  const first = await serviceIn(at, {
    signer: dead,
    parts: { clock: manualClock() },
    settings: { workerConcurrency: 1 },
  });
  const api = await first.as('admin');
  const { id } = (await api('POST /v1/packets', packetForm())).body;
  await signing;
  const timeline = async () => (await api(`GET /v1/jobs/${id}/timeline`)).body;
  try {
    expect(await timeline()).toMatchObject({
      state: 'validated',
      signaturePresent: false,
      signerCalls: [{ attempt: 1 }],
    });
    const [clock, heir] = [skippingClock(), watchedSigner(undefined, dead.keys)];
    await serviceIn(at, { signer: heir, parts: { clock }, api: false });
    clock.skip(12_000);
    expect(await api.settled(id)).toMatchObject({ state: 'delivered' });
    expect((await timeline()).attempts).toMatchObject([{ errorClass: 'lease_lost' }, { errorClass: null }]);
    expect(heir.calls).toEqual(dead.calls);
  } finally {
    end.open();
  }
});
