import { stringify } from 'csv-stringify/sync';
import {
  type Copy,
  copy,
  type Hold,
  type Layer,
  type LayerInput,
  type Manifest,
  newLayer,
  newPolicy,
  type Policy,
  type Sweep,
} from '../../core/api/retention.ts';
import { parseWith } from '../../core/json.ts';
import { type Chancery, UsageError } from '../../index.ts';
import { type GlobalFlags, withChancery } from '../session.ts';
import { counted, print, printJson, STATUS } from '../terminal.ts';

type Flags = GlobalFlags &
  Partial<Record<'json' | 'csv' | 'weekly' | 'dryRun' | 'all', boolean> & Record<'url' | 'classes', string>> &
  Record<'reason' | 'inputs' | 'artifacts' | 'events', string>;

type Action = (retention: Chancery['retention'], flags: Flags, ...args: string[]) => Promise<void>;

const policyIn = ({ inputs, artifacts, events }: Flags, name = '') => ({ name, inputs, artifacts, events });
const layerIn = ({ url, classes }: Flags, name = '') => ({
  name,
  url,
  classes: classes?.toLowerCase().match(/[^\s,;]+/g) as LayerInput['classes'],
});

export async function act(action: Action, flags: Flags, args: string[]): Promise<void> {
  // These two may make an installation, which a mistake must not.
  if (action === addPolicy) parseWith(newPolicy, policyIn(flags, args[0]), 'The policy');
  if (action === addLayer) parseWith(newLayer, layerIn(flags, args[0]), 'The layer');
  await withChancery(flags, ({ retention }) => action(retention, flags, ...args));
}

function printEach<Item>({ json }: Flags, items: Item[], lines: (item: Item) => string | string[]): void {
  for (const item of items) {
    if (json) printJson(item);
    else for (const line of [lines(item)].flat()) print(line);
  }
}

const objectLine = ({ class: name, layer, state, dueAt, deletedAt, keptUntil, error, sha256 }: Copy) =>
  `${name.padEnd(9)}  ${layer.padEnd(9)}  ${state.padEnd(8)}  ${deletedAt ?? (dueAt ? `due ${dueAt}` : 'no deadline')}  ${sha256?.slice(0, 12) ?? ''}${error ? `  (${error})` : ''}${keptUntil ? `  (a message or link needs it until ${keptUntil})` : ''}`.trimEnd();
const copyLine = (found: Copy) => `${found.jobId}  ${objectLine(found)}`;
const holdLines = ({ id, tenant, jobId, placedAt, reason, warning }: Hold) => [
  `${id}  ${jobId ?? 'all jobs'} of tenant ${tenant}  ${placedAt}  ${reason}`,
  ...(warning ? [`  ${warning}`] : []),
];
const layerLine = ({ name, classes, url }: Layer) =>
  `${name}  ${classes.join(',')}  ${url ?? 'acknowledged by an operator'}`;
const policyLine = ({ name, version, inWords: { inputs, artifacts, events } }: Policy) =>
  `${name}@${version}  inputs ${inputs}, artifacts ${artifacts}, events ${events}`;

export function printManifest({ policy, anchor, holds, objects }: Manifest): void {
  print(
    `Retention: ${policy}, from ${anchor ?? 'its outcome'}${holds.length > 0 ? `, held by ${holds.join(', ')}` : ''}`,
  );
  for (const object of objects) print(objectLine(object));
}

function printSweep(flags: Flags, sweep: Sweep): void {
  const { dryRun, deleted, remaining } = sweep;
  if (!dryRun && remaining.some(({ error }) => error)) process.exitCode = STATUS.failed;
  const summary = `${dryRun ? 'Would delete' : 'Deleted'} ${counted(deleted, 'object')}.`;
  printEach(flags, [sweep], () => (remaining.length > 0 && !dryRun ? `${summary} These remain:` : summary));
  if (!flags.json) printEach(flags, remaining, copyLine);
}

export const run: Action = async (retention, flags) => printSweep(flags, await retention.run({ dryRun: flags.dryRun }));

export const erase: Action = async (retention, flags, job) =>
  printSweep(flags, await retention.erase(job, { dryRun: flags.dryRun }));

export const show: Action = async (retention, { json }, job) =>
  (json ? printJson : printManifest)(await retention.manifest(job));

export const report: Action = async (retention, flags) => {
  if (flags.weekly) return printEach({ ...flags, json: true }, await retention.weeklyReports(), String);
  const columns = Object.keys(copy.shape);
  let count = 0;
  if (flags.csv) process.stdout.write(stringify([columns], { bom: true }));
  for await (const found of retention.report()) {
    count++;
    if (flags.csv) process.stdout.write(stringify([found], { columns, escape_formulas: true }));
    else printEach(flags, [found], copyLine);
  }
  if (!flags.csv && !flags.json) print(`${counted(count, 'object')} past the deadline.`);
};

export const hold: Action = async ({ holds }, flags, job) => {
  if (!job === !flags.all) throw new UsageError('Name one job, or give --all.');
  printEach(flags, [await holds.place(job ?? null, flags.reason)], holdLines);
};

export const holds: Action = async (retention, flags) => printEach(flags, await retention.holds.list(), holdLines);

export const release: Action = async (retention, flags, id) => {
  await retention.holds.release(id);
  printEach(flags, [{ released: id }], () => `Hold ${id} is released.`);
};

export const acknowledge: Action = async ({ layers }, flags, name, job) => {
  const acknowledged = await layers.acknowledge(name, job);
  printEach(flags, [{ acknowledged }], () => `Acknowledged ${counted(acknowledged, 'deletion')}.`);
};

export const addPolicy: Action = async ({ policies }, flags, name) => {
  printEach(flags, [await policies.add(policyIn(flags, name))], policyLine);
};

export const listPolicies: Action = async ({ policies }, flags) => printEach(flags, await policies.list(), policyLine);

export const addLayer: Action = async ({ layers }, flags, name) => {
  printEach(flags, [await layers.add(layerIn(flags, name))], layerLine);
};

export const listLayers: Action = async ({ layers }, flags) => printEach(flags, await layers.list(), layerLine);

export const removeLayer: Action = async ({ layers }, flags, name) => {
  await layers.remove(name);
  printEach(flags, [{ removed: name }], () => `The layer ${name} is removed.`);
};
