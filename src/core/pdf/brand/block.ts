import type { Line, Typesetter } from '../text/typesetter.ts';
import { type Size, transformed } from './paint.ts';

/** Lines of text, one under the other. */
interface Block extends Size {
  lines: Line[];
}

/** The share of the spare width that goes on a line's left. */
export const ALIGN = { left: 0, center: 0.5, right: 1 };

export function setBlock(typesetter: Typesetter, text: string, size: number, width: number): Block {
  const lines = typesetter.wrap(text, size, width).map((line) => typesetter.line(line, size));
  return {
    lines,
    width: lines.reduce((widest, line) => Math.max(widest, line.width), 0),
    height: lines.reduce((sum, line) => sum + line.ascent + line.descent, 0),
  };
}

/** Wraps `text`, at the largest size up to `size` that keeps it within `bounds`. */
export function fitBlock(typesetter: Typesetter, text: string, size: number, bounds: Size): Block {
  return shrinkToFit(bounds, (scale) => setBlock(typesetter, text, size * scale, bounds.width));
}

/** Lays out at ever smaller scales until the result fits. `bounds` must have an area. */
export function shrinkToFit<Layout extends Size>(bounds: Size, layOut: (scale: number) => Layout): Layout {
  for (let scale = 1; ; ) {
    const layout = layOut(scale);
    if (layout.width <= bounds.width && layout.height <= bounds.height) return layout;
    // Wrapped text takes an area that goes with the square of its size.
    scale *= Math.min(0.92, Math.sqrt(bounds.height / layout.height));
  }
}

/** `x` is where the lines start, are centred or end, as `align` says. */
export function drawBlock({ lines }: Block, x: number, top: number, align: number): string {
  let y = top;
  const drawn = lines.map(({ width, ascent, descent, content }) => {
    y -= ascent + descent;
    return transformed([1, 0, 0, 1, x - width * align, y + descent], content);
  });
  return drawn.join('\n');
}
