import type { Box } from '../document/pages.ts';
import type { Cluster, Outline } from './cluster.ts';

// Writes the Compact Font Format (Adobe Technical Note 5176) with Type 2 charstrings (5177). Building a font from
// outlines is the same for every kind of source font, and costs the same for one of 20 MB as for one of 20 kB.

const DRAW = { move: 21, line: 5, curve: 8, end: 14 };
const KEY = {
  FontBBox: [5],
  CIDCount: [12, 34],
  charset: [15],
  FDSelect: [12, 37],
  CharStrings: [17],
  FDArray: [12, 36],
  Private: [18],
  nominalWidthX: [21],
};
const HEADER = Buffer.from([1, 0, 4, 4]);
/** Registry, ordering, supplement: the font's own strings (391, 392) and 0. veraPDF expects this shortest form. */
const ROS = Buffer.from([248, 27, 248, 28, 139, 12, 30]);

/** A CID-keyed font whose glyph and CID number n is `glyphs[n - 1]`. */
export function compactFont(name: string, glyphs: readonly Cluster[], box: Box): Buffer {
  const count = glyphs.length + 1;
  const charset = Buffer.from([2, ...short(1), ...short(glyphs.length - 1)]);
  const fontSelect = Buffer.from([3, ...short(1), ...short(0), 0, ...short(count)]);
  const charstrings = index([Buffer.from([DRAW.end]), ...glyphs.map(charstringOf)]);
  const privateDict = dictionary({ nominalWidthX: [0] });

  const head = (start: number) => {
    const afterSelect = start + charset.length + fontSelect.length;
    const top = dictionary({
      FontBBox: box,
      CIDCount: [count],
      charset: [start],
      FDSelect: [start + charset.length],
      CharStrings: [afterSelect],
      FDArray: [afterSelect + charstrings.length],
    });
    const strings = index([Buffer.from('Adobe'), Buffer.from('Identity')]);
    return Buffer.concat([HEADER, index([Buffer.from(name)]), index([Buffer.concat([ROS, top])]), strings, index([])]);
  };
  const fonts = (start: number) => index([dictionary({ Private: [privateDict.length, start] })]);

  const body = Buffer.concat([head(head(0).length), charset, fontSelect, charstrings]);
  return Buffer.concat([body, fonts(body.length + fonts(0).length), privateDict]);
}

/** Most glyphs are one outline as its font has it, which every document then encodes alike. */
const PLAIN_CHARSTRINGS = new WeakMap<Outline, Buffer>();

function charstringOf(cluster: Cluster): Buffer {
  const [part, ...others] = cluster.parts;
  const isPlain = part && others.length === 0 && part.x === 0 && part.y === 0 && cluster.width === part.outline.width;
  if (!isPlain) return charstring(cluster);
  const bytes = PLAIN_CHARSTRINGS.get(part.outline) ?? charstring(cluster);
  PLAIN_CHARSTRINGS.set(part.outline, bytes);
  return bytes;
}

function charstring({ width, parts }: Cluster): Buffer {
  const bytes: number[] = [];
  let [penX, penY] = [0, 0];
  pushOperand(bytes, width);
  for (const { outline, x, y } of parts) {
    for (const { kind, points } of outline.steps) {
      for (let at = 0; at < points.length; at += 2) {
        const [toX, toY] = [x + (points[at] ?? 0), y + (points[at + 1] ?? 0)];
        pushOperand(bytes, toX - penX);
        pushOperand(bytes, toY - penY);
        penX = toX;
        penY = toY;
      }
      bytes.push(DRAW[kind]);
    }
  }
  bytes.push(DRAW.end);
  return Buffer.from(bytes);
}

/** Note 5177, table 1. */
function pushOperand(bytes: number[], value: number): void {
  const beyond = Math.abs(value) - 108;
  if (beyond < 0) bytes.push(value + 139);
  else if (beyond < 1024) bytes.push((value > 0 ? 247 : 251) + (beyond >> 8), beyond & 0xff);
  else bytes.push(28, ...short(value));
}

/** Every operand takes five bytes, so that a dictionary's length is known before the offsets in it. */
function dictionary(entries: Partial<Record<keyof typeof KEY, number[]>>): Buffer {
  const operand = (value: number) => [29, ...short(value >> 16), ...short(value)];
  return Buffer.from(
    Object.entries(entries).flatMap(([key, values]) => [...values.flatMap(operand), ...KEY[key as keyof typeof KEY]]),
  );
}

/** Note 5176 §5. */
function index(items: Buffer[]): Buffer {
  if (items.length === 0) return Buffer.from(short(0));
  const head = Buffer.alloc(3 + 4 * (items.length + 1));
  head.set([...short(items.length), 4]);
  let offset = 1;
  for (let at = 0; at <= items.length; at++) {
    head.writeUInt32BE(offset, 3 + 4 * at);
    offset += items[at]?.length ?? 0;
  }
  return Buffer.concat([head, ...items]);
}

function short(value: number): number[] {
  return [(value >> 8) & 0xff, value & 0xff];
}
