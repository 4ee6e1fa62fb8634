import { existsSync, mkdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ADAPTERS } from '../../src/adapters/open.ts';
import { reconcileAll } from '../../src/app/reconcile.ts';
import { localCaller } from '../../src/engine/caller.ts';
import { seal } from '../../src/intake/seal.ts';
import { email } from '../features/delivery/support.ts';
import { commandIn } from '../support/command.ts';
import { filesHolding, scratch } from '../support/folders.ts';
import { contextIn, latch, manualClock, watchedSigner } from '../support/library.ts';
import { mailServer, silence } from '../support/mail.ts';
import { pagesNamed, single } from '../support/packets.ts';
import { contract } from '../support/pdf.ts';

const passwords = ['secret'];
const run = (context) => reconcileAll(context, localCaller(context), new AbortController().signal);

test('the command reports what its own opening repaired after a kill, and a repeat finds nothing', async () => {
  const at = scratch();
  const chancery = commandIn(at);
  at.write('a.pdf', contract('MARKER', ''));
  const killed = chancery(
    'seal',
    'a.pdf',
    '--exec',
    'touch started; while [ -e "$CHANCERY_FILE" ]; do sleep 0.1; done',
  );
  await expect.poll(() => existsSync(at('started'))).toBe(true);
  expect((await chancery('reconcile', '--json')).lines).toMatchObject([{ jobs: [], running: 1 }]);
  const exited = new Promise((resolve) => killed.child.once('exit', resolve));
  killed.child.kill('SIGKILL');
  await exited;
  expect(filesHolding(at('data/work'), 'MARKER')).toHaveLength(1);

  const { status, stdout } = await chancery('reconcile');
  expect([status, filesHolding(at('data'), 'MARKER')]).toEqual([0, []]);
  expect(stdout).toMatch(/decrypted → accepted +unsigned +Run its command again/);
  expect((await chancery('reconcile')).stdout).toBe('There was nothing to repair.\n');
});

test('a committed job is finished from the record, without the signer', async () => {
  const at = scratch();
  const signer = watchedSigner();
  let writesLeft = Number.POSITIVE_INFINITY;
  async function openStore(config) {
    const store = await ADAPTERS.openStore(config);
    function write(change) {
      if (signer.calls.length > 0) writesLeft = Math.min(writesLeft, 1);
      return writesLeft-- > 0 ? store.write(change) : Promise.reject(new Error('The store is gone.'));
    }
    return { ...store, write };
  }
  const clock = manualClock();
  const doomed = await contextIn(at, { clock, signer, openStore });
  await expect(seal(doomed, [at.write('a.pdf', contract())], { passwords })).rejects.toThrow('gone');
  doomed.root.prepare();
  mkdirSync(doomed.root.newDirectory());

  expect(await run(await contextIn(at, { clock: manualClock(clock.now() + 11_000), signer }))).toMatchObject({
    jobs: [{ found: 'committed', state: 'delivered', signaturePresent: true, needs: null }],
    strays: { removed: 1, remaining: 0 },
  });
  expect(signer.calls).toHaveLength(1);
});

test('a job that passed its deadline while nothing ran is rejected, and not retried', async () => {
  const at = scratch();
  const [entered, resume, clock] = [latch(), latch(), manualClock()];
  const onPlaintext = () => {
    entered.open();
    return resume;
  };
  const frozen = seal(await contextIn(at, { clock }), [at.write('a.pdf', contract())], { passwords, onPlaintext });
  await entered;
  const { jobs } = await run(await contextIn(at, { clock: manualClock(clock.now() + 25 * 3_600_000) }));
  expect(jobs).toMatchObject([{ found: 'decrypted', state: 'rejected', signaturePresent: false }]);
  resume.open();
  await frozen;
});

test('a mail that a killed process was sending goes again, with the signature that exists', async () => {
  const at = scratch();
  const { smtp, mails } = await mailServer({ onMail: (_, count) => count === 1 && silence() });
  const chancery = commandIn(at, { env: { CHANCERY_SMTP: JSON.stringify(smtp) } });
  const file = at.write('a.pdf', pagesNamed('text', 1));
  at.write('packet.json', JSON.stringify(single(file, { recipients: [email({ attach: true })] })));
  const killed = chancery('packet', 'packet.json');
  await expect.poll(() => mails).toHaveLength(1);
  killed.child.kill('SIGKILL');
  await killed;

  const stuck = (await chancery('jobs', 'show', 'packet.json')).stdout;
  expect(stuck).toMatch(/^signature +committed/m);
  expect(stuck).toMatch(/^last event .* committed → purged$/m);
  expect(stuck).toMatch(/^outbox +1 of 1 message waiting/m);
  expect(stuck).toMatch(/artifacts +vault/);

  expect((await chancery('reconcile', '--json')).lines).toMatchObject([
    { jobs: [{ found: 'purged', state: 'delivered' }], messages: { tried: 1, accepted: 1 } },
  ]);
  await chancery('reconcile');
  expect(mails.map(({ messageId }) => messageId)).toEqual(Array(2).fill(mails[0].messageId));
  const [job] = (await chancery('jobs', 'show', 'packet.json', '--json')).lines;
  expect(job).toMatchObject({ signaturePresent: true, lastEvent: { to: 'delivered' }, signerCalls: [{ attempt: 1 }] });
});
