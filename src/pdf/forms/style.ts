import { asBytes, asNumber, type Dict } from '../syntax/objects.ts';
import { type Field, formOf } from './fields.ts';

/** How a widget's text is to look. Its font is not used: most lack the letters, or are not embedded. */
export interface Style {
  /** Zero for automatic. */
  size: number;
  /** Sets the fill colour. */
  colour: string;
  /** The share of a line's spare room that goes to its left. */
  alignment: number;
}

const COLOUR_OPERANDS = new Map([
  ['g', 1],
  ['rg', 3],
  ['k', 4],
]);
const isNumber = (token: string) => /^[+-]?(\d{1,9}(\.\d*)?|\.\d+)$/.test(token);

/** From the default appearance string and the quadding (ISO 32000-2 §12.7.4.3). */
export function styleOf(field: Field, widget: Dict): Style {
  const { resolve } = field.document;
  const entry = (key: string) =>
    resolve(widget.get(key)) ?? field.entry(key) ?? resolve(formOf(field.document)?.get(key));
  const style = { size: 0, colour: '0 g', alignment: [0, 0.5, 1][asNumber(entry('Q')) ?? 0] ?? 0 };
  const tokens =
    asBytes(entry('DA'))
      ?.toString('latin1')
      .split(/[\s/]+/) ?? [];
  for (const [at, token] of tokens.entries()) {
    const count = token === 'Tf' ? 1 : COLOUR_OPERANDS.get(token);
    const numbers = count && at >= count ? tokens.slice(at - count, at) : [];
    if (numbers.length === 0 || !numbers.every(isNumber)) continue;
    if (token === 'Tf') style.size = Math.abs(Number(numbers[0]));
    else style.colour = [...numbers, token].join(' ');
  }
  return style;
}
