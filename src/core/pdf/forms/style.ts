import type { Document } from '../document/document.ts';
import { Lexer } from '../syntax/lexer.ts';
import { asBytes, asNumber, type Dict, dict, type PdfValue } from '../syntax/objects.ts';
import { type Field, formOf } from './fields.ts';

/** How a widget's text is to look. */
export interface Style {
  /** Its name among the resources. It is used only for symbols: most fonts lack the letters, or are not embedded. */
  font: string;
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

const SYMBOL_FONT = /Dingbats|^Symbol|Wingdings|Webdings/;

export function styleOf(field: Field, widget: Dict): Style {
  const { document } = field;
  return styleFrom(
    (key) => document.resolve(widget.get(key)) ?? field.entry(key) ?? document.resolve(formOf(document)?.get(key)),
  );
}

/** From the default appearance string and the quadding (ISO 32000-2 §12.7.4.3). */
export function styleFrom(entry: (key: string) => PdfValue): Style {
  const style = { font: '', size: 0, colour: '0 g', alignment: [0, 0.5, 1][asNumber(entry('Q')) ?? 0] ?? 0 };
  const tokens =
    asBytes(entry('DA'))
      ?.toString('latin1')
      .split(/[\s/]+/) ?? [];
  for (const [at, token] of tokens.entries()) {
    const count = token === 'Tf' ? 1 : COLOUR_OPERANDS.get(token);
    const numbers = count && at >= count ? tokens.slice(at - count, at) : [];
    if (numbers.length === 0 || !numbers.every(isNumber)) continue;
    if (token === 'Tf') {
      style.font = new Lexer(Buffer.from(`/${tokens[at - 2] ?? ''}`, 'latin1')).name();
      style.size = Math.abs(Number(numbers[0]));
    } else style.colour = [...numbers, token].join(' ');
  }
  return style;
}

/** The widget's font, if it is one of symbols. Viewers know ZaDb also where the form does not define it. */
export function symbolFontOf(field: Field, widget: Dict, { font: name }: Style) {
  const { document } = field;
  const font =
    fontIn(document, [widget, ...field.lineage, formOf(document)], name) ??
    (name === 'ZaDb' ? dict({ Type: 'Font', Subtype: 'Type1', BaseFont: 'ZapfDingbats' }) : null);
  const family = String(document.resolve(document.dict(font)?.get('BaseFont')));
  const isSimple = document.resolve(document.dict(font)?.get('Subtype')) !== 'Type0';
  return isSimple && SYMBOL_FONT.test(family) ? { font, isDingbats: family.includes('Dingbats') } : undefined;
}

function fontIn(document: Document, holders: (Dict | undefined)[], name: string): PdfValue | undefined {
  const fonts = holders.map((holder) => document.dict(document.dict(holder?.get('DR'))?.get('Font')));
  return fonts.find((each) => each?.has(name))?.get(name);
}
