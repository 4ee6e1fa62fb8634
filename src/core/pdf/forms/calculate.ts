import { JobError } from '../../errors.ts';
import type { Document } from '../document/document.ts';
import type { Lose } from '../loss.ts';
import type { Dict } from '../syntax/objects.ts';
import { textString } from '../syntax/text.ts';
import { type Field, formOf, withGroups } from './fields.ts';
import { displayOf, hasCustomFormat, operandOf } from './scripts/format.ts';
import { formulaOf } from './scripts/formula.ts';
import { documentScripts, type Reach, reachGiven } from './scripts/references.ts';
import { type Script, scriptFor, withoutCalculation } from './scripts/script.ts';
import { exportValueOf } from './widget.ts';

interface Calculation extends Omit<Reach, 'names'> {
  field: Field;
  script: Script;
  /** The fields that it names. */
  operands: Field[];
}

/** What filling did: the fields that were given a value, and those of them that had another. */
export interface Filling {
  given: Set<Field>;
  changed: Set<Field>;
}

/** Viewers round a result to as many decimals, which hides the errors of binary fractions. */
const DECIMALS = 6;
const MOST_OPERANDS = 250_000;

/** Each calculated field of a form. */
export function calculationsOf(document: Document, fields: Field[]): Calculation[] {
  const calculated = fields.flatMap((field) => {
    const script = field.kind === 'text' || field.kind === 'combo' ? scriptFor(field, 'C') : undefined;
    return script ? [{ field, script }] : [];
  });
  if (calculated.length === 0) return [];
  const [named, reachOf] = [byName(fields), reachGiven(documentScripts(document, document.catalog))];
  let count = 0;
  return calculated.map(({ field, script }) => {
    const { names, ...reach } = reachOf(script);
    for (const name of names) count += named.get(name)?.length ?? 1;
    if (count > MOST_OPERANDS) {
      throw new JobError(
        'limit_exceeded',
        `The form's calculations read more than ${MOST_OPERANDS} values. Ask the sender for a flattened copy.`,
      );
    }
    return { field, script, operands: names.flatMap((name) => named.get(name) ?? []), ...reach };
  });
}

/**
 * Brings calculated fields up to date, and gives those whose value it changed. A calculation that cannot be done, or
 * that a given value overrules, is removed: a viewer that ran it would show something else than was signed.
 */
export function calculate(document: Document, fields: Field[], { given, changed }: Filling, lose: Lose): Field[] {
  const calculations = calculationsOf(document, fields);
  if (calculations.length === 0) return [];
  const named = byName(fields);
  const numbersOf = (name: string) => named.get(name)?.map((field) => operandOf(field, exportValueOf(field))) ?? [];
  const listed = new Set(document.list(formOf(document)?.get('CO')).map((entry) => document.dict(entry)));
  const { ordered, circular } = inOrder(calculations);
  const [moved, updated, lost] = [new Set(changed), [] as Field[], new Set<Field>()];
  const unread = new Map<Field, string[]>();

  for (const { field, script, operands } of ordered) {
    const isAffected = changed.has(field) || operands.some((operand) => moved.has(operand));
    // A viewer runs only the calculations that the form lists (ISO 32000-2 §12.7.3), and none until something is entered.
    if (!isAffected && (!listed.has(field.dict) || operands.every((operand) => !exportValueOf(operand)))) continue;
    const result = Number(formulaOf(script)?.(numbersOf).toFixed(DECIMALS));
    if (!Number.isFinite(result)) {
      if (isAffected) lost.add(field);
      const texts = formulaOf(script)
        ? operands.filter((each) => Number.isNaN(operandOf(each, exportValueOf(each))))
        : [];
      unread.set(
        field,
        texts.map(({ name }) => name),
      );
    } else if (holds(field, result, isAffected)) continue;
    else if (given.has(field) || hasCustomFormat(field)) lost.add(field);
    else {
      setValue(field, String(result));
      if (!isAffected) lose('stale_value', field.name);
      moved.add(field);
      updated.push(field);
    }
  }
  for (const { field, isOpen } of calculations) if (isOpen && moved.size > 0) lost.add(field);
  for (const { field, operands } of circular) if ([field, ...operands].some((each) => moved.has(each))) lost.add(field);

  for (const field of lost) lose('calculation', field.name, unread.get(field));
  removeCalculations(
    document,
    formOf(document),
    [...lost].flatMap(({ dict, widgets }) => [dict, ...widgets]),
  );
  return updated;
}

export function removeCalculations(document: Document, form: Dict | undefined, holders: Dict[]): void {
  if (holders.length === 0) return;
  for (const holder of holders) holder.set('AA', withoutCalculation(document, holder.get('AA')));
  const removed = new Set<Dict | undefined>(holders);
  const others = document.list(form?.get('CO')).filter((entry) => !removed.has(document.dict(entry)));
  form?.set('CO', others.length > 0 ? others : null);
}

/** A form's own scripts may have stored the result rounded as it is shown, or left a zero blank. */
function holds(field: Field, result: number, isAffected: boolean): boolean {
  const value = exportValueOf(field);
  if (!/\d/.test(value)) return !isAffected && result === 0;
  if (Number(operandOf(field, value).toFixed(DECIMALS)) === result) return true;
  return !isAffected && displayOf(field, value).text === displayOf(field, String(result)).text;
}

function setValue(field: Field, value: string): void {
  for (const holder of [field.dict, ...field.widgets]) for (const key of ['V', 'RV', 'I']) holder.delete(key);
  field.dict.set('V', textString(value));
}

/** Each after those that it reads. That is what a right /CO gives, and what a wrong one comes to after more edits. */
function inOrder(calculations: Calculation[]) {
  const readers = new Map(calculations.map(({ field }) => [field, [] as Calculation[]]));
  const waiting = new Map<Calculation, number>();
  for (const calculation of calculations) {
    const awaited = calculation.operands.filter((operand) => readers.get(operand)?.push(calculation));
    waiting.set(calculation, awaited.length);
  }
  const ordered = calculations.filter((calculation) => waiting.get(calculation) === 0);
  for (const { field } of ordered) {
    for (const reader of readers.get(field) ?? []) {
      waiting.set(reader, (waiting.get(reader) ?? 0) - 1);
      if (waiting.get(reader) === 0) ordered.push(reader);
    }
  }
  return { ordered, circular: calculations.filter((calculation) => waiting.get(calculation) !== 0) };
}

/** A group's name stands for all the fields in it. Several fields of one full name are one (§12.7.4.2). */
function byName(fields: Field[]): Map<string, Field[]> {
  const named = new Map<string, Field[]>();
  for (const [full, field] of new Map(fields.toReversed().map((each) => [each.name, each]))) {
    for (const name of withGroups(full)) if (!named.get(name)?.push(field)) named.set(name, [field]);
  }
  return named;
}
