import type { Typesetter } from '../text/typesetter.ts';
import { ALIGN, drawBlock, fitBlock } from './block.ts';
import { type Colour, filled, fillWith, fitted, picture, QUIET_INK, type Size } from './paint.ts';

export interface Slots {
  left: string;
  center: string;
  right: string;
}

export interface BandStyle {
  typesetter: Typesetter;
  colour: Colour;
  /** With its name among the resources. */
  logo?: Size & { name: string };
}

/** A header or a footer. Its depth is how far it reaches in from the page's edge. */
export interface Band {
  content: string;
  depth: number;
}

const TEXT_SIZE = 8.5;
const TEXT_HEIGHT = 36;
const LOGO = { width: 110, height: 24 };
const SIDE_MARGIN = 36;
const EDGE_MARGIN = 20;
const GUTTER = 14;
/** On each side of the rule. */
const PADDING = 6;

export function header(slots: Slots, sheet: Size, style: BandStyle): Band | undefined {
  const row = rowOf(slots, sheet, style);
  if (!row) return undefined;
  const top = sheet.height - EDGE_MARGIN;
  return band(row, top, rule(sheet, top - row.height - PADDING, 0.9, style.colour));
}

export function footer(slots: Slots, sheet: Size, style: BandStyle): Band | undefined {
  const row = rowOf(slots, sheet, style);
  if (!row) return undefined;
  const top = EDGE_MARGIN + row.height;
  return band(row, top, rule(sheet, top + PADDING, 0.35, style.colour));
}

interface Row {
  height: number;
  draw(top: number): string;
}

function band(row: Row, top: number, line: string): Band {
  return { content: `${line}\n${row.draw(top)}`, depth: EDGE_MARGIN + row.height + 2 * PADDING };
}

function rule({ width }: Size, y: number, thickness: number, colour: Colour): string {
  return filled([SIDE_MARGIN, y - thickness / 2, width - SIDE_MARGIN, y + thickness / 2], colour);
}

function rowOf(slots: Slots, sheet: Size, { typesetter, logo }: BandStyle): Row | undefined {
  const span = sheet.width - 2 * SIDE_MARGIN;
  const logoSize = logo && fitted(logo, { ...LOGO, width: Math.min(LOGO.width, span / 5) });
  const indent = logoSize ? logoSize.width + PADDING + 2 : 0;
  const need = (text: string) => (text ? typesetter.width(text, TEXT_SIZE) + 1 : 0);
  const widths = columns(indent + need(slots.left), need(slots.center), need(slots.right), span);
  const cells = [
    { text: slots.left, x: SIDE_MARGIN + indent, width: widths.left - indent, align: ALIGN.left },
    { text: slots.center, x: sheet.width / 2, width: widths.center, align: ALIGN.center },
    { text: slots.right, x: SIDE_MARGIN + span, width: widths.right, align: ALIGN.right },
  ]
    .filter(({ text }) => text)
    .map(({ text, x, width, align }) => ({
      x,
      align,
      block: fitBlock(typesetter, text, TEXT_SIZE, { width, height: TEXT_HEIGHT }),
    }));
  if (cells.length === 0 && !logo) return undefined;

  const height = Math.max(logoSize?.height ?? 0, ...cells.map(({ block }) => block.height));
  const draw = (top: number) => {
    const middle = top - height / 2;
    const texts = cells.map(({ block, x, align }) => drawBlock(block, x, middle + block.height / 2, align));
    const mark = logo && logoSize ? picture(logo.name, logoSize, SIDE_MARGIN, middle - logoSize.height / 2) : '';
    return [mark, fillWith(QUIET_INK), ...texts].join('\n');
  };
  return { height, draw };
}

/** Shares `span` among three needs. Each gets what it needs or an equal part, and the centre stays centred. */
function columns(left: number, center: number, right: number, span: number) {
  if (center === 0) {
    const room = span - GUTTER;
    const leftWidth = Math.min(left, Math.max(room / 2, room - right));
    return { left: leftWidth, center, right: room - leftWidth };
  }
  const room = span - 2 * GUTTER;
  const side = Math.min(Math.max(left, right), Math.max(room / 3, (room - center) / 2));
  return { left: side, center: room - 2 * side, right: side };
}
