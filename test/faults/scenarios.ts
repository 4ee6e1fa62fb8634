// What a user does with Chancery while a fault stands and afterwards, and what they may expect.
import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { jobOperations } from '../../src/app/jobs.ts';
import { quarantineOperations } from '../../src/app/quarantine.ts';
import { KINDS } from '../../src/app/registry.ts';
import { work } from '../../src/app/work.ts';
import { localCaller } from '../../src/engine/caller.ts';
import { registerWorker } from '../../src/engine/register.ts';
import { Upload } from '../../src/engine/upload.ts';
import { makePackets } from '../../src/intake/packet.ts';
import { seal } from '../../src/intake/seal.ts';
import { submitUpload } from '../../src/intake/uploads/submit.ts';
import { parsePacket } from '../../src/kinds/packet/schema.ts';
import { filesIn } from '../support/folders.ts';
import { latch } from '../support/library.ts';
import { check } from './checker.ts';
import { DEADLINE, LEASE } from './stage.ts';

const passwords = ['PASS-WORD'];
const foldersOf = (at) => ({ out: at('out'), evidence: at('evidence') });
const packetOf = ({ recipients }, fileOf) => ({
  schemaVersion: 1,
  key: 'k',
  documents: ['a', 'b'].map((id) => ({ id, file: fileOf(id) })),
  recipients,
});

export const SCENARIOS = {
  'a seal': asCommand(({ context, at }) =>
    seal(context, [at('in/a.pdf')], { passwords, workspace: 'disk', ...foldersOf(at) }),
  ),
  'a packet': asCommand(({ context, at, ...stage }) =>
    makePackets(context, [packetOf(stage, (id) => at(`in/${id}.pdf`))], { passwords, ...foldersOf(at) }),
  ),
  'an uploaded seal': asUpload(['a'], () => ({ kind: KINDS.seal, request: {} })),
  'an uploaded packet': asUpload(['a', 'b'], (stage) => ({
    kind: KINDS.packet,
    request: parsePacket(
      packetOf(stage, () => undefined),
      'The packet',
    ),
  })),
};

function asCommand(run) {
  return async (stage, fault) => {
    const { at, injector, ended, scene, tempFiles } = stage;
    injector.fault = fault;
    const { value: [result] = [] } = await ended(run(stage));
    const calls = structuredClone(injector.calls);
    const isSuccess = result?.state === 'delivered' && result.errorClass === null;
    await check(await scene({ ...foldersOf(at), unsettled: true, states: isSuccess ? { delivered: 1 } : undefined }));
    if (isSuccess || fault?.part !== 'workspace') expect([...filesIn(at('data/work')), ...tempFiles()]).toEqual([]);

    await recover(stage, fault);
    const isInTime = fault?.lasts !== Infinity;
    if (!isInTime) await check(await scene());
    if (!isSuccess && (isInTime || (await jobsIn(stage, 'delivered')).length > 0))
      expect(await ended(run(stage))).toMatchObject({ value: [{ state: 'delivered', errorClass: null }] });
    await stage.pass(LEASE, () => isAtRest(stage));
    await check(await scene({ ...foldersOf(at), states: isInTime ? { delivered: 1 } : undefined }));
    return calls;
  };
}

function asUpload(names, requestOf) {
  async function send({ context, at }, request) {
    const upload = new Upload(context, 'default');
    try {
      const inputs = [];
      for (const name of names) inputs.push(await upload.take([readFileSync(at(`in/${name}.pdf`))]));
      await submitUpload(context, localCaller(context), { ...request, upload, inputs, passwords }, {});
    } catch (error) {
      await upload.discard();
      throw error;
    }
  }
  return async (stage, fault) => {
    const { context, injector, ended, scene, pass } = stage;
    await registerWorker(context, 'worker');
    const stop = latch();
    const working = context.worker.withHeartbeat(() => work(context, { stop, onError() {} }));
    try {
      await pass(0);
      Object.assign(injector, { calls: {}, fault });
      const { error } = await ended(send(stage, requestOf(stage)));
      const calls = structuredClone(injector.calls);
      await check(await scene({ unsettled: true }));
      if (fault?.part !== 'workspace') expect(filesIn(stage.at('data/work'))).toEqual([]);

      await recover(stage, fault);
      const isInTime = fault?.lasts !== Infinity;
      if (error && isInTime) expect(await ended(send(stage, requestOf(stage)))).toEqual({ value: undefined });
      await pass(2 * LEASE, () => isAtRest(stage));
      const { jobs } = await check(await scene({ states: isInTime ? { delivered: 1 } : undefined }));
      if (!error) expect(jobs).toHaveLength(1);
      return calls;
    } finally {
      stop.open();
      await ended(working);
    }
  };
}

const jobsIn = ({ query }, state) => query(`select id from jobs where state = '${state}'`);
const isAtRest = async ({ query }) =>
  (
    await query(`select id from jobs where "finishedAt" is null union select id from attempts where "purgedAt" is null
    union select id from objects where state not in ('kept', 'deleted')`)
  ).length === 0;

/** Waits for the fault's end or the deadline, and then does what the runbook asks of an operator. */
async function recover(stage, fault) {
  const { query, context, clock, injector, pass } = stage;
  if (injector.since === undefined) return;
  await pass(injector.since + Math.min(fault.lasts, DEADLINE + LEASE / 5) - clock.now(), () => isAtRest(stage));
  // Only a store or a journal that records nothing, or a cleanup incident, excuses a job from its deadline.
  if (fault.lasts === Infinity && !['store', 'journal'].includes(fault.part)) {
    const late = await query('select state from jobs where "finishedAt" is null');
    expect(late.filter(({ state }) => state !== 'committed' || fault.part !== 'workspace')).toEqual([]);
  }
  injector.fault = undefined;
  if (fault.part === 'workspace') await quarantineOperations(context).release();
  if (fault.lasts === Infinity) await pass(2 * LEASE, () => isAtRest(stage));
  else for (const { id } of await jobsIn(stage, 'parked')) await jobOperations(context).redrive(id);
}
