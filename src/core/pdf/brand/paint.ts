import type { Box, Matrix } from '../document/pages.ts';
import { operands } from '../syntax/serialize.ts';

export interface Size {
  width: number;
  height: number;
}

/** Red, green and blue, from 0 to 1. */
export type Colour = [number, number, number];

export const INK: Colour = [0.13, 0.15, 0.18];
export const QUIET_INK: Colour = [0.3, 0.33, 0.38];
const WHITE: Colour = [1, 1, 1];

export function colourOf(hex = '#1f3a5f'): Colour {
  const channel = (at: number) => Number.parseInt(hex.slice(at, at + 2), 16) / 255;
  return [channel(1), channel(3), channel(5)];
}

/** White or dark, whichever has more contrast with `background`. */
export function legibleOn([red, green, blue]: Colour): Colour {
  return 0.2126 * red ** 2.2 + 0.7152 * green ** 2.2 + 0.0722 * blue ** 2.2 > 0.22 ? INK : WHITE;
}

export const fillWith = (colour: Colour): string => `${operands(...colour)} rg`;

export const rectangle = ([left, bottom, right, top]: Box): string =>
  `${operands(left, bottom, right - left, top - bottom)} re`;

export const filled = (box: Box, colour: Colour): string => `${fillWith(colour)} ${rectangle(box)} f`;

export const transform = (matrix: Matrix): string => `${operands(...matrix)} cm`;

export const transformed = (matrix: Matrix, content: string): string => `q ${transform(matrix)}\n${content}\nQ`;

export const scaled = (scale: number, content: string): string => transformed([scale, 0, 0, scale, 0, 0], content);

export const picture = (name: string, { width, height }: Size, left: number, bottom: number): string =>
  transformed([width, 0, 0, height, left, bottom], `/${name} Do`);

/** The largest size of the same shape that fits `bounds`. */
export function fitted({ width, height }: Size, bounds: Size): Size {
  const scale = Math.min(bounds.width / width, bounds.height / height);
  return { width: width * scale, height: height * scale };
}

/** Pages from A5 to Letter are laid out in points. Others are laid out as the nearest of those, and scaled. */
export function sheetFor({ width, height }: Size): Size & { scale: number } {
  const shortSide = Math.min(width, height);
  const scale = shortSide / Math.min(Math.max(shortSide, 419), 612);
  return { width: width / scale, height: height / scale, scale };
}
