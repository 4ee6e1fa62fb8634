import { withCandidates } from '../../adapters/secrets/keys.ts';
import type { SecretSource } from '../../adapters/secrets/sources.ts';
import type { Input } from '../../adapters/threads/input.ts';
import { type Failure, invalid, isOutage, JobError, UsageError } from '../../core/errors.ts';
import { letterFormatOf } from '../../core/letters/letter.ts';
import type { Placeholder } from '../../core/letters/placeholders.ts';
import type { Fields } from '../../core/letters/scope.ts';
import { didYouMean } from '../../core/nearest.ts';
import { fieldsUsedBy } from '../../core/pdf/brand/design.ts';
import { matchNames } from '../../core/pdf/forms/names.ts';
import type { Context } from '../../engine/context.ts';
import { filesOf } from '../../kinds/packet/inputs.ts';
import { type Packet, type PacketDocument, placeholdersIn } from '../../kinds/packet/schema.ts';
import { checkWordLetters } from '../../kinds/packet/word-letters.ts';
import { outlineReader } from '../letters.ts';
import { BadRow } from './columns.ts';
import { checkFilled, fieldsFor, type Given, type Group } from './fields.ts';
import { type Confinement, columnsIn, numbersOf } from './fill.ts';
import type { Pattern } from './pattern.ts';
import type { Path } from './slots.ts';

/** Where a roster's documents are: in a folder of this host, or among uploads. */
export interface RosterFiles<File extends Input = Input> {
  staysWithin: Confinement;
  /** Gives the packet with its letters' images, and each of its files, or why it cannot be read. */
  examine(packet: Packet): Promise<{ request: Packet; inputs: (File | Failure)[] }>;
  /** The passwords to try on a document. */
  secretsFor(packet: Packet, index: number): SecretSource[];
}

/** Gives each packet of a roster its files, and the cells that its letters, forms and template ask for by name. */
export function completer<File extends Input>(
  context: Context,
  {
    pattern,
    files,
    tenant,
    signal,
  }: { pattern: Pattern; files: RosterFiles<File>; tenant: string; signal: AbortSignal },
) {
  const readOutline = outlineReader(context, signal);
  const readForm = once((input: Input, secrets: SecretSource[]) =>
    withCandidates(context.pool, secrets, { input, signal }, (passwords) =>
      context.pool.run('inspectForm', { input, passwords }, { signal }),
    ),
  );
  const readTemplate = once(async (reference: string) => {
    const { design } = await context.templates.look((await context.templates.find(tenant, reference)).digest);
    return fieldsUsedBy(design).map((name): Placeholder => ({ name, isSection: false, within: [] }));
  });

  /** What is wrong with a thing that all rows share is a mistake in the JSON. Else the cells that chose it are wrong. */
  async function blaming<T>(group: Group, subject: string, paths: Path[], work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof JobError) || error instanceof BadRow || isOutage(error)) throw error;
      const causes = paths.filter((path) => path.at(-1) !== 'password' || error.errorClass === 'wrong_password');
      const columns = causes.flatMap((path) => pattern.slotsIn(path)).flatMap((slot) => columnsIn(slot, group));
      if (columns.length === 0)
        throw new UsageError(`${pattern.where}: ${subject}: ${error.message}`, { cause: error });
      const place = group.columns.place(numbersOf(group), columns);
      throw new JobError(error.errorClass, `${place}: ${subject}: ${error.message}`, { cause: error });
    }
  }

  async function cellsFor(group: Group, packet: Packet, index: number, input: Input): Promise<Fields> {
    const document = packet.documents[index] as PacketDocument;
    const format = letterFormatOf(document.letter ?? '');
    if (format) {
      checkWordLetters(context, { documents: [document] }, (input.key ?? input.bytes) !== undefined);
      const fields = { ...placeholdersIn(packet), ...placeholdersIn(document) };
      const given = pattern.given(group, fields, ['documents', index, 'fields'], ['fields']);
      return printedCells(group, (await readOutline(input, format)).placeholders, given, `the letter "${document.id}"`);
    }
    const secrets = files.secretsFor(packet, index);
    const form = await readForm(JSON.stringify([input.sha256, document.password]), input, secrets);
    return formCells(group, new Set(form.map(({ name }) => name)), packet, document);
  }

  return async (group: Group): Promise<{ packet: Packet; inputs: File[] }> => {
    const { request: packet, inputs } = await files.examine(pattern.packetFor(group, files.staysWithin));
    const documents = [...packet.documents];
    for (const [at, { id, document, image }] of filesOf(packet).entries()) {
      const index = packet.documents.indexOf(document);
      const choices = image === undefined ? [['file'], ['letter'], ['password']] : [['letter'], ['images', image]];
      const paths = choices.map((path) => ['documents', index, ...path]);
      await blaming(group, `Document "${id}"`, paths, async () => {
        const input = inputs[at] as File | Failure;
        if ('reason' in input) throw new JobError(input.errorClass, input.reason);
        const cells = image === undefined ? await cellsFor(group, packet, index, input) : {};
        if (Object.keys(cells).length > 0) documents[index] = { ...document, fields: { ...cells, ...document.fields } };
      });
    }
    const { template } = packet;
    const given = pattern.given(group, placeholdersIn(packet), ['fields']);
    const branding = await blaming(group, 'The template', [['template']], async () =>
      template === undefined ? {} : printedCells(group, await readTemplate(template, template), given, 'the template'),
    );
    return { packet: { ...packet, documents, fields: { ...branding, ...packet.fields } }, inputs: inputs as File[] };
  };
}

function printedCells(group: Group, placeholders: Placeholder[], given: Given, user: string): Fields {
  const cells = fieldsFor(group, placeholders, given, ['date']);
  checkFilled(group, placeholders, { cells, given, user });
  return cells;
}

/** A column fills the form field of its name, unless the JSON fills that. */
function formCells(
  { columns, rows }: Group,
  names: Set<string>,
  packet: Packet,
  { fields = {} }: PacketDocument,
): Fields {
  const own = new Set(matchNames(names, Object.keys(fields)).values());
  const stray = Object.keys(fields).find((name) => !own.has(name));
  if (stray !== undefined) throw invalid(`It has no form field "${stray}".${didYouMean(stray, names)}`);
  const filled = matchNames(names, [...Object.keys(packet.fields), ...own]);
  return Object.fromEntries(
    [...names].flatMap((name) => {
      const column = filled.has(name) ? undefined : columns.find(name);
      return column === undefined ? [] : [[name, columns.readCommon(rows, column)]];
    }),
  );
}

/** Calls `load` once for each key. */
function once<Args extends unknown[], T>(load: (...args: Args) => Promise<T>) {
  const loaded = new Map<string, Promise<T>>();
  return (key: string, ...args: Args): Promise<T> => {
    const result = loaded.get(key) ?? load(...args);
    loaded.set(key, result);
    return result;
  };
}
