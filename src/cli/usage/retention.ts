import { type Command, Option } from 'commander';

type Actions = typeof import('../commands/retention.ts');

/** A subcommand whose action gets the library's operations, its flags, and then its arguments. */
function add(
  group: Command,
  usage: string,
  description: string,
  action: Exclude<keyof Actions, 'act' | 'printManifest'>,
): Command {
  return group
    .command(usage)
    .description(description)
    .option('--json', 'print JSON')
    .action(async function (this: Command) {
      const actions = await import('../commands/retention.ts');
      await actions.act(actions[action], this.optsWithGlobals(), this.args);
    });
}

export function addRetention(retention: Command): void {
  const DRY_RUN = ['--dry-run', 'list what would be deleted, and delete nothing'] as const;
  add(retention, 'run', 'delete what is due; a worker does this by itself', 'run').option(...DRY_RUN);
  add(retention, 'erase <job>', "delete a job's documents before their time", 'erase').option(...DRY_RUN);
  add(retention, 'show <job>', "print a job's manifest: each object in each layer", 'show');
  add(retention, 'report', 'list every object past its deadline, and the layer that holds it', 'report')
    .addOption(new Option('--csv', 'print a table for a spreadsheet').conflicts('json'))
    .addOption(new Option('--weekly', 'print the weekly reports instead, as JSON').conflicts('csv'));
  add(retention, 'hold [job]', 'place a legal hold, which stops every deletion', 'hold')
    .option('--all', "on all of the tenant's jobs, later ones too")
    .requiredOption('--reason <text>', 'kept until it is released');
  add(retention, 'holds', 'list the legal holds', 'holds');
  add(retention, 'release <hold>', 'release a legal hold, by its id', 'release');
  add(
    retention,
    'acknowledge <layer> <job>',
    "record that an outside layer has deleted a job's objects",
    'acknowledge',
  );

  const policies = retention.command('policies').description('named periods, counted from the outcome of a job');
  add(policies, 'add <name>', 'add a policy, or its next version', 'addPolicy')
    .requiredOption('--inputs <period>', 'for uploads and intermediates, such as 7d')
    .requiredOption('--artifacts <period>', 'for signed PDFs, exports and names, such as 6mo or 1y')
    .requiredOption('--events <period>', 'for events and evidence, such as 7y or forever');
  add(policies, 'list', 'list every version', 'listPolicies');

  const layers = retention.command('layers').description('other systems that keep copies');
  add(layers, 'add <name>', 'register one; deletions then wait for it', 'addLayer')
    .option('--url <url>', 'a webhook that asks it to delete (default: an operator acknowledges)')
    .option('--classes <list>', 'what it holds (default: inputs,artifacts)');
  add(layers, 'list', 'list them', 'listLayers');
  add(layers, 'remove <name>', 'remove one that owes no deletion', 'removeLayer');
}
