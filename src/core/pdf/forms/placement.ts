import type { Document, Stream } from '../document/document.ts';
import { type Box, boxOf, type Matrix, type Page, transformBox, viewOf } from '../document/pages.ts';
import type { Dict } from '../syntax/objects.ts';
import { operands } from '../syntax/serialize.ts';
import { rectOf, staysUpright } from './widget.ts';

/** The operators that bring an appearance's transformed box onto its widget (ISO 32000-2 §12.5.5). */
export function placementOf(document: Document, page: Page, widget: Dict, appearance: Stream): string | undefined {
  const box = boxOf(document, appearance.dict.get('BBox'));
  if (!box) return undefined;
  const [left, bottom, right, top] = transformBox(box, matrixOf(document, appearance));
  if (right <= left || top <= bottom) return undefined;
  const rect = rectOf(document, widget);
  const [across, up] = [(rect[2] - rect[0]) / (right - left), (rect[3] - rect[1]) / (top - bottom)];
  const fit = `${operands(across, 0, 0, up, rect[0] - left * across, rect[1] - bottom * up)} cm`;
  return staysUpright(document, widget) ? `${counterRotation(document, page, rect)} ${fit}` : fit;
}

function matrixOf(document: Document, appearance: Stream): Matrix {
  const numbers = document.list(appearance.dict.get('Matrix')).map((entry) => document.number(entry));
  const [a = 1, b = 0, c = 0, d = 1, e = 0, f = 0] = numbers;
  return [a, b, c, d, e, f];
}

/** Undoes the page's rotation about the widget's top left corner (§12.5.3). */
function counterRotation(document: Document, page: Page, [x, , , y]: Box): string {
  const [cos = 1, sin = 0] = viewOf(document, page).matrix.map(Math.sign);
  return `${operands(cos, sin, -sin, cos, x - x * cos + y * sin, y - x * sin - y * cos)} cm`;
}
