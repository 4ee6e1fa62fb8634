import { TextDecoder } from '@exodus/bytes/encoding-lite.js';
import { unlessDamaged } from '../damage.ts';
import type { Document, Stream } from '../document/document.ts';
import { END, Lexer } from '../syntax/lexer.ts';
import { asList, asNumber, type Dict, type PdfValue, Verbatim } from '../syntax/objects.ts';
import { parseValue } from '../syntax/parser.ts';
import { textOf } from '../syntax/text.ts';

/** What an appearance shows. */
export interface Shown {
  /** Nothing if a font does not say what its codes mean. */
  text: string | undefined;
  /** The same text, in the runs that are placed each on its own. A space may lie between two of them. */
  runs: string[];
  /** Whether it draws anything besides text. */
  paints: boolean;
}

const SHOWING = new Set(['Tj', 'TJ', "'", '"']);
const PAINTING = new Set(['f', 'F', 'f*', 'S', 's', 'B', 'B*', 'b', 'b*', 'sh']);
const DEEPEST_FORM = 8;
const LONGEST_TEXT = 100_000;
/** In thousandths of the font's size. A wider step may stand for a space. */
const WIDEST_KERN = 100;
const MOST_CODES = 2 ** 16;
const WINDOWS = new TextDecoder('windows-1252');

/** Any number of widgets may share one appearance. */
const read = new WeakMap<Stream, Shown | undefined>();

/** Gives nothing for an appearance that is damaged, or whose font is missing. */
export function readAppearance(
  document: Document,
  appearance: Stream,
  defaults: Dict | undefined,
  depth = 0,
): Shown | undefined {
  if (!read.has(appearance) && depth <= DEEPEST_FORM) {
    const resources = document.dict(appearance.dict.get('Resources')) ?? defaults;
    read.set(appearance, undefined);
    read.set(
      appearance,
      unlessDamaged(() => readContent(document, document.decoded(appearance), resources, depth)),
    );
  }
  return read.get(appearance);
}

function readContent(
  document: Document,
  content: Buffer,
  resources: Dict | undefined,
  depth: number,
): Shown | undefined {
  const resource = (kind: string, name: PdfValue | undefined) => document.dict(resources?.get(kind))?.get(String(name));
  const shown: Shown = { text: '', runs: [], paints: false };
  const append = (text: string | undefined) => {
    shown.text = text === undefined || (shown.text?.length ?? 0) > LONGEST_TEXT ? undefined : shown.text?.concat(text);
    if (text && shown.text) shown.runs.push(text);
  };
  let font: Dict | undefined;
  for (const [operator, operands] of operationsIn(content)) {
    // An inline image's data cannot be read as operators.
    if (operator === 'BI') return { text: undefined, runs: [], paints: true };
    if (operator === 'Tf') font = document.dict(resource('Font', operands[0]));
    else if (SHOWING.has(operator)) {
      for (const codes of runsIn(asList(operands.at(-1)))) {
        if (font) append(decode(document, font, codes));
        else if (codes.length > 0) return undefined;
      }
    } else if (operator === 'Do') {
      const object = document.stream(resource('XObject', operands[0]));
      const isForm = object?.dict.get('Subtype') === 'Form';
      const inner = isForm
        ? readAppearance(document, object, resources, depth + 1)
        : { text: '', runs: [], paints: true };
      if (!inner) return undefined;
      for (const run of inner.text === undefined ? [undefined] : inner.runs) append(run);
      shown.paints ||= inner.paints;
    } else shown.paints ||= PAINTING.has(operator);
  }
  return shown;
}

function runsIn(parts: PdfValue[]): Buffer[] {
  const runs: Buffer[][] = [[]];
  for (const part of parts) {
    if (Buffer.isBuffer(part)) runs.at(-1)?.push(part);
    else if ((asNumber(part) ?? 0) < -WIDEST_KERN) runs.push([]);
  }
  return runs.map((run) => Buffer.concat(run));
}

function* operationsIn(content: Buffer): Generator<[string, PdfValue[]]> {
  let operands: PdfValue[] = [];
  for (const lexer = new Lexer(content); lexer.peek() !== END; ) {
    const token = parseValue(lexer);
    if (token instanceof Verbatim && asNumber(token) === undefined) {
      yield [token.text, operands];
      operands = [];
    } else operands.push(token);
  }
}

function decode(document: Document, font: Dict, codes: Buffer): string | undefined {
  const isComposite = document.resolve(font.get('Subtype')) === 'Type0';
  const cmap = document.stream(font.get('ToUnicode'));
  if (cmap) {
    const [meanings, size] = [meaningsIn(document, cmap), isComposite ? 2 : 1];
    const letters = Array.from({ length: codes.length / size }, (_, at) =>
      meanings.get(codes.readUIntBE(at * size, size)),
    );
    if (!letters.includes(undefined)) return letters.join('');
  }
  if (isComposite) return codes.length === 0 ? '' : undefined;
  // The fonts that Acrobat gives a form have PDFDocEncoding, written as differences.
  return document.dict(font.get('Encoding'))?.has('Differences') ? textOf(codes) : WINDOWS.decode(codes);
}

const cmaps = new WeakMap<Stream, Map<number, string>>();

/** A ToUnicode map (ISO 32000-2 §9.10.3). */
function meaningsIn(document: Document, cmap: Stream): Map<number, string> {
  const known = cmaps.get(cmap);
  if (known) return known;
  const meanings = new Map<number, string>();
  cmaps.set(cmap, meanings);
  const codeOf = (value: PdfValue | undefined) =>
    Buffer.isBuffer(value) ? Number.parseInt(value.toString('hex'), 16) : 0;
  let room = MOST_CODES;
  for (const [operator, operands] of operationsIn(document.decoded(cmap))) {
    const size = operator === 'endbfchar' ? 2 : operator === 'endbfrange' ? 3 : Number.POSITIVE_INFINITY;
    for (let at = 0; at + size <= operands.length; at += size) {
      const [first, last, target] = [codeOf(operands[at]), codeOf(operands[at + size - 2]), operands[at + size - 1]];
      for (let code = first; code <= last && room-- > 0; code++) {
        const text = Array.isArray(target) ? unitsOf(target[code - first], 0) : unitsOf(target, code - first);
        meanings.set(code, text);
      }
    }
  }
  return meanings;
}

/** UTF-16, with `step` added to its last unit. */
function unitsOf(value: PdfValue | undefined, step: number): string {
  const units = (Buffer.isBuffer(value) && value.toString('hex', 0, 64).match(/.{1,4}/g)) || [];
  return String.fromCharCode(
    ...units.map((unit, at) => Number.parseInt(unit, 16) + (at === units.length - 1 ? step : 0)),
  );
}
