import { invalid } from '../../errors.ts';
import { checkLength } from './limits.ts';
import { CELL, CLOSE, END, GAP, OPEN, VALUE, VALUES } from './marks.ts';
import type { MarkedSource } from './source.ts';

/** Markdown, a value, or a section with what goes between its repetitions. */
export type Part = string | { name: string } | { name: string; body: Part[]; between: string };

interface Values {
  text(name: string): string;
  repeat(name: string): Values[];
}

/** Markdown whose sections are written out. A value is still a mark, which holds its index. */
export interface Expanded {
  markdown: string;
  values: string[];
}

const BULLET = '(?:[-*+]|\\d{1,9}[.)]|#{1,6})';
const LINE_START = new RegExp(`^[\\s>${GAP}]*(?:${BULLET}\\s+|${CELL}\\s*)?$`);
const LINE_END = new RegExp(`^[\\s${GAP}]*(?:${CELL}\\s*)?$`);
/** Words on one line that end in a space, as "{name}, " does. */
const SEPARATED = new RegExp(`^(?!\\s*(?:${BULLET}\\s|>)).*[^\\S\\n]$`);
const REST_OF_LINE = new RegExp(`[^\\n${OPEN}]*`, 'y');
const NOTHING_LEFT = new RegExp(`^[\\s>${CELL}]*(?:${BULLET}\\s+)?$`);
const GAPS = new RegExp(`${GAP}+`, 'g');

export const partsOf = ({ text, names }: MarkedSource): Part[] => split(text, names, { starts: true, ends: true });

/**
 * A section that fills its lines, or reaches across a row's cells, takes in the rest of those lines, and so repeats
 * rows, items or paragraphs. Any other repeats words. `edges` says whether `text` starts and ends a line.
 */
function split(text: string, names: string[], edges: { starts: boolean; ends: boolean }): Part[] {
  const parts: Part[][] = [];
  let at = 0;
  for (let open = text.indexOf(OPEN); open !== -1; open = text.indexOf(OPEN, at)) {
    const start = text.indexOf(END, open) + 1;
    const number = text.slice(open + 1, start - 1);
    const end = text.indexOf(CLOSE + number + END, start);
    const after = end + start - open;
    const [name, before, inner] = [names[Number(number)] ?? '', text.slice(at, open), text.slice(start, end)];
    const head = before.slice(before.lastIndexOf('\n') + 1);
    REST_OF_LINE.lastIndex = after;
    const tail = REST_OF_LINE.exec(text)?.[0] ?? '';
    const next = text.charAt(after + tail.length);
    const starts = head !== before || (at === 0 && edges.starts);
    const ends = next === '\n' || (next === '' && edges.ends);

    const spansCells = inner.includes(CELL);
    const hasSeparator = SEPARATED.test(inner) && (head + tail).trim() === '';
    const fillsLines = LINE_START.test(head) && LINE_END.test(tail) && !hasSeparator;
    const isBlock = starts && ends && (spansCells || fillsLines);
    if (spansCells && !isBlock) {
      throw invalid(
        `{#${name}} shares a table's row with another section. Put it and {/${name}} on lines of their own.`,
      );
    }
    const body = isBlock ? `${head}${GAP}${inner}${GAP}${tail}` : inner;
    const between = isBlock ? (/\n\s*\n/.test(inner) ? '\n\n' : '\n') : '';
    const inside = isBlock ? { starts, ends } : { starts: false, ends: false };
    parts.push(withValues(isBlock ? before.slice(0, before.length - head.length) : before, names));
    parts.push([{ name, body: split(body, names, inside), between }]);
    at = after + (isBlock ? tail.length : 0);
  }
  return [...parts.flat(), ...withValues(text.slice(at), names)];
}

const withValues = (text: string, names: string[]): Part[] =>
  text.split(VALUES).map((piece, index) => (index % 2 === 0 ? piece : { name: names[Number(piece)] ?? '' }));

export function expand(parts: Part[], scope: Values): Expanded {
  const values: string[] = [];
  let [markdown, valuesLength] = ['', 0];
  function write(text: string): void {
    markdown += text;
    checkLength(markdown.length + valuesLength);
  }
  function visit(part: Part, within: Values): void {
    if (typeof part === 'string') write(part);
    else if ('body' in part) {
      write(GAP);
      for (const [index, item] of within.repeat(part.name).entries()) {
        if (index > 0) write(part.between);
        for (const inner of part.body) visit(inner, item);
        write(GAP);
      }
    } else {
      const value = within.text(part.name);
      valuesLength += value.length;
      write(VALUE + (values.push(value) - 1) + END);
    }
  }
  for (const part of parts) visit(part, scope);
  return { markdown: markdown.split('\n').flatMap(closeGaps).join('\n').replaceAll(CELL, '|'), values };
}

/** A line that held only tags is gone, so that it ends no paragraph, list or table. */
function closeGaps(line: string): string[] {
  if (!line.includes(GAP)) return [line];
  if (NOTHING_LEFT.test(line.replace(GAPS, ''))) return [];
  // The two ends of an emphasis must not run together.
  const closed = line.replace(GAPS, (gap, at: number) => {
    const previous = line.charAt(at - 1);
    return /[*_~`]/.test(previous) && previous === line.charAt(at + gap.length) ? VALUE + END : '';
  });
  return [closed];
}
