import type { Command } from 'commander';
import type { Inspection } from '../../core/api/outline.ts';
import { isOutage, JobError } from '../../core/errors.ts';
import type { FormField } from '../../core/pdf/forms/description.ts';
import { type GlobalFlags, interruptibly, ownFlags, withPasswords } from '../session.ts';
import { print, printJson, printTable, STATUS, say } from '../terminal.ts';

const TYPES = { text: 'text', combo: 'combo box', list: 'list', checkBox: 'check box', radio: 'radio buttons' };
const FLAGS = {
  required: 'required',
  readOnly: 'read-only',
  multiline: 'several lines',
  multiple: 'several choices',
  editable: 'or any text',
  calculated: 'calculated',
};

export function addInspect(chancery: Command): void {
  withPasswords(chancery.command('inspect'))
    .description("list a PDF's form fields, or a letter's placeholders; needs no data directory")
    .argument('<file>', 'a PDF, or a letter as .md or .docx')
    .option('--json', 'print JSON')
    .action((file: string, flags: GlobalFlags) =>
      interruptibly(async (signal) => {
        const { inspect } = await import('../../index.ts');
        try {
          (flags.json ? printJson : describe)(await inspect(file, { ...ownFlags(flags), signal }));
        } catch (error) {
          if (!(error instanceof JobError) || isOutage(error)) throw error;
          say(`${file}: ${error.message}`);
          process.exitCode = STATUS.failed;
        }
      }),
    );
}

function describe(found: Inspection): void {
  if (found.kind === 'form') {
    if (found.fields.length === 0) say('It has no form fields to fill.');
    else printTable([['FIELD', 'TYPE', 'PAGE', 'DETAILS'], ...found.fields.map(rowOf)]);
    return;
  }
  if (found.placeholders.length === 0) say('It has no placeholders.');
  for (const { name, isSection, within } of found.placeholders)
    print(
      `{${isSection ? '#' : ''}${name}}${within
        .toReversed()
        .map((outer) => ` in {#${outer}}`)
        .join('')}`,
    );
  for (const image of found.images) print(`image ${image}`);
}

function rowOf({ name, type, label, options, values, maxLength, format, flags, pages }: FormField): string[] {
  const choices = options.map(({ value, label }) => `"${value}"${label === value ? '' : ` (${label})`}`);
  const details = [
    label,
    choices.length > 0 && `options: ${choices.join(', ')}`,
    ...flags.map((flag) => FLAGS[flag]),
    format && `${format} format`,
    maxLength && `up to ${maxLength} characters`,
    values.length > 0 && `now "${values.join('", "')}"`,
  ];
  return [name, TYPES[type], pages.join(','), details.filter(Boolean).join('; ')];
}
