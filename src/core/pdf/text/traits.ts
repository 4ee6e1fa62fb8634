/** What a font says of itself. */
export interface Traits {
  family: string;
  /** The family as older programs know it, which may end in a weight. */
  legacyFamily: string;
  postScriptName: string;
  weight: number;
  isItalic: boolean;
  /** How far it is from an upright face of normal weight and width. */
  irregularity: number;
  isSans: boolean;
  /** The first 32 bits of `ulCodePageRange`. */
  codePages: number;
}

export const NAME = { family: 1, postScript: 6, typographicFamily: 16 };
const [NORMAL_WEIGHT, NORMAL_WIDTH] = [400, 5];
const MACINTOSH = 1;
/** Many fonts leave PANOSE empty. */
const SANS = /sans|gothic|hei\b|arial|helvetica|segoe|pingfang|meiryo|nirmala|leelawadee|tahoma/i;

/** From the tables `name` and `OS/2` (ISO/IEC 14496-22 §5.2.7, §5.2.8). */
export function traitsOf(table: (tag: string) => Buffer | undefined): Traits {
  const [names, os2] = [table('name'), Buffer.concat([table('OS/2') ?? Buffer.alloc(0)], 86)];
  const legacyFamily = nameIn(names, NAME.family) ?? 'Font';
  const family = nameIn(names, NAME.typographicFamily) ?? legacyFamily;
  const [weight, width] = [os2.readUInt16BE(4) || NORMAL_WEIGHT, os2.readUInt16BE(6) || NORMAL_WIDTH];
  const isItalic = (os2.readUInt16BE(62) & 0x201) !== 0;
  // A variable font's own weight is often its thinnest, but it can be given any.
  const offWeight = Math.min(Math.abs(weight - NORMAL_WEIGHT), table('fvar') ? 1 : Number.POSITIVE_INFINITY);
  return {
    family,
    legacyFamily,
    postScriptName: nameIn(names, NAME.postScript) ?? 'Font',
    weight,
    isItalic,
    irregularity: offWeight + 100 * Math.abs(width - NORMAL_WIDTH) + (isItalic ? 1000 : 0),
    isSans: SANS.test(family) || (os2[32] === 2 && [11, 12, 13].includes(os2[33] ?? 0)),
    codePages: os2.readUInt32BE(78),
  };
}

/** Of each family, in the order of their first faces, the most regular. Several are kept if they are alike in that. */
export function regularAmong<Font extends { traits: Traits }>(fonts: Font[]): Font[] {
  const families = new Map<string, Font[]>();
  for (const font of fonts) {
    const { family, irregularity } = font.traits;
    const best = families.get(family) ?? [];
    const least = best[0]?.traits.irregularity ?? Number.POSITIVE_INFINITY;
    if (irregularity <= least) families.set(family, irregularity < least ? [font] : [...best, font]);
  }
  return [...families.values()].flat();
}

/** The Macintosh's names are in single bytes, and the others in UTF-16. */
function nameIn(table: Buffer | undefined, id: number): string | undefined {
  if (!table || table.length < 6) return undefined;
  const end = Math.min(table.length, 6 + 12 * table.readUInt16BE(2));
  for (let record = 6; record + 12 <= end; record += 12) {
    if (table.readUInt16BE(record + 6) !== id) continue;
    const start = table.readUInt16BE(4) + table.readUInt16BE(record + 10);
    const name = table.subarray(start, start + Math.min(table.readUInt16BE(record + 8), 200));
    return table.readUInt16BE(record) === MACINTOSH
      ? name.toString('latin1')
      : new TextDecoder('utf-16be').decode(name);
  }
  return undefined;
}
