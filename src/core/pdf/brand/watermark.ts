import type { Typesetter } from '../text/typesetter.ts';
import { ALIGN, drawBlock, fitBlock } from './block.ts';
import { type Size, transformed } from './paint.ts';

const LARGEST_SIZE = 110;
/** Of the page's diagonal. */
const LENGTH = 0.66;

/** `text` along the page's rising diagonal. */
export function watermark(typesetter: Typesetter, text: string, { width, height }: Size): string {
  const diagonal = Math.hypot(width, height);
  const [cos, sin] = [width / diagonal, height / diagonal];
  // Turned, a box this thick reaches at most a further quarter of the page's width or height.
  const bounds = { width: LENGTH * diagonal, height: 0.25 * Math.min(width / sin, height / cos) };
  const onOneLine = (0.999 * bounds.width) / typesetter.width(text, 1);
  const block = fitBlock(typesetter, text, Math.min(LARGEST_SIZE, Math.max(onOneLine, LARGEST_SIZE / 3)), bounds);
  return transformed([cos, sin, -sin, cos, width / 2, height / 2], drawBlock(block, 0, block.height / 2, ALIGN.center));
}
