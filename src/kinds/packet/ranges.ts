/** First and last page, counted from 1. An open range runs to the document's end. */
type Range = [number, number | null];

/** Reads `1-2, 5, 7-`. Gives nothing for any other text, or a range that runs backwards. */
export function parseRanges(text: string): Range[] | undefined {
  const ranges: Range[] = [];
  for (const item of text.split(',')) {
    const match = /^([1-9]\d{0,8})(?:\s*([-–])\s*([1-9]\d{0,8})?)?$/.exec(item.trim());
    if (!match) return undefined;
    const [, first, dash, last] = match;
    const range: Range = [Number(first), dash && !last ? null : Number(last ?? first)];
    if (range[1] !== null && range[1] < range[0]) return undefined;
    ranges.push(range);
  }
  return ranges;
}
