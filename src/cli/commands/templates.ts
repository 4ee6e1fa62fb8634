import { writeFileSync } from 'node:fs';
import type { Command } from 'commander';
import { UsageError } from '../../core/errors.ts';
import type { Template } from '../../index.ts';
import { type GlobalFlags, opened, withChancery } from '../session.ts';
import { print, printResult, say } from '../terminal.ts';

export function addTemplates(templates: Command): void {
  templates
    .command('add')
    .description('add a version of a template; it can never change')
    .argument('<file>', "the template's JSON")
    .option('--json', 'print JSON')
    .action(opened(async ({ templates }, flags, file) => show(await templates.add(file), flags)));
  templates
    .command('list')
    .description('list every version, with its owner and review date')
    .option('--json', 'print one line of JSON a version')
    .action(
      opened(async ({ templates }, flags) => {
        for (const template of await templates.list()) show(template, flags);
      }),
    );
  templates
    .command('preview')
    .description('draw a template on empty pages')
    .argument('<template>', 'NAME@VERSION, or a JSON file that need not be added')
    .option('--out <file>', 'the PDF to write', 'preview.pdf')
    .option('--field <name=value>', 'a value for a placeholder; can be repeated', (pair, pairs: string[] = []) => [
      ...pairs,
      pair,
    ])
    .action((template, _, command) => preview(template, command.optsWithGlobals()));
}

function preview(template: string, flags: GlobalFlags & { out: string; field?: string[] }): Promise<void> {
  const fields = (flags.field ?? []).map((pair) => {
    if (!pair.includes('=')) throw new UsageError('--field takes NAME=VALUE.');
    return pair.split(/=(.*)/s);
  });
  return withChancery(flags, async ({ templates }) => {
    writeFileSync(flags.out, await templates.preview(template, Object.fromEntries(fields)));
    print(flags.out);
  });
}

function show(template: Template, flags: GlobalFlags): void {
  const { name, version, digest, owner, reviewBy, overdue } = template;
  const review = `review by ${reviewBy}${overdue ? ' (overdue)' : ''}`;
  printResult(flags, template, `${name}@${version}  ${digest.slice(0, 12)}  ${review}  ${owner}`);
  if (overdue) say(`The review of template ${name}@${version} is overdue.`);
}
