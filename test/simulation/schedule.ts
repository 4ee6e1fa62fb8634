import assert from 'node:assert';
import { diskNeedOf } from '../../src/adapters/database/queue.ts';
import { Keyring } from '../../src/adapters/keys/keyring.ts';
import { collectGarbage } from '../../src/engine/garbage.ts';
import { findAll } from '../../src/features/monitoring/health.ts';
import { retentionOperations } from '../../src/features/retention/operations.ts';
import { check } from '../faults/checker.ts';
import { administer, loseDatabase } from './administration.ts';
import { documentSigner, master, PASSWORD, signer } from './edges.ts';
import { install } from './installation.ts';
import { Disk } from './machine.ts';
import { operate, order } from './people.ts';
import { Process } from './process.ts';
import { clock, LEASE, World, world } from './world.ts';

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
  'journal refuses': 0.1,
  'journal stalls': 0.03,
  'journal reply lost': 0.1,
  'channel down': 0.6,
  'channel stalls': 0.2,
  'message refused': 0.15,
  'message reply lost': 0.2,
};
/** The share of schedules that have each feature. With `queue`, the journal is kept as on PostgreSQL. */
const FEATURES = { messages: 0.45, retention: 0.3, backup: 0.25, rotation: 0.15, queue: 0.7, ownKey: 0.5 };
/** How long the work may take once the faults have stopped. It is far less than the default deadline. */
const PATIENCE = 40 * LEASE;
const SHOWN_AT_FAILURE = ['jobs', 'attempts', 'objects', 'deliveries', 'copies'];

const installation = await install();
const { query, exec } = installation;

/** Runs one schedule, and throws if it breaks a promise. It has the `wanted` features. Gives how often each kind of thing happened. */
export async function simulate(seed: number, trace?: string[], wanted: string[] = []) {
  new World(seed, trace);
  signer.calls = [];
  documentSigner.calls = [];
  exec('begin');
  try {
    const fleet = muster(wanted);
    administer(fleet);
    for (let key = world.pick([1, 1, 2]); key > 0; key--) order(fleet, `key-${key}`);
    world.rates = new Map(Object.entries(RATES).filter(() => world.chance(fleet.has.backup ? 0.25 : 0.4)));
    await run(fleet, fleet.calmFrom - world.now);
    world.rates.clear();
    await checkAlerts(fleet);
    if (fleet.has.backup) await loseDatabase(fleet, (isDone) => run(fleet, PATIENCE, isDone));
    await settle(fleet);
    if (!fleet.wasRestored && fleet.has.backup) await restoreAtRest(fleet);
    await collect(fleet);
    const { events } = await check(sceneOf(fleet, lastSceneOf(fleet)));
    for (const event of events) countEvent(event);
    return world.counts;
  } catch (error) {
    for (const table of trace ? SHOWN_AT_FAILURE : [])
      for (const row of await query(`select * from "${table}"`))
        trace.push(`${table}: ${JSON.stringify(row, (_, value) => value?.slice?.(0, 40) ?? value ?? undefined)}`);
    throw error;
  } finally {
    exec('rollback');
  }
}

function muster(wanted: string[]) {
  const hosts = ['a', 'b']
    .slice(0, world.between(1, 2))
    .map((id) => ({ id, disk: new Disk(), hasContainers: world.chance(0.5) }));
  const scarce = (amount, otherwise) => (world.chance(0.15) ? amount : otherwise);
  const { settings } = installation;
  const has = Object.fromEntries(
    Object.entries(FEATURES).map(([name, share]) => [name, world.chance(share) || wanted.includes(name)]),
  );
  const fleet = {
    installation,
    has,
    calmFrom: world.now + world.between(LEASE / 2, 4 * LEASE),
    hosts,
    settings: {
      ...settings,
      workerWorkspace: world.chance(0.7) ? 'disk' : 'memory',
      diskBudget: scarce(diskNeedOf(1000), undefined),
      memoryBudget: scarce(20 * 2 ** 20, settings.memoryBudget),
      smtp: { ...settings.smtp, connections: scarce(2, undefined) },
      plaintextWindow: scarce(LEASE, settings.plaintextWindow),
    },
    objects: new Map(),
    journal: new Map(),
    listed: [],
    removed: new Set(),
    wasRestored: false,
    acknowledged: { jobs: new Set(), signatures: [], events: [], withdrawals: [], erasures: [], holds: new Set() },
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
      for (const { id, keyDigest, state, epoch } of moved)
        world.note(`${id} (key ${keyDigest.slice(0, 6)}) is ${state} in epoch ${epoch}`);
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
      if (world.isCritical && plaintextIn(fleet).length > 0) await check(sceneOf(fleet, { unsettled: true }));
      world.isCritical = false;
    }
    if (fleet.bugs.length > 0) throw fleet.bugs[0];
    if (await isDone()) return true;
  }
  return false;
}

