import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { systemClock } from '../../src/core/clock.ts';
import { readMailbox } from '../../src/features/mailbox/reader.ts';
import { restore, verify, verifyLog } from '../../src/index.ts';
import { filesIn, scratch, sha256 } from '../support/folders.ts';
import { all, contextIn, openIn } from '../support/library.ts';
import { callerOf, form, serviceIn } from '../support/service.ts';
import { offeredMails, recordsOf } from './records.js';

const FIXTURES = readdirSync(import.meta.dirname).filter((name) => name.endsWith('.tar.gz'));
const YEAR = 366 * 86_400_000;

/** Unpacks a fixture, and sets the date to just after it was made, so that nothing in it has expired. */
function unpacked(name) {
  const at = scratch();
  execFileSync('tar', ['-xzf', join(import.meta.dirname, name), '-C', at(), '--no-same-owner']);
  const expected = JSON.parse(readFileSync(at('expected.json')));
  vi.useFakeTimers({ toFake: ['Date'], now: expected.madeAt + 60_000, shouldAdvanceTime: true });
  const clock = vi.spyOn(systemClock, 'now').mockImplementation(() => Date.now());
  onTestFinished(() => {
    clock.mockRestore();
    vi.useRealTimers();
  });
  return { at, ...expected };
}

/** Its endpoint was a port of the machine that made it, where nothing may be sent now. */
async function removeEndpoints({ webhooks }) {
  for (const { id } of await webhooks.list()) await webhooks.remove(id);
}

const signatures = async ({ audit }) => (await all(audit.export())).filter(({ to }) => to === 'signed').length;
const digestsIn = (folder) => filesIn(folder).map((name) => [name, sha256(readFileSync(join(folder, name)))]);

/** Checks the installation in `home`, which is the fixture's own or was restored from it. */
async function expectWhole(home, { at, records, ids, passwords, checkpoint, uploaded, tokens, later }) {
  const chancery = await openIn(home);
  expect(await recordsOf(chancery)).toMatchObject(records);
  await removeEndpoints(chancery);
  const signed = await signatures(chancery);

  if (later) {
    expect(await all(chancery.jobs.list({ subject: 'S-1' }))).toMatchObject([
      { id: later.mailed },
      { id: later.correction },
    ]);
    await chancery.jobs.original(later.member, home('member.pdf'));
    expect(sha256(readFileSync(home('member.pdf')))).toBe(later.memberSha256);
    expect(await offeredMails(readMailbox, await contextIn(home), 3)).toEqual([1, 3]);
  }

  const again = { passwords, out: home('again'), evidence: home('evidence-again') };
  const replays = [
    ...(await chancery.seal([at('in/early.pdf'), at('in/late.pdf')], again)),
    ...(await chancery.packet(at('packet.json'), again)),
  ];
  const replayed = [ids.early, ids.late, ids.packet].map((jobId) => ({ jobId, replayed: true, errorClass: null }));
  expect(replays).toMatchObject(replayed);
  expect(digestsIn(again.out)).toEqual(digestsIn(at('out')));
  expect(digestsIn(again.evidence)).toEqual(digestsIn(at('evidence')));

  const service = await serviceIn(home);
  const [admin, auditor, revoked] = ['admin', 'auditor', 'operator'].map((role) => callerOf(service.url, tokens[role]));
  expect([(await auditor('GET /v1/me')).body.role, (await revoked('GET /v1/me')).status]).toEqual(['auditor', 401]);
  // A backup holds no session.
  if (later) expect((await callerOf(service.url, later.session)('GET /v1/me')).status).toBe(home === at ? 200 : 401);
  const parts = { packet: uploaded.packet, only: readFileSync(at('in/uploaded.pdf')) };
  const { status, body: job } = await admin('POST /v1/packets', form(parts));
  expect([status, job.id]).toEqual([200, uploaded.id]);
  for (const path of [uploaded.link, `/v1/jobs/${job.id}/artifacts/packet.pdf`]) {
    expect(sha256((await admin(`GET ${path}`)).bytes)).toBe(job.artifacts[0].sha256);
  }
  expect(await admin.settled(ids.waiting)).toMatchObject({ state: 'delivered' });
  await service.close();
  expect(await signatures(chancery)).toBe(signed + 1);

  expect(await chancery.templates.preview('school@1')).toSatisfy((pdf) => pdf.includes('%PDF-'));
  expect(await chancery.audit.verify({ since: checkpoint })).toMatchObject({ verified: true });
  await chancery.close();
}

test('there is a fixture for every format version so far', () => {
  expect(FIXTURES.map((name) => Number.parseInt(name, 10)).sort((a, b) => a - b)).toEqual(
    FIXTURES.map((_, at) => at + 1),
  );
  expect(FIXTURES).not.toEqual([]);
});

describe.each(FIXTURES)('%s', (name) => {
  test('its data directory opens whole: replays sign nothing, artifacts download, and the waiting job ends', async () => {
    const fixture = unpacked(name);
    await expectWhole(fixture.at, fixture);
  });

  test('its backup and journal restore the same installation', async () => {
    const [fixture, home] = [unpacked(name), scratch()];
    cpSync(fixture.at('data/master.key'), home('data/master.key'));
    const restored = await restore(fixture.at('backup'), { data: home('data'), journal: fixture.at('data/journal') });
    expect(restored).toMatchObject({ records: true, incomplete: [], signing: true });
    expect(restored.replayed).toBeGreaterThan(0);
    await expectWhole(home, fixture);
  });

  test('its evidence, receipt and exported log verify with the public key alone', async () => {
    const { at, records, passwords, checkpoint } = unpacked(name);
    const { key } = records;
    const checks = [
      ...(await verify(at('evidence'), { key, file: at('out') })),
      ...(await verify(at('evidence/early.evidence.json'), { key, input: at('in/early.pdf'), passwords })),
      ...(await verify(at('receipt.json'), { key, file: at('out/packet.pdf') })),
      await verifyLog(at('log.jsonl'), { key, since: checkpoint }),
    ];
    expect(checks).toMatchObject(Array(6).fill({ verified: true }));
  });

  test('years later, its deadline, policy and hold are still acted on', async () => {
    const { at, ids, uploaded, madeAt, checkpoint } = unpacked(name);
    const then = await openIn(at);
    await removeEndpoints(then);
    const { classes } = await then.retention.manifest(uploaded.id);
    expect([classes.inputs.state, classes.artifacts.state]).toEqual(['deleting', 'kept']);
    await then.close();

    vi.setSystemTime(madeAt + 2 * YEAR);
    const chancery = await openIn(at);
    expect(await chancery.jobs.show(ids.waiting)).toMatchObject({ errorClass: 'deadline_exceeded' });
    await chancery.retention.run();
    const states = async (id) =>
      Object.values((await chancery.retention.manifest(id)).classes).map(({ state }) => state);
    expect(await states(uploaded.id)).toEqual(['deleted', 'deleted', 'kept']);
    expect(await states(ids.packet)).toEqual(['held', 'held', 'held']);
    expect(await chancery.audit.verify({ since: checkpoint })).toMatchObject({ verified: true });
  });
});
