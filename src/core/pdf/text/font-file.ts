import { invalid, type JobError } from '../../errors.ts';

const SINGLE_FONTS = ['\0\x01\0\0', 'OTTO', 'true'];
const OUTLINE_TABLES = ['glyf', 'CFF ', 'CFF2'];
const NEEDED_TABLES = ['cmap', 'head', 'hhea', 'hmtx', 'maxp'];

export function unusableFont(why: string): JobError {
  return invalid(`The font cannot be used: ${why}. Give another TTF, OTF or TTC file.`);
}

/** HarfBuzz takes any bytes as a font with no glyphs, so what is wrong with a file has to be found first. */
export function checkFontFile(bytes: Buffer): void {
  const tables = tablesOf(bytes);
  const missing = NEEDED_TABLES.find((tag) => !tables.has(tag));
  if (missing) throw unusableFont(`it has no ${missing} table`);
  if (!OUTLINE_TABLES.some((tag) => tables.has(tag))) throw unusableFont('it has no outlines');
  if (forbidsEmbedding(tables.get('OS/2'))) throw unusableFont('its licence flags forbid embedding a subset of it');
}

/** The table directory of the file's first font (ISO/IEC 14496-22 §4.5). */
export function tablesOf(bytes: Buffer): Map<string, Buffer> {
  const tagAt = (offset: number) => bytes.toString('latin1', offset, offset + 4);
  function slice(offset: number, length: number): Buffer {
    if (offset + length > bytes.length) throw unusableFont('the file is cut short');
    return bytes.subarray(offset, offset + length);
  }
  if (tagAt(0).startsWith('wOF')) throw unusableFont('it is a compressed web font (WOFF)');
  const start = tagAt(0) === 'ttcf' ? slice(12, 4).readUInt32BE() : 0;
  if (!SINGLE_FONTS.includes(tagAt(start))) throw unusableFont('it is not a TrueType or OpenType file');
  const tables = new Map<string, Buffer>();
  for (let index = 0; index < slice(start + 4, 2).readUInt16BE(); index++) {
    const offset = start + 12 + 16 * index;
    const record = slice(offset, 16);
    tables.set(tagAt(offset), slice(record.readUInt32BE(8), record.readUInt32BE(12)));
  }
  return tables;
}

/** `fsType`: restricted (2), no subsetting (0x100), or bitmaps only (0x200). */
function forbidsEmbedding(os2: Buffer | undefined): boolean {
  const flags = os2 && os2.length >= 10 ? os2.readUInt16BE(8) : 0;
  return (flags & 0xe) === 2 || (flags & 0x300) !== 0;
}
