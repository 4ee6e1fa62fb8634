import { invalid, type JobError } from '../../errors.ts';

const SINGLE_FONTS = ['\0\x01\0\0', 'OTTO', 'true'];
const OUTLINE_TABLES = ['glyf', 'CFF ', 'CFF2'];
const NEEDED_TABLES = ['cmap', 'head', 'hhea', 'hmtx', 'maxp'];
const MOST_FACES = 256;

/** A font file, of which only what is asked for need be read. */
export interface FontFile {
  size: number;
  read(offset: number, length: number): Buffer;
}

/** One font's tables, each read when it is asked for. */
export interface Tables {
  has(tag: string): boolean;
  get(tag: string): Buffer | undefined;
}

export function unusableFont(why: string): JobError {
  return invalid(`The font cannot be used: ${why}. Give another TTF, OTF or TTC file.`);
}

/** HarfBuzz takes any bytes as a font with no glyphs, so what is wrong with a file has to be found first. */
export function checkTables(tables: Tables): void {
  const missing = NEEDED_TABLES.find((tag) => !tables.has(tag));
  if (missing) throw unusableFont(`it has no ${missing} table`);
  if (!OUTLINE_TABLES.some((tag) => tables.has(tag))) throw unusableFont('it has no outlines');
  if (forbidsEmbedding(tables.get('OS/2'))) throw unusableFont('its licence flags forbid embedding a subset of it');
}

export function tablesOf(bytes: Buffer, index = 0): Tables {
  return tablesIn({ size: bytes.length, read: (offset, length) => bytes.subarray(offset, offset + length) }, index);
}

/** How many fonts the file holds. */
export function countFaces(file: FontFile): number {
  return tagAt(file, 0) === 'ttcf' ? Math.min(slice(file, 8, 4).readUInt32BE(), MOST_FACES) : 1;
}

/** The table directory of one of the file's fonts (ISO/IEC 14496-22 §4.5). */
export function tablesIn(file: FontFile, index: number): Tables {
  if (tagAt(file, 0).startsWith('wOF')) throw unusableFont('it is a compressed web font (WOFF)');
  const start = tagAt(file, 0) === 'ttcf' ? slice(file, 12 + 4 * index, 4).readUInt32BE() : 0;
  if (!SINGLE_FONTS.includes(tagAt(file, start))) throw unusableFont('it is not a TrueType or OpenType file');
  const records = slice(file, start + 12, 16 * slice(file, start + 4, 2).readUInt16BE());
  const places = new Map<string, [offset: number, length: number]>();
  for (let at = 0; at < records.length; at += 16) {
    const [offset, length] = [records.readUInt32BE(at + 8), records.readUInt32BE(at + 12)];
    if (offset + length > file.size) throw cutShort();
    places.set(records.toString('latin1', at, at + 4), [offset, length]);
  }
  return {
    has: (tag) => places.has(tag),
    get(tag) {
      const place = places.get(tag);
      return place && file.read(...place);
    },
  };
}

const cutShort = () => unusableFont('the file is cut short');
const tagAt = (file: FontFile, offset: number) => file.read(offset, 4).toString('latin1');

function slice(file: FontFile, offset: number, length: number): Buffer {
  if (offset + length > file.size) throw cutShort();
  return file.read(offset, length);
}

/** `fsType`: restricted (2), no subsetting (0x100), or bitmaps only (0x200). */
function forbidsEmbedding(os2: Buffer | undefined): boolean {
  const flags = os2 && os2.length >= 10 ? os2.readUInt16BE(8) : 0;
  return (flags & 0xe) === 2 || (flags & 0x300) !== 0;
}
