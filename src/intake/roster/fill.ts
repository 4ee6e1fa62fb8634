import type { Token } from '../../core/letters/placeholders.ts';
import { type Fields, Scope } from '../../core/letters/scope.ts';
import { BadRow, LONGEST } from './columns.ts';
import { checkFilled, fieldsFor, type Given, type Group, NOTHING_GIVEN } from './fields.ts';
import type { Slot } from './slots.ts';

/** Says whether `path` lies in `folder`. Both are as the JSON would write them. */
export type Confinement = (folder: string, path: string) => boolean;

const PATH = /^(documents\.\*\.(file|letter|images\.\*|password\.file)|protect\.file)$/;
const NUMBER =
  /^(documents\.\*\.pages|outputs\.\*\.(total|every|parts\.\*\.number)|signature\.(certify|appearance\.(page|box\.\*)))$/;
const YES_OR_NO = /^(flatten|withdraw|recipients\.\*\.(required|attach)|signature\.(certify|appearance))$/;
const FIELD = /^(documents\.\*\.)?fields\./;
const MAIL_WORDS = /^recipients\.\*\.(subject|message|downloadName)$/;

export const isMailWords = ({ place }: Slot): boolean => MAIL_WORDS.test(place);

/** The text of `tokens`, once for each time that their sections repeat. `print` may change how a value is written. */
function textOf(tokens: Token[], scope: Scope, print: (text: string, name: string) => string): string {
  let text = '';
  for (let at = 0; at < tokens.length; at++) {
    const token = tokens[at] as Token;
    if (token.type === 'text') text += token.text;
    else if (token.type === 'value') text += print(scope.text(token.name), token.name);
    else {
      const end = endOfSection(tokens, at);
      for (const inner of scope.repeat(token.name)) {
        text += textOf(tokens.slice(at + 1, end), inner, print);
        checkLength(text);
      }
      at = end;
    }
    checkLength(text);
  }
  return text;
}

function checkLength({ length }: string): void {
  if (length > LONGEST) throw new BadRow(`Its cells make a text of more than ${LONGEST} characters.`);
}

function endOfSection(tokens: Token[], start: number): number {
  let depth = 0;
  return tokens.findIndex(({ type }, at) => {
    if (at >= start) depth += Number(type === 'open') - Number(type === 'close');
    return at >= start && depth === 0;
  });
}

function fill(slot: Slot, group: Group, given = NOTHING_GIVEN, print = (text: string, _name: string) => text): string {
  const cells = fieldsFor(group, slot.placeholders, given);
  checkFilled(group, slot.placeholders, { cells, given, user: `"${String(slot.path.findLast(isName))}"` });
  return textOf(slot.tokens, new Scope({ ...given.fields, ...cells }), print);
}

const isName = (step: PropertyKey) => typeof step === 'string';

export const columnsIn = ({ placeholders }: Slot, { columns }: Group): number[] =>
  placeholders.flatMap(({ name }) => columns.find(name) ?? []);

/** Whether a cell that it always prints is empty. */
export function hasEmptyCell(slot: Slot, group: Group): boolean {
  const printed = slot.placeholders.filter(({ isSection, within }) => !isSection && within.length === 0);
  return Object.values(fieldsFor(group, printed, NOTHING_GIVEN)).includes(null);
}

/** The value of a slot for one packet. A cell is text, and changes the meaning of no path or address around it. */
export function fillSlot(slot: Slot, group: Group, staysWithin: Confinement): unknown {
  const { place, tokens } = slot;
  const [first] = tokens;
  if (FIELD.test(place) && tokens.length === 1 && hasEmptyCell(slot, group)) return null;
  if (place === 'recipients.*.address' && first?.type === 'text' && /^https?:\/\//i.test(first.text)) {
    return fill(slot, group, NOTHING_GIVEN, (text) => encodeURIComponent(text));
  }
  if (PATH.test(place) && slot.placeholders.length > 0) return fillPath(slot, group, staysWithin);
  const text = fill(slot, group);
  if (NUMBER.test(place) && /^-?\d+(\.\d+)?$/.test(text)) return Number(text);
  return YES_OR_NO.test(place) && /^(yes|true|no|false)$/i.test(text) ? /^(yes|true)$/i.test(text) : text;
}

/** No cell may go up, since in "pupils/{ID}/{File}" that would reach another pupil's folder. */
function fillPath(slot: Slot, group: Group, staysWithin: Confinement): string {
  const [first] = slot.tokens;
  const folder = first?.type === 'text' ? first.text.replace(/[^/]*$/, '') : '';
  const path = fill(slot, group, NOTHING_GIVEN, (text) => text.replaceAll('\\', '/'));
  if (!path.slice(folder.length).split('/').includes('..') && staysWithin(folder, path)) return path;
  const cells = group.columns.place(numbersOf(group), columnsIn(slot, group));
  throw new BadRow(`${cells} leads out of the folder ${folder || 'of the packet'}. Name a file in it, without "..".`);
}

export const numbersOf = ({ rows }: Group): number[] => rows.map(({ number }) => number);

/**
 * A mail fills in the packet's fields when it is sent, so those stay in braces. A cell that has a brace would be
 * filled in a second time there, so it is added to `extra`, and goes as a field too.
 */
export function fillMailWords(slot: Slot, group: Group, given: Given, extra: Fields): string {
  return fill(slot, group, given, (text, name) => {
    if (Object.hasOwn(given.fields, name) && given.fields[name] === text) return `{${name}}`;
    if (!/[{}]/.test(text)) return text;
    const field = `mail.${Object.keys(extra).length + 1}`;
    extra[field] = text;
    return `{${field}}`;
  });
}
