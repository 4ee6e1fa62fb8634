import { createReadStream } from 'node:fs';
import { open, stat } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import * as z from 'zod';
import type { Row, Table } from '../../adapters/database/tables.ts';
import { FRAME_BYTES, openFrame, STORED_FRAME_BYTES, sealFrame } from '../../adapters/vault/frames.ts';
import { inPieces } from '../../adapters/vault/vault.ts';
import { codeOf, UsageError } from '../../core/errors.ts';
import { Refusal } from '../../core/refusal.ts';

// A backup is one line of JSON, then the vault's frames around a row of records. docs/formats.md has the details.

const headerSchema = z.object({ chanceryBackup: z.literal(1), id: z.string(), key: z.string() });

type Header = z.infer<typeof headerSchema>;

/** In this order. An object's bytes lie between its `object` and its `objectEnd`. */
export type Part =
  | {
      kind: 'start';
      installation: string;
      journalKey: string;
      migrations: number;
      /** One that has it was made by a release that marks the journal's end. */
      journalHead?: string | undefined;
      /** The ids of the entries that follow that head in the journal, and that the backup has already. */
      queued?: string[];
    }
  | { kind: 'rows'; table: Table | 'facts'; rows: Row[] }
  | { kind: 'object'; id: string }
  | { kind: 'bytes'; bytes: Buffer }
  | { kind: 'objectEnd' }
  | { kind: 'end' };

const PREFIX = 5;

export async function* archived(header: Header, key: Buffer, parts: AsyncIterable<Part>): AsyncGenerator<Buffer> {
  async function* records(): AsyncGenerator<Buffer> {
    for await (const part of parts) {
      const body = part.kind === 'bytes' ? part.bytes : deflateRawSync(JSON.stringify(part), { level: 1 });
      const prefix = Buffer.alloc(PREFIX, part.kind === 'bytes' ? 'B' : 'J');
      prefix.writeUInt32BE(body.length, 1);
      yield* [prefix, body];
    }
  }
  yield Buffer.from(`${JSON.stringify(header)}\n`);
  let index = 0;
  for await (const plain of inPieces(records(), FRAME_BYTES))
    yield sealFrame(key, index++, plain, Buffer.allocUnsafeSlow(STORED_FRAME_BYTES));
}

export async function readHeader(path: string): Promise<Header & { length: number }> {
  const file = await open(path).catch((error) => {
    throw new UsageError(`Cannot read the backup ${path} (${codeOf(error)}).`, { cause: error });
  });
  try {
    const { buffer: first } = await file.read(Buffer.alloc(4096), 0, 4096, 0);
    const length = first.indexOf('\n') + 1;
    return { ...headerSchema.parse(JSON.parse(first.toString('utf8', 0, length))), length };
  } catch (error) {
    throw new UsageError(`${path} is not a backup that this version of Chancery can read.`, { cause: error });
  } finally {
    await file.close();
  }
}

/** Only the last frame is short, and it is authenticated with its place, so it shows that none was cut off. */
export async function endsWhole(path: string, start: number, key: Buffer): Promise<boolean> {
  const index = Math.floor(((await stat(path)).size - start) / STORED_FRAME_BYTES);
  const frame = await buffer(createReadStream(path, { start: start + index * STORED_FRAME_BYTES }));
  try {
    openFrame(key, index, frame);
    return true;
  } catch {
    return false;
  }
}

/** Gives nothing that it has not authenticated, and throws unless it reaches the end. */
export async function* readParts(path: string, start: number, key: Buffer): AsyncGenerator<Part> {
  const damaged = (options?: ErrorOptions) =>
    new Refusal(`The backup ${path} is damaged or cut short. Use another.`, 'invalid', undefined, options);
  let [index, held] = [0, Buffer.alloc(0)];
  for await (const frame of inPieces(createReadStream(path, { start }), STORED_FRAME_BYTES)) {
    try {
      held = Buffer.concat([held, openFrame(key, index++, frame)]);
    } catch (error) {
      throw damaged({ cause: error });
    }
    while (held.length >= PREFIX && held.length >= PREFIX + held.readUInt32BE(1)) {
      const bytes = held.subarray(PREFIX, PREFIX + held.readUInt32BE(1));
      const part: Part =
        held.toString('latin1', 0, 1) === 'B' ? { kind: 'bytes', bytes } : JSON.parse(`${inflateRawSync(bytes)}`);
      if (part.kind === 'end') return;
      held = held.subarray(PREFIX + bytes.length);
      yield part;
    }
  }
  throw damaged();
}