async function isSettled(fleet): Promise<boolean> {
  const open = `select 1 from "jobs" where "finishedAt" is null union select 1 from "attempts" where "purgedAt" is null
    union select 1 from "deliveries" where "finishedAt" is null`;
  return (
    fleet.requests === 0 &&
    world.processes.every((process) => process.isDead || !process.isBusy()) &&
    leftIn(fleet, (disk) => disk.paths()).length === 0 &&
    (await query(open)).length === 0
  );
}

async function settle(fleet): Promise<void> {
  for (const end = world.now + PATIENCE; !(await run(fleet, LEASE / 2)); await operate(fleet)) {
    if (world.now < end) continue;
    const broken = await check(sceneOf(fleet, lastSceneOf(fleet))).catch((error) => error);
    assert.fail(`outcome: the work never ends. ${broken.message ?? ''}`);
  }
}

async function restoreAtRest(fleet): Promise<void> {
  await loseDatabase(fleet, (isDone) => run(fleet, PATIENCE, isDone));
  await settle(fleet);
}

/** Days later, links and backups have expired, and an upload that never got a job is garbage. */
async function collect(fleet): Promise<void> {
  world.now += 2 * 86_400_000;
  // Without retention, the workers have nothing left to do, and only some schedules spend time on seeing that.
  if (!fleet.has.retention && world.chance(0.8)) for (const process of world.processes) process.isDead = true;
  const command = new Process(fleet, fleet.hosts[0], null);
  let isCollected = false;
  command.ask('collect', async () => {
    const context = await command.open();
    if (fleet.has.retention) await retentionOperations(context).run();
    await collectGarbage(context);
    isCollected = true;
  });
  assert(await run(fleet, PATIENCE, async () => isCollected), 'outcome: the garbage is never collected');
}

/** Whatever has stood still for longer than its warning allows must be in an alert by now. A queue that moves again does not count. */
async function checkAlerts({ settings, installation: { db, signers } }): Promise<void> {
  const [{ now }, { stateWarning, stallWarning }] = [world, settings];
  const stalled =
    await query(`select "id" from "jobs" where "finishedAt" is null and "updatedAt" < ${now - stateWarning}
    union select "jobId" from "deliveries" late where "state" = 'pending' and "error" is not null and "createdAt" < ${now - stallWarning}
      and ("attempts" > 0 or not exists (select 1 from "deliveries" where "lane" = late."lane" and "finishedAt" > ${now - stallWarning}))`);
  const { context } = world.processes.find((process) => process.context) ?? {};
  if (stalled.length === 0 || !context) return;
  world.count('stall alerted');
  const store = { read: (read) => read(db) };
  // That process may have died before a rotation.
  const observer = { ...context, signers, store, keyring: await Keyring.open(store, clock, () => master) };
  const named = new Set();
  for await (const [, findings] of findAll(observer, 'default', now, undefined))
    for (const { jobId } of findings) named.add(jobId);
  for (const { id } of stalled) assert(named.has(id), `alerts: job ${id} has stalled, and no alert names it`);
}

/** A restore forgets the uploads that had no job yet, and may forget a call to the installation's own key. */
function lastSceneOf({ objects, acknowledged, has, wasRestored }) {
  return {
    publicKey: signer.publicKey,
    vault: [...objects.keys()],
    mayHaveStrays: wasRestored,
    messages: world.messages,
    backups: [...world.files.values()].map(({ mtimeMs }) => mtimeMs),
    acknowledged,
    documentSignerCalls: documentSigner.calls,
    ...(wasRestored && has.ownKey && { signerCalls: undefined }),
  };
}

const leftIn = ({ hosts }, pathsOf) => hosts.flatMap(({ disk, isLost }) => (isLost ? [] : pathsOf(disk)));

/** A restore may forget a claim. Its directory is then on no record until its host starts again, and must be gone by then. */
const plaintextIn = ({ hosts }) =>
  leftIn({ hosts: hosts.filter((host) => !host.awaitsStart) }, (disk) => disk.plaintext());

const sceneOf = (fleet, more) => ({
  query,
  signerCalls: more.unsettled ? undefined : signer.calls,
  work: more.unsettled ? plaintextIn(fleet) : leftIn(fleet, (disk) => disk.paths()),
  secrets: { texts: [PASSWORD, 'key-'], folders: [] },
  ...more,
});

function countEvent({ to, errorClass, reasonCode, action, layer }): void {
  if (action === 'deleted') world.count(`deleted from ${layer}`);
  if (action === 'sent' || to === 'rendered') world.count(action ?? to);
  if (['takeover', 'redrive', 'resubmitted'].includes(reasonCode)) world.count(reasonCode);
  if (to === 'delivered' || to === 'parked') world.count(to);
  if (to === 'rejected') world.count(`rejected: ${errorClass}`);
}
