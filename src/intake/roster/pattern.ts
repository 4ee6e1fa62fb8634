import type * as z from 'zod';
import { key as keySchema } from '../../core/api/submission.ts';
import { JobError, UsageError } from '../../core/errors.ts';
import { Mistakes, mistakeOf } from '../../core/json.ts';
import type { Fields } from '../../core/letters/scope.ts';
import { simplified } from '../../core/nearest.ts';
import { normalised } from '../../core/pdf/forms/names.ts';
import { checkSchemaVersion, type Packet, packetSchema, packetShape } from '../../kinds/packet/schema.ts';
import { BadRow, type Columns } from './columns.ts';
import { fieldsFor, type Given, type Group, NOTHING_GIVEN } from './fields.ts';
import { type Confinement, columnsIn, fillMailWords, fillSlot, hasEmptyCell, isMailWords, numbersOf } from './fill.ts';
import { findSlots, isObject, isSecret, mistakeAt, type Path, type Slot, startsWith } from './slots.ts';

/** What a packet does without if a cell of it is empty. Anywhere else, an empty cell makes a bad row. */
const OPTIONAL = /^(reference|supersedes|recipients\.\*\.name|documents\.\*\.(alt|password))(?=\.|$)/;

/** It is filled in and checked once for each packet. */
const LONGEST_JSON = 64_000;

/** A packet's JSON, with columns in braces. */
export class Pattern {
  readonly where: string;
  readonly #json: Record<string, unknown>;
  readonly #slots: Map<string, Slot>;

  /** Throws the mistakes that no row could mend. */
  constructor(json: unknown, where: string) {
    checkSchemaVersion(json, where);
    if (JSON.stringify(json).length > LONGEST_JSON)
      throw new UsageError(`${where} has more than 64,000 characters, which is too many for a roster. Shorten it.`);
    this.where = where;
    this.#json = json as Record<string, unknown>;
    this.#slots = new Map(findSlots(json, where).map((slot) => [JSON.stringify(slot.path), slot]));
    this.#throwMistakes(packetShape.safeParse(json).error?.issues ?? []);
  }

  /** The names that it has in braces. */
  get names(): string[] {
    return this.slotsIn([]).flatMap(({ placeholders }) => placeholders.map(({ name }) => name));
  }

  /** Its template, if all rows have the same. */
  get template(): string | undefined {
    const { template } = this.#json;
    return typeof template === 'string' && this.isShared('template') ? normalised(template) : undefined;
  }

  slotsIn(start: Path): Slot[] {
    return [...this.#slots.values()].filter(
      ({ path, placeholders }) => placeholders.length > 0 && startsWith(path, start),
    );
  }

  /** Whether all rows have the same at this place. */
  isShared(...path: Path): boolean {
    return this.slotsIn(path).length === 0;
  }

  secretColumns(columns: Columns): number[] {
    return this.slotsIn([])
      .filter(isSecret)
      .flatMap((slot) => columnsIn(slot, { columns, rows: [] }));
  }

