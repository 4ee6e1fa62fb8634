/** Whether a font has a glyph for a character. */
export interface Coverage {
  has(character: string): boolean;
}

type Lookup = (subtable: Buffer, code: number) => boolean;

/** Reads the `cmap` table alone (ISO/IEC 14496-22 §5.2.2), so that a font need not be loaded to be asked. */
export function coverageOf(cmap: Buffer = Buffer.alloc(0)): Coverage {
  const subtables = unicodeSubtablesOf(cmap);
  const [subtable, lookup]: [Buffer | undefined, Lookup] = subtables.has(12)
    ? [subtables.get(12), inGroups]
    : [subtables.get(4), inSegments];
  return { has: (character) => subtable !== undefined && lookup(subtable, character.codePointAt(0) ?? 0) };
}

/** A damaged table reads as zeros, which map nothing. */
const short = (bytes: Buffer, at: number) => (at + 2 <= bytes.length ? bytes.readUInt16BE(at) : 0);
const long = (bytes: Buffer, at: number) => (at + 4 <= bytes.length ? bytes.readUInt32BE(at) : 0);

/** By format. */
function unicodeSubtablesOf(cmap: Buffer): Map<number, Buffer> {
  const subtables = new Map<number, Buffer>();
  for (let record = 4; record < 4 + 8 * short(cmap, 2); record += 8) {
    const [platform, encoding] = [short(cmap, record), short(cmap, record + 2)];
    const subtable = cmap.subarray(long(cmap, record + 4));
    if (platform === 0 || (platform === 3 && [1, 10].includes(encoding))) subtables.set(short(subtable, 0), subtable);
  }
  return subtables;
}

function inSegments(table: Buffer, code: number): boolean {
  const size = short(table, 6);
  const index = firstReaching(code, size >> 1, (at) => short(table, 14 + 2 * at));
  if (index === undefined) return false;
  const column = (number: number) => 16 + number * size + 2 * index;
  const [start, delta, offset] = [short(table, column(1)), short(table, column(2)), short(table, column(3))];
  if (code < start) return false;
  const glyph = offset === 0 ? code : short(table, column(3) + offset + 2 * (code - start));
  return (offset === 0 || glyph !== 0) && ((glyph + delta) & 0xffff) !== 0;
}

function inGroups(table: Buffer, code: number): boolean {
  const count = Math.min(long(table, 12), Math.floor((table.length - 16) / 12));
  const index = firstReaching(code, count, (at) => long(table, 20 + 12 * at));
  if (index === undefined) return false;
  const start = long(table, 16 + 12 * index);
  return code >= start && long(table, 24 + 12 * index) + code - start !== 0;
}

/** The first of `count` ascending ranges that does not end before `code`. */
function firstReaching(code: number, count: number, endOf: (index: number) => number): number | undefined {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (endOf(middle) < code) low = middle + 1;
    else high = middle;
  }
  return low < count ? low : undefined;
}
