import { writeFileSync } from 'node:fs';
import { type Template, UsageError } from '../../index.ts';
import { type GlobalFlags, withChancery } from '../session.ts';
import { print, printJson, say } from '../terminal.ts';

type Flags = GlobalFlags & { json?: boolean };

export function add(file: string, flags: Flags): Promise<void> {
  return withChancery(flags, async ({ templates }) => show(await templates.add(file), flags));
}

export function list(flags: Flags): Promise<void> {
  return withChancery(flags, async ({ templates }) => {
    for (const template of await templates.list()) show(template, flags);
  });
}

export function preview(template: string, flags: GlobalFlags & { out: string; field?: string[] }): Promise<void> {
  const fields = (flags.field ?? []).map((pair) => {
    if (!pair.includes('=')) throw new UsageError('--field takes NAME=VALUE.');
    return pair.split(/=(.*)/s);
  });
  return withChancery(flags, async ({ templates }) => {
    writeFileSync(flags.out, await templates.preview(template, Object.fromEntries(fields)));
    print(flags.out);
  });
}

function show(template: Template, { json }: Flags): void {
  const { name, version, digest, owner, reviewBy, overdue } = template;
  if (json) printJson(template);
  else
    print(`${name}@${version}  ${digest.slice(0, 12)}  review by ${reviewBy}${overdue ? ' (overdue)' : ''}  ${owner}`);
  if (overdue) say(`The review of template ${name}@${version} is overdue.`);
}