  /** Throws unless each name is a column. */
  checkColumns(columns: Columns): void {
    const given = { ...NOTHING_GIVEN, fields: (this.#json.fields ?? {}) as Fields };
    for (const slot of this.slotsIn([])) {
      try {
        fieldsFor({ columns, rows: [] }, slot.placeholders, isMailWords(slot) ? given : NOTHING_GIVEN);
      } catch (error) {
        throw error instanceof JobError ? mistakeAt(slot, this.where, error) : error;
      }
    }
  }

  keyFor(group: Group): string[] {
    const filled = this.#fill(this.#json.key, ['key'], (slot) => fillSlot(slot, group, () => true));
    const { data, error } = keySchema.safeParse(filled);
    if (data) return data;
    throw this.#blame(
      group,
      error.issues.map((issue) => ({ ...issue, path: ['key'] })),
    );
  }

  /** The fields at `path` of a filled packet, for a letter or a template. */
  given(group: Group, fields: Fields, ...paths: Path[]): Given {
    const columnsOf = (name: string) =>
      paths.flatMap((path) => this.slotsIn([...path, name])).flatMap((slot) => columnsIn(slot, group));
    return { fields, columnsOf };
  }

  packetFor(group: Group, staysWithin: Confinement): Packet {
    const { recipients, subjects, ...rest } = this.#json;
    const omitted = this.#omissions(group);
    const fill = (value: unknown, path: Path, by = (slot: Slot) => fillSlot(slot, group, staysWithin)) =>
      this.#fill(value, path, by, omitted);
    const filled = fill(rest, []) as Record<string, unknown>;
    if (filled.supersedes === undefined && rest.supersedes !== undefined) delete filled.withdraw;

    const given = this.given(group, (filled.fields ?? {}) as Fields, ['fields']);
    const extra: Fields = {};
    const kept = Array.isArray(recipients)
      ? [...recipients.keys()].filter((at) => !omitted.has(`recipients.${at}`))
      : [];
    const fillRecipient = (slot: Slot) =>
      isMailWords(slot) ? fillMailWords(slot, group, given, extra) : fillSlot(slot, group, staysWithin);
    if (Array.isArray(recipients))
      filled.recipients = kept.map((at) => fill(recipients[at], ['recipients', at], fillRecipient));
    if (Array.isArray(subjects))
      filled.subjects = [...new Set(subjects.flatMap((each, at) => this.#subjects(each, at, group)))];

    const { data, error } = packetSchema.safeParse({ ...filled, fields: { ...given.fields, ...extra } });
    if (data) return data;
    const asWritten = ([first, at, ...others]: Path) => [first as string, kept[at as number] as number, ...others];
    throw this.#blame(
      group,
      error.issues.map((issue) => {
        const [first] = issue.path;
        return {
          ...issue,
          path: first === 'recipients' ? asWritten(issue.path) : first === 'subjects' ? [first] : issue.path,
        };
      }),
    );
  }

  /** `{#rows}{Student ID}{/rows}` gives one subject a row. */
  #subjects(subject: unknown, at: number, group: Group): unknown[] {
    const [first] = this.slotsIn(['subjects', at])[0]?.placeholders ?? [];
    const isListed = first?.isSection && simplified(first.name) === 'rows';
    const groups = isListed ? group.rows.map((row) => ({ ...group, rows: [row] })) : [group];
    return groups.map((each) => this.#fill(subject, ['subjects', at], (slot) => fillSlot(slot, each, () => true)));
  }

  /** The paths, joined by dots, of what this packet does without. */
  #omissions(group: Group): Set<string> {
    const omitted = new Set<string>();
    const slots = this.slotsIn([]);
    for (const slot of slots.filter(({ place }) => place === 'recipients.*.address')) {
      const path = slot.path.slice(0, 2);
      const { required } = (this.#json.recipients as { required?: unknown }[])[path[1] as number] ?? {};
      const isRequired = this.#fill(required, [...path, 'required'], (each) => fillSlot(each, group, () => true));
      if (isRequired === false && hasEmptyCell(slot, group)) omitted.add(path.join('.'));
    }
    for (const slot of slots.filter(({ path }) => !omitted.has(path.slice(0, 2).join('.')))) {
      const steps = OPTIONAL.exec(slot.place)?.[0].split('.').length;
      if (steps && hasEmptyCell(slot, group)) omitted.add(slot.path.slice(0, steps).join('.'));
    }
    return omitted;
  }

  #fill(value: unknown, path: Path, by: (slot: Slot) => unknown, omitted?: Set<string>): unknown {
    if (omitted?.has(path.join('.'))) return undefined;
    const slot = typeof value === 'string' && this.#slots.get(JSON.stringify(path));
    if (slot) return by(slot);
    if (Array.isArray(value)) return value.map((inner, at) => this.#fill(inner, [...path, at], by, omitted));
    if (!isObject(value)) return value;
    const entries = Object.entries(value).map(([name, inner]) => [
      name,
      this.#fill(inner, [...path, name], by, omitted),
    ]);
    return Object.fromEntries(entries.filter(([, inner]) => inner !== undefined));
  }

  /** The slots whose values may have caused it. */
  #causes({ code, path }: z.core.$ZodIssue): Slot[] {
    if (code === 'unrecognized_keys') return [];
    const isWhole = code === 'invalid_union' || path[0] === 'key' || path[0] === 'subjects';
    return this.slotsIn(path).filter((slot) => isWhole || slot.path.length === path.length);
  }

  #throwMistakes(issues: z.core.$ZodIssue[]): void {
    const mistakes = issues.filter((issue) => this.#causes(issue).length === 0);
    if (mistakes.length > 0) throw new Mistakes(this.where, mistakes.map(mistakeOf));
  }

  #blame(group: Group, issues: z.core.$ZodIssue[]): BadRow {
    this.#throwMistakes(issues);
    const sentences = issues.map((issue) => {
      const columns = this.#causes(issue).flatMap((slot) => columnsIn(slot, group));
      return `${group.columns.place(numbersOf(group), columns)}: ${mistakeOf(issue).message}.`;
    });
    return new BadRow([...new Set(sentences)].join(' '));
  }
}
