import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { orUndefined } from '../../core/errors.ts';

/** A `doubtful` file ends as some whole files do, and as one might that lacks its last bytes. */
export type Ending = 'whole' | 'doubtful' | 'partial';

/** A file's first and last bytes, as Latin-1. */
interface Ends {
  head: string;
  tail: string;
  size: number;
}

/** A zip's comment, which follows its last record, has up to 65,535 bytes. A mail's headers can be as long. */
const LENGTHS = { pdf: 4096, zip: 66_000, mail: 2 ** 18 };
const JUDGES = { pdf: endingOfPdf, zip: endingOfZip, mail: endingOfMail };

/** Whether a file ends as its format says. One that is of no such format, or cannot be read, is left for its job to reject. */
export function readEnding(path: string, type: keyof typeof JUDGES): Ending {
  const ends = orUndefined(() => readEnds(path, LENGTHS[type]));
  if (!ends) return 'doubtful';
  // Windows and parallel uploads set a file's length first, and fill it afterwards.
  return ends.size === 0 || ends.head.startsWith('\0\0\0\0') ? 'partial' : JUDGES[type](ends);
}

function readEnds(path: string, most: number): Ends {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const { size } = fstatSync(fd);
    const buffer = Buffer.allocUnsafe(Math.min(size, most));
    const read = (at: number) => buffer.toString('latin1', 0, readSync(fd, buffer, 0, buffer.length, at));
    return { head: read(0), tail: read(size - buffer.length), size };
  } finally {
    closeSync(fd);
  }
}

function endingOfPdf({ head, tail, size }: Ends): Ending {
  if (!head.includes('%PDF-')) return '%PDF-'.startsWith(head) ? 'partial' : 'doubtful';
  // A linearized file has an end marker after its first page too, but states its length (ISO 32000-2 §F.3.3).
  const linearized = /<<[^<>]*\/Linearized[^<>]*>>/.exec(head.slice(0, 1024))?.[0] ?? '';
  if (size < Number(/\/L\s+(\d+)/.exec(linearized)?.[1] ?? 0)) return 'partial';
  const marker = tail.lastIndexOf('%%EOF');
  if (marker === -1) return 'partial';
  const rest = tail.slice(marker + '%%EOF'.length);
  if (/^\r?\n$/.test(rest)) return 'whole';
  // What follows is the start of a further revision, or of the end of a stream that holds another PDF.
  return /^\s*[\d%xe]/.test(rest) ? 'partial' : 'doubtful';
}

const END_RECORD = { signature: 'PK\x05\x06', length: 22 };
const ZIP64_LOCATOR = { signature: 'PK\x06\x07', length: 20 };

/** APPNOTE §4.3.16. A zip that is stored in another has such a record too, but its offsets count from its own start. */
function endingOfZip({ head, tail, size }: Ends): Ending {
  if (!head.startsWith('PK')) return head === 'P' ? 'partial' : 'doubtful';
  const at = tail.lastIndexOf(END_RECORD.signature);
  const record = Buffer.from(tail.slice(at), 'latin1');
  if (at === -1 || record.length < END_RECORD.length) return 'partial';
  const isZip64 = at >= ZIP64_LOCATOR.length && tail.startsWith(ZIP64_LOCATOR.signature, at - ZIP64_LOCATOR.length);
  const isOutermost = isZip64 || record.readUInt32LE(12) + record.readUInt32LE(16) === size - record.length;
  const surplus = record.length - END_RECORD.length - record.readUInt16LE(20);
  if (!isOutermost || surplus < 0) return 'partial';
  return surplus === 0 ? 'whole' : 'doubtful';
}

/** RFC 2046 §5.1.1. A mail of one part has no mark at its end. */
function endingOfMail({ head, tail }: Ends): Ending {
  const end = head.search(/\n\r?\n/);
  if (end === -1) return 'partial';
  const type = /^content-type:.*/im.exec(head.slice(0, end).replace(/\r?\n[ \t]/g, ' '))?.[0] ?? '';
  const [, quoted, bare] = /\bboundary\s*=\s*(?:"([^"]+)"|([^\s;]+))/i.exec(type) ?? [];
  const boundary = quoted ?? bare;
  if (boundary === undefined) return 'doubtful';
  const closing = `\n--${boundary}--`;
  if (!tail.includes(closing)) return 'partial';
  return tail.endsWith('\n') ? 'whole' : 'doubtful';
}
