import type { Box } from '../document/pages.ts';

/** Lengths in this folder are in thousandths of the font size, as glyph space has them (ISO 32000-2 §9.2.4). */
export const EM = 1000;

/** Every line is at least this tall, whatever its font says, so that baselines agree across scripts. */
export const ASCENT = 950;
export const DESCENT = 250;

export interface Outline {
  /** Tells it from every other outline of its typeface. */
  id: string;
  width: number;
  box: Box;
  /** Points are absolute, as x, y, x, y… */
  steps: { kind: 'move' | 'line' | 'curve'; points: number[] }[];
}

export interface PlacedOutline {
  outline: Outline;
  x: number;
  y: number;
}

/** Characters that are drawn as one: a letter with its marks, or a ligature. Each becomes one embedded glyph. */
export interface Cluster {
  text: string;
  parts: PlacedOutline[];
  /** Without kerning. */
  width: number;
  advance: number;
}

/** The box around the ink of `clusters`, each at the origin. It is at least a line tall. */
export function inkOf(clusters: readonly Cluster[]): Box {
  const ink: Box = [0, -DESCENT, 0, ASCENT];
  for (const { parts } of clusters) {
    for (const { outline, x, y } of parts) {
      ink[0] = Math.min(ink[0], outline.box[0] + x);
      ink[1] = Math.min(ink[1], outline.box[1] + y);
      ink[2] = Math.max(ink[2], outline.box[2] + x);
      ink[3] = Math.max(ink[3], outline.box[3] + y);
    }
  }
  return ink;
}
