import { unlessDamaged } from '../damage.ts';
import { decode, type Filter } from './filters.ts';

// A wrong key passes no check of its own: it gives noise. The first bytes of a stream tell noise from data.

/** Viewers look this far for the start of a JPEG. The other checks need less. */
const JPEG_HEAD = 1024;
const HEAD = 64;
const JPEG_START = Buffer.from('ffd8ff', 'hex');
/** ISO/IEC 15444-1: the signature box of a JP2 file, or the start of a bare codestream. */
const JPEG_2000_START = /^(0000000c6a50|ff4fff51)/;
const TEXT = /[\0\t\n\f\r -~]/g;
const LEADING_TEXT = /^[\0\t\n\f\r -~]*/;

const headOf = (data: Buffer) => data.toString('latin1', 0, HEAD);

/** Whether `data` can be the start of what `filter` encodes. Filters without a known start always pass. */
export function beginsAs(filter: Filter, data: Buffer): boolean {
  switch (filter.name) {
    case 'FlateDecode':
    case 'Fl':
      return isZlib(data) || headOf(data).trim() === '';
    case 'LZWDecode':
    case 'LZW':
      return unlessDamaged(() => decode(data.subarray(0, HEAD), [{ ...filter, parameters: undefined }])) !== undefined;
    case 'ASCIIHexDecode':
    case 'AHx':
      return /^[\s\0\da-f]*(>|$)/i.test(headOf(data));
    case 'ASCII85Decode':
    case 'A85':
      return /^[\s\0!-uz]*(~|$)/.test(headOf(data));
    case 'DCTDecode':
    case 'DCT':
      return data.subarray(0, JPEG_HEAD).includes(JPEG_START);
    case 'JPXDecode':
      return JPEG_2000_START.test(data.toString('hex', 0, 6));
    default:
      return true;
  }
}

/** RFC 1950 §2.2: deflate, no preset dictionary, and a checked header. RFC 1951 §3.2.3 reserves block type 3. */
function isZlib(data: Buffer): boolean {
  const [method = 0, flags = 0, block = 0] = [data[0], data[1], data[2]];
  return (method & 0x0f) === 8 && (flags & 0x20) === 0 && (method * 256 + flags) % 31 === 0 && (block & 6) !== 6;
}

/** Operators are text (ISO 32000-2 §7.8.2). Other bytes stand only in a string, a comment, a name or an inline image. */
export function beginsAsContent(data: Buffer): boolean {
  const head = headOf(data);
  const text = LEADING_TEXT.exec(head)?.[0] ?? '';
  if (text.length === head.length) return true;
  const isMostlyText = (head.match(TEXT)?.length ?? 0) > 0.65 * head.length;
  return /[(%]|\/\S*$|\sID\s/.test(text) && (text.length >= 8 || isMostlyText);
}
