import type { Document } from '../document/document.ts';
import type { Matrix } from '../document/pages.ts';
import type { Dict, PdfValue } from '../syntax/objects.ts';
import { operands } from '../syntax/serialize.ts';
import { rectOf } from './widget.ts';

/** A widget's box, in the direction that its text runs. */
export interface Frame {
  width: number;
  height: number;
  /** How far the border reaches in. */
  inset: number;
  matrix: Matrix;
  /** Paints the background and the border, if it has any. */
  content: string;
}

const TURNS: Record<number, Matrix> = {
  90: [0, 1, -1, 0, 0, 0],
  180: [-1, 0, 0, -1, 0, 0],
  270: [0, -1, 1, 0, 0, 0],
};
const FILL_OPERATORS: Record<number, string> = { 1: 'g', 3: 'rg', 4: 'k' };

/** From the widget's characteristics (ISO 32000-2 §12.5.6.19) and border style (§12.5.4). */
export function frameOf(document: Document, widget: Dict, shape: 'box' | 'round' = 'box'): Frame {
  const look = document.dict(widget.get('MK'));
  const [left, bottom, right, top] = rectOf(document, widget);
  const matrix = TURNS[(((document.number(look?.get('R')) ?? 0) % 360) + 360) % 360] ?? [1, 0, 0, 1, 0, 0];
  const [width, height] = matrix[0] === 0 ? [top - bottom, right - left] : [right - left, top - bottom];
  const outline = (inset: number) =>
    shape === 'round'
      ? circle(width / 2, height / 2, Math.min(width, height) / 2 - inset)
      : `${operands(inset, inset, width - 2 * inset, height - 2 * inset)} re`;

  const [background, stroke] = [colourOf(document, look?.get('BG')), colourOf(document, look?.get('BC'))];
  const border = borderOf(document, widget);
  const inset = stroke ? border.width : 0;
  let content = background ? `${background} ${outline(0)} f\n` : '';
  if (stroke && inset > 0) {
    const underline = `${operands(0, inset / 2)} m ${operands(width, inset / 2)} l`;
    const dashes = border.style === 'D' ? `[${operands(...border.dashes)}] 0 d ` : '';
    const path = border.style === 'U' ? underline : outline(inset / 2);
    content += `${stroke.toUpperCase()} ${operands(inset)} w ${dashes}${path} S\n`;
  }
  return { width, height, inset, matrix, content: content && `q ${content}Q\n` };
}

/** With a second radius, an ellipse. */
export function circle(x: number, y: number, across: number, up = across): string {
  // The control points' distance that makes a cubic curve nearest to a quarter circle.
  const [dx, dy] = [across * 0.5523, up * 0.5523];
  return [
    `${operands(x + across, y)} m`,
    `${operands(x + across, y + dy, x + dx, y + up, x, y + up)} c`,
    `${operands(x - dx, y + up, x - across, y + dy, x - across, y)} c`,
    `${operands(x - across, y - dy, x - dx, y - up, x, y - up)} c`,
    `${operands(x + dx, y - up, x + across, y - dy, x + across, y)} c h`,
  ].join(' ');
}

export function borderOf(document: Document, widget: Dict) {
  const entries = document.dict(widget.get('BS'));
  const [, , oldWidth, oldDashes] = entries ? [] : document.list(widget.get('Border'));
  const dashes = numbersIn(document, entries?.get('D') ?? oldDashes);
  return {
    width: Math.max(0, document.number(entries?.get('W') ?? oldWidth) ?? 1),
    style: oldDashes ? 'D' : document.resolve(entries?.get('S')),
    dashes: dashes.some((length) => length > 0) ? dashes : [3],
  };
}

/** Sets the fill colour. An empty array is transparent. */
export function colourOf(document: Document, value: PdfValue | undefined): string | undefined {
  const components = numbersIn(document, value);
  const operator = FILL_OPERATORS[components.length];
  return operator && `${operands(...components)} ${operator}`;
}

function numbersIn(document: Document, value: PdfValue | undefined): number[] {
  const MOST = 8;
  return document
    .list(value)
    .slice(0, MOST)
    .map((entry) => document.number(entry) ?? 0);
}
