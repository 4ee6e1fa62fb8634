import { type Command, Option } from 'commander';
import type { Copy, Hold, Layer, LayerInput, Manifest, Policy, Sweep } from '../../core/api/retention.ts';
import { UsageError } from '../../core/errors.ts';
import type { Chancery } from '../../index.ts';
import { type GlobalFlags, opened } from '../session.ts';
import { counted, print, printJson, printResult, STATUS, say, startCsv } from '../terminal.ts';

type Flags = GlobalFlags &
  Partial<Record<'csv' | 'weekly' | 'dryRun' | 'all', boolean> & Record<'url' | 'classes' | 'subject', string>> &
  Record<'reason' | 'inputs' | 'artifacts' | 'events', string>;

type Action = (retention: Chancery['retention'], flags: Flags, ...args: string[]) => Promise<void>;

export function addRetention(retention: Command): void {
  const DRY_RUN = ['--dry-run', 'list what would be deleted, and delete nothing'] as const;
  const SUBJECT = ['--subject <subject>', 'for all jobs about this person or contract'] as const;
  add(retention, 'run', 'delete what is due; a worker does this by itself', run).option(...DRY_RUN);
  add(retention, 'erase [job]', "delete a job's documents before their time", erase)
    .option(...SUBJECT)
    .option(...DRY_RUN);
  add(retention, 'show <job>', "print a job's manifest: each object in each layer", show);
  add(retention, 'report', 'list every object past its deadline, and the layer that holds it', report)
    .addOption(new Option('--csv', 'print a table for a spreadsheet').conflicts('json'))
    .addOption(new Option('--weekly', 'print the weekly reports instead, as JSON').conflicts('csv'));
  add(retention, 'hold [job]', 'place a legal hold, which stops every deletion', hold)
    .option(...SUBJECT)
    .option('--all', "on all of the tenant's jobs, later ones too")
    .requiredOption('--reason <text>', 'kept until it is released');
  add(retention, 'holds', 'list the legal holds', holds);
  add(retention, 'release [hold]', 'release a legal hold, by its id', release).option(...SUBJECT);
  add(retention, 'acknowledge <layer> <job>', "record that an outside layer has deleted a job's objects", acknowledge);

  const policies = retention.command('policies').description('named periods, counted from the outcome of a job');
  add(policies, 'add <name>', 'add a policy, or its next version', addPolicy)
    .hook('preAction', (command) => check('newPolicy', policyIn(command.opts(), command.args[0]), 'The policy'))
    .requiredOption('--inputs <period>', 'for uploads and intermediates, such as 7d')
    .requiredOption('--artifacts <period>', 'for signed PDFs, exports and names, such as 6mo or 1y')
    .requiredOption('--events <period>', 'for events and evidence, such as 7y or forever');
  add(policies, 'list', 'list every version', listPolicies);

  const layers = retention.command('layers').description('other systems that keep copies');
  add(layers, 'add <name>', 'register one; deletions then wait for it', addLayer)
    .hook('preAction', (command) => check('newLayer', layerIn(command.opts(), command.args[0]), 'The layer'))
    .option('--url <url>', 'a webhook that asks it to delete (default: an operator acknowledges)')
    .option('--classes <list>', 'what it holds (default: inputs,artifacts)');
  add(layers, 'list', 'list them', listLayers);
  add(layers, 'remove <name>', 'remove one that owes no deletion', removeLayer);
}

function add(group: Command, usage: string, description: string, act: Action): Command {
  const action = opened<Flags>(({ retention }, flags, ...args) => act(retention, flags, ...args));
  return group.command(usage).description(description).option('--json', 'print JSON').action(action);
}

/** For the commands that may make an installation, which a mistake must not. */
async function check(schema: 'newPolicy' | 'newLayer', given: object, subject: string): Promise<void> {
  const { parseWith } = await import('../../core/json.ts');
  parseWith((await import('../../core/api/retention.ts'))[schema], given, subject);
}

const policyIn = ({ inputs, artifacts, events }: Flags, name = '') => ({ name, inputs, artifacts, events });
const layerIn = ({ url, classes }: Flags, name = '') => ({
  name,
  url,
  classes: classes?.toLowerCase().match(/[^\s,;]+/g) as LayerInput['classes'],
});

function printEach<Item>(flags: Flags, items: Item[], lines: (item: Item) => string | string[]): void {
  for (const item of items) printResult(flags, item, ...[lines(item)].flat());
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
  printResult(
    flags,
    sweep,
    remaining.length > 0 ? `${summary} ${dryRun ? 'As they stand now' : 'These remain'}:` : summary,
  );
  if (flags.json) return;
  printEach(flags, remaining, copyLine);
  for (const { id, key } of sweep.otherVersions ?? [])
    print(`Another version still has its documents: ${id}  ${[key].flat().join(' / ')}`);
}

const run: Action = async (retention, flags) => printSweep(flags, await retention.run({ dryRun: flags.dryRun }));

const erase: Action = async (retention, flags, job) => {
  const { subject, dryRun } = flags;
  if (!job === !subject) throw new UsageError('Name one job, or give --subject.');
  printSweep(flags, await retention.erase(subject ? { subject } : job, { dryRun }));
};

const show: Action = async (retention, { json }, job) =>
  (json ? printJson : printManifest)(await retention.manifest(job));

const report: Action = async (retention, flags) => {
  if (flags.weekly) return printEach({ ...flags, json: true }, await retention.weeklyReports(), String);
  const { copy } = await import('../../core/api/retention.ts');
  const printRow = flags.csv && (await startCsv(Object.keys(copy.shape)));
  let count = 0;
  for await (const found of retention.report()) {
    count++;
    if (printRow) printRow(found);
    else printResult(flags, found, copyLine(found));
  }
  if (!flags.csv && !flags.json) print(`${counted(count, 'object')} past the deadline.`);
};

const hold: Action = async ({ holds }, flags, job) => {
  const { all, subject, reason } = flags;
  if ([job, all, subject].filter(Boolean).length !== 1)
    throw new UsageError('Name one job, or give --all or --subject.');
  printEach(
    flags,
    subject ? await holds.placeOnSubject(subject, reason) : [await holds.place(job ?? null, reason)],
    holdLines,
  );
};

const holds: Action = async (retention, flags) => printEach(flags, await retention.holds.list(), holdLines);

const release: Action = async (retention, flags, id) => {
  if (!id === !flags.subject) throw new UsageError('Name one hold, or give --subject.');
  const ids = flags.subject
    ? await retention.holds.releaseSubject(flags.subject)
    : await retention.holds.release(id).then(() => [id]);
  for (const released of ids) printResult(flags, { released }, `Hold ${released} is released.`);
  if (ids.length === 0) say('No hold was placed on that subject.');
};

const acknowledge: Action = async ({ layers }, flags, name, job) => {
  const acknowledged = await layers.acknowledge(name, job);
  printResult(flags, { acknowledged }, `Acknowledged ${counted(acknowledged, 'deletion')}.`);
};

const addPolicy: Action = async ({ policies }, flags, name) =>
  printEach(flags, [await policies.add(policyIn(flags, name))], policyLine);

const listPolicies: Action = async ({ policies }, flags) => printEach(flags, await policies.list(), policyLine);

const addLayer: Action = async ({ layers }, flags, name) =>
  printEach(flags, [await layers.add(layerIn(flags, name))], layerLine);

const listLayers: Action = async ({ layers }, flags) => printEach(flags, await layers.list(), layerLine);

const removeLayer: Action = async ({ layers }, flags, name) => {
  await layers.remove(name);
  printResult(flags, { removed: name }, `The layer ${name} is removed.`);
};
