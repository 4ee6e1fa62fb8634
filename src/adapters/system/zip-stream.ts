import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { constants, crc32, deflateRaw } from 'node:zlib';

// Writes a zip as a stream (PKWARE's APPNOTE 6.3.10). Of each member it keeps only the record for the central directory.
// Members are deflated, since a reader that streams cannot find the end of a stored one.

export interface Member {
  name: string;
  /** Known beforehand, so that Zip64 is used only where it is needed. */
  size: number;
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

const [MAX_16, MAX_32] = [0xffff, 0xffffffff];
/** Deflating can add a little, so Zip64 begins below the limit. */
const LARGE = 0.99 * MAX_32;
const [PLAIN, ZIP64, MADE_ON_UNIX] = [20, 45, 3 << 8];
const DESCRIPTOR_AND_UTF8 = 0x0808;
const DEFLATED = 8;
const OWNER_ONLY = 0o100600 * 2 ** 16;
const LAST_BLOCK = Buffer.of(3, 0);

const deflate = (chunk: Uint8Array) => promisify(deflateRaw)(chunk, { finishFlush: constants.Z_SYNC_FLUSH });

function littleEndian(width: number, values: number[]): Buffer {
  const bytes = Buffer.alloc(width * values.length);
  for (const [index, value] of values.entries()) bytes.writeUIntLE(value, width * index, Math.min(width, 6));
  return bytes;
}
const u16 = (...values: number[]) => littleEndian(2, values);
const u32 = (...values: number[]) => littleEndian(4, values);
const u64 = (...values: number[]) => littleEndian(8, values);
const join = (...parts: Buffer[]) => Buffer.concat(parts);

const dosTime = (at: Date) =>
  u16(
    (at.getHours() << 11) | (at.getMinutes() << 5) | (at.getSeconds() >> 1),
    ((at.getFullYear() - 1980) << 9) | ((at.getMonth() + 1) << 5) | at.getDate(),
  );
const zip64Field = (...values: number[]) => (values.length ? join(u16(1, 8 * values.length), u64(...values)) : join());

/** Yields a member's header, data and descriptor (§4.3.7 to §4.3.9), and returns its central record (§4.3.12). */
async function* writeMember({ name, size: stated, chunks }: Member, offset: number, time: Buffer) {
  const [isLarge, isFar, path] = [stated >= LARGE, offset >= MAX_32, Buffer.from(name)];
  const start = join(u16(isLarge || isFar ? ZIP64 : PLAIN, DESCRIPTOR_AND_UTF8, DEFLATED), time);
  const [unknown, local] = isLarge ? [MAX_32, zip64Field(0, 0)] : [0, zip64Field()];
  yield join(u32(0x04034b50), start, u32(0, unknown, unknown), u16(path.length, local.length), path, local);

  let [crc, size, packed] = [0, 0, LAST_BLOCK.length];
  for await (const chunk of chunks) {
    if (chunk.length === 0) continue;
    const blocks = await deflate(chunk);
    [crc, size, packed] = [crc32(chunk, crc), size + chunk.length, packed + blocks.length];
    yield blocks;
  }
  yield join(LAST_BLOCK, u32(0x08074b50, crc), (isLarge ? u64 : u32)(packed, size));

  const extra = zip64Field(...(isLarge ? [size, packed] : []), ...(isFar ? [offset] : []));
  const sizes = isLarge ? u32(crc, MAX_32, MAX_32) : u32(crc, packed, size);
  const rest = join(u16(path.length, extra.length, 0, 0, 0), u32(OWNER_ONLY, Math.min(offset, MAX_32)));
  return join(u32(0x02014b50), u16(MADE_ON_UNIX | ZIP64), start, sizes, rest, path, extra);
}

/** §4.3.14 to §4.3.16. */
function endOfDirectory(count: number, offset: number, size: number): Buffer {
  const few = Math.min(count, MAX_16);
  const end = join(u32(0x06054b50), u16(0, 0, few, few), u32(size, Math.min(offset, MAX_32)), u16(0));
  if (count < MAX_16 && offset < MAX_32) return end;
  const record = join(u32(0x06064b50), u64(44), u16(ZIP64, ZIP64), u32(0, 0), u64(count, count, size, offset));
  return join(record, u32(0x07064b50, 0), u64(offset + size), u32(1), end);
}

async function* writeZip(members: AsyncIterable<Member>, time: Buffer): AsyncGenerator<Buffer> {
  // As strings, since a small buffer keeps a whole pool alive.
  const directory: string[] = [];
  let offset = 0;
  async function* writeAll() {
    for await (const member of members) directory.push((yield* writeMember(member, offset, time)).toString('latin1'));
  }
  for await (const bytes of writeAll()) {
    offset += bytes.length;
    yield bytes;
  }
  for (let from = 0; from < directory.length; from += 500)
    yield Buffer.from(directory.slice(from, from + 500).join(''), 'latin1');
  yield endOfDirectory(
    directory.length,
    offset,
    directory.reduce((sum, { length }) => sum + length, 0),
  );
}

/** Asks for each member only once the one before it has been read. If one fails, so does the stream, with no end to its zip. */
export const streamZip = (members: AsyncIterable<Member>, modified: Date): Readable =>
  Readable.from(writeZip(members, dosTime(modified)), { objectMode: false });
