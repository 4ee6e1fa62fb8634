import assert from 'node:assert';
import { diskNeedOf } from '../../src/adapters/database/queue.ts';
import { collectGarbage } from '../../src/engine/garbage.ts';
import { check } from '../faults/checker.ts';
import { PASSWORD, signer } from './edges.ts';
import { install } from './installation.ts';
import { Disk } from './machine.ts';
import { operate, order } from './people.ts';
import { Process } from './process.ts';
import { LEASE, World, world } from './world.ts';

/** A schedule has about half of these faults, so that some are not always hidden behind others. */
const RATES = {
  crash: 0.01,
  pause: 0.02,
  'host lost': 0.5,
  'duplicate ticket': 0.4,
  'store refuses': 0.04,
  'store stalls': 0.01,
  'commit fails': 0.04,
  'commit reply lost': 0.1,
  'signer refuses': 0.2,
  'signer stalls': 0.2,
  'signer reply lost': 0.2,
  'vault reply lost': 0.1,
  'disk full': 0.1,
  'purge denied': 0.2,
  'slow document': 0.2,
  'unknown error': 0.3,
};
/** How long the work may take once the faults have stopped. It is far less than the default deadline. */
const PATIENCE = 40 * LEASE;

const installation = await install();
const { query, exec } = installation;

/** Runs one schedule, and throws if it breaks a promise. Gives how often each kind of thing happened. */
export async function simulate(seed: number, trace?: string[]) {
  new World(seed, trace);
  signer.calls = [];
  await exec('begin');
  try {
    const fleet = muster();
    for (let key = world.between(1, 2); key > 0; key--) order(fleet, `key-${key}`);
    world.rates = Object.fromEntries(Object.entries(RATES).filter(() => world.chance(0.5)));
    await run(fleet, world.between(LEASE / 2, 4 * LEASE));
    world.rates = {};
    await settle(fleet);
    const { jobs, events } = await check(sceneOf(fleet, { publicKey: signer.publicKey, vault: [...fleet.objects] }));
    for (const id of fleet.acknowledged)
      assert(
        jobs.some((job) => job.id === id),
        `Job ${id} was accepted, and is lost.`,
      );
    for (const event of events) countEvent(event);
    return world.counts;
  } finally {
    await exec('rollback');
  }
}

function muster() {
  const hosts = ['a', 'b']
    .slice(0, world.between(1, 2))
    .map((id) => ({ id, disk: new Disk(), hasContainers: world.chance(0.5) }));
  const scarce = (amount, otherwise) => (world.chance(0.15) ? amount : otherwise);
  const { settings } = installation;
  const fleet = {
    installation,
    hosts,
    settings: {
      ...settings,
      workerWorkspace: world.chance(0.7) ? 'disk' : 'memory',
      diskBudget: scarce(diskNeedOf(1000), undefined),
      memoryBudget: scarce(2 ** 20, settings.memoryBudget),
      plaintextWindow: scarce(LEASE, settings.plaintextWindow),
    },
    objects: new Set(),
    acknowledged: new Set(),
    bugs: [],
    requests: 0,
    /** Gives `request` to any process that serves, within `longest`. */
    later(longest, label, request) {
      fleet.requests++;
      const route = () => {
        const serving = world.processes.filter(({ isDead, context }) => context && !isDead);
        if (serving.length === 0) return void world.after(LEASE / 10, label, route, null);
        const process = world.pick(serving);
        process.ask(label, () => request(process));
        fleet.requests--;
      };
      world.after(world.between(0, longest), label, route, null);
    },
    watch({ moved }) {
      for (const { id, state, epoch } of moved) world.note(`${id} is ${state} in epoch ${epoch}`);
      world.isCritical ||= moved.some(({ state }) => state === 'delivered');
    },
  };
  for (let count = world.pick([2, 2, 3]); count > 0; count--) new Process(fleet, hosts[count % hosts.length]);
  return fleet;
}

/** Takes steps for `time`, or until there is nothing left to do. */
async function run(fleet, time: number, isDone = () => isSettled(fleet)): Promise<boolean> {
  for (const end = world.now + time; world.now < end; ) {
    let isDue = false;
    world.after(
      LEASE / 10,
      'look',
      () => {
        isDue = true;
      },
      null,
    );
    while (!isDue) {
      world.step();
      // Called from a promise, this runs only when no other promise can go on.
      await new Promise(process.nextTick);
      if (world.isCritical && leftIn(fleet, (disk) => disk.plaintext()).length > 0)
        await check(sceneOf(fleet, { unsettled: true }));
      world.isCritical = false;
    }
    if (fleet.bugs.length > 0) throw fleet.bugs[0];
    if (await isDone()) return true;
  }
  return false;
}

async function isSettled(fleet): Promise<boolean> {
  const open =
    'select 1 from "jobs" where "finishedAt" is null union select 1 from "attempts" where "purgedAt" is null';
  return (
    fleet.requests === 0 &&
    world.processes.every((process) => process.isDead || !process.isBusy()) &&
    leftIn(fleet, (disk) => disk.paths()).length === 0 &&
    (await query(open)).length === 0
  );
}

async function settle(fleet): Promise<void> {
  for (const end = world.now + PATIENCE; world.now < end && !(await run(fleet, LEASE / 2)); ) await operate(fleet);
  // An upload that never got a job is collected hours later.
  world.now += 3 * fleet.settings.uploadTimeLimit;
  let isCollected = false;
  fleet.later(0, 'collect', async ({ context }) => {
    await collectGarbage(context);
    isCollected = true;
  });
  await run(fleet, PATIENCE, async () => isCollected);
}

const leftIn = ({ hosts }, pathsOf) => hosts.flatMap(({ disk, isLost }) => (isLost ? [] : pathsOf(disk)));

const sceneOf = (fleet, more) => ({
  query,
  signerCalls: signer.calls,
  work: leftIn(fleet, (disk) => (more.unsettled ? disk.plaintext() : disk.paths())),
  secrets: { texts: [PASSWORD, 'key-'], folders: [] },
  ...more,
});

function countEvent({ to, errorClass, reasonCode }): void {
  if (['takeover', 'redrive', 'resubmitted'].includes(reasonCode)) world.count(reasonCode);
  if (to === 'delivered' || to === 'parked') world.count(to);
  if (to === 'rejected') world.count(`rejected: ${errorClass}`);
}
