import { inflateSync } from 'node:zlib';
import { JobError } from '../../errors.ts';
import { operator, scanOperators } from '../brand/operators.ts';
import { undecodable, unlessDamaged } from '../damage.ts';
import { LIMITS } from '../limits.ts';
import { decode } from '../syntax/filters.ts';
import { collect, isStream, type PdfReader, type PdfStream } from './reader.ts';
import { contentsOfPages } from './structure.ts';

/** The empty block that a compressor writes when it is flushed (RFC 1951 §3.2.4). */
const FLUSH = Buffer.from('0000ffff', 'hex');
/** A checksum and a line's end. */
const LONGEST_TAIL = 6;
/** ISO 32000-2 Annex A. Others may stand between BX and EX. */
const OPERATORS = new Set(
  `b B b* B* BDC BMC BT c cm CS cs d d0 d1 Do DP EMC ET f F f* G g gs h i ID j J K k l m M MP n q Q re RG rg ri s S SC sc
  SCN scn sh T* Tc Td TD Tf Tj TJ TL Tm Tr Ts Tw Tz v w W W* y ' "`
    .split(/\s+/)
    .map(operator),
);
const [BEGIN_EXTENSION, END_EXTENSION] = [operator('BX'), operator('EX')];

/** Decodes the content of every page, and throws if a viewer would stop part way. What lies past the limits is passed. */
export function checkPageContent(reader: PdfReader): void {
  let room = LIMITS.totalInflatedBytes;
  for (const number of contentsOfPages(reader)) {
    const object = reader.object(number);
    if (!object || !isStream(object) || object.span.end - object.span.start > LIMITS.inflatedBytes) continue;
    const size = decodedSize(reader, object);
    if (size === undefined) throw undecodable(number);
    room -= size;
    if (room <= 0) return;
  }
}

function decodedSize(reader: PdfReader, stream: PdfStream): number | undefined {
  const filters = reader.filters(stream);
  if (filters.length === 0) return 0;
  const data = collect(reader.data(stream));
  const decoded = (bytes: Buffer) => unlessDamaged(() => decode(bytes, filters));
  const isFlate = filters.length === 1 && filters[0]?.name === 'FlateDecode';
  const soundSize = isFlate ? sizeIfChecksumHolds(data) : undefined;
  if (soundSize !== undefined) return soundSize;
  try {
    const content = decoded(data) ?? decoded(withoutTail(data));
    // Damaged Flate data often still inflates. The operators tell that from a checksum that the producer got wrong.
    return content && (!isFlate || hasOnlyKnownOperators(content)) ? content.length : undefined;
  } catch (error) {
    if (error instanceof JobError && error.errorClass === 'limit_exceeded') return LIMITS.inflatedBytes;
    throw error;
  }
}

function sizeIfChecksumHolds(data: Buffer): number | undefined {
  try {
    return inflateSync(data, { maxOutputLength: LIMITS.inflatedBytes }).length;
  } catch {
    return undefined;
  }
}

function hasOnlyKnownOperators(content: Buffer): boolean {
  let [isKnown, depth] = [true, 0];
  scanOperators(content, (code) => {
    if (code === BEGIN_EXTENSION) depth++;
    else if (code === END_EXTENSION) depth--;
    else isKnown &&= depth > 0 || OPERATORS.has(code);
  });
  return isKnown;
}

/** Where a producer flushed its compressor and never finished it, the few bytes that follow are not data. */
function withoutTail(data: Buffer): Buffer {
  const flush = data.indexOf(FLUSH, Math.max(0, data.length - FLUSH.length - LONGEST_TAIL));
  if (flush !== -1) return data.subarray(0, flush + FLUSH.length);
  return data.toString('latin1', 0, 64).trim() === '' ? data.subarray(0, 0) : data;
}
