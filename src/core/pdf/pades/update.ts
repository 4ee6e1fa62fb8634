import { randomBytes } from 'node:crypto';
import { malformed } from '../damage.ts';
import { type Indirect, Stream } from '../document/document.ts';
import { encryptData, encryptStrings } from '../encrypt/encryption.ts';
import { parseAt } from '../file/source.ts';
import { OF_THE_FILE } from '../file/writer.ts';
import { checkGeneration, lastSectionOffset } from '../file/xref.ts';
import { asBytes, type Dict, dict, Ref } from '../syntax/objects.ts';
import { serialize } from '../syntax/serialize.ts';
import type { Revision } from './revision.ts';

interface Row {
  ref: Ref;
  offset: number;
}

/** The document's changes as an incremental update (ISO 32000-2 §7.5.6), to follow its file. */
export function writeUpdate({ reader, document, fileKey }: Revision): Buffer {
  const previous = lastSectionOffset(reader.source);
  if (previous === undefined) throw malformed('a cross-reference is missing');
  const { origin, source } = reader;
  const rows: Row[] = [];
  let text = '\n';
  const offset = () => source.size - origin + text.length;

  for (const ref of [...document.changed.values()].sort((a, b) => a.number - b.number)) {
    checkGeneration(ref);
    const object = document.get(ref);
    rows.push({ ref, offset: offset() });
    text += objectText(ref, fileKey ? encrypted(fileKey, object) : object);
  }
  const trailer = new Map([...document.trailer].filter(([key]) => !OF_THE_FILE.includes(key)));
  const [permanentId] = document.list(trailer.get('ID'));
  const id = randomBytes(16);
  trailer.set('ID', [asBytes(document.resolve(permanentId)) ?? id, id]).set('Prev', previous);

  const start = offset();
  const isTable = parseAt(reader.source, origin + previous, (lexer) => lexer.keyword('xref'));
  text += isTable
    ? xrefTable(rows, trailer.set('Size', document.size))
    : xrefStream(rows, trailer, { ref: new Ref(document.size), offset: start });
  text += `startxref\n${start}\n%%EOF\n`;

  const bytes = Buffer.allocUnsafeSlow(text.length);
  bytes.write(text, 'latin1');
  return bytes;
}

function encrypted(fileKey: Buffer, object: Indirect): Indirect {
  return object instanceof Stream
    ? new Stream(encryptStrings(fileKey, object.dict), encryptData(fileKey, object.data()))
    : encryptStrings(fileKey, object);
}

function objectText({ number, generation }: Ref, object: Indirect): string {
  return `${number} ${generation} obj\n${object instanceof Stream ? streamText(object) : serialize(object)}\nendobj\n`;
}

function streamText(stream: Stream): string {
  const data = stream.data();
  return `${serialize(new Map(stream.dict).set('Length', data.length))}\nstream\n${data.toString('latin1')}\nendstream`;
}

/** §7.5.4. A hybrid file takes a table too: its hidden objects are still found through /Prev. */
function xrefTable(rows: Row[], trailer: Dict): string {
  const digits = (value: number, count: number) => String(value).padStart(count, '0');
  const lines = rows.map(
    ({ ref, offset }) => `${ref.number} 1\n${digits(offset, 10)} ${digits(ref.generation, 5)} n \n`,
  );
  return `xref\n0 1\n0000000000 65535 f \n${lines.join('')}trailer\n${serialize(trailer)}\n`;
}

/** §7.5.8. */
function xrefStream(others: Row[], trailer: Dict, own: Row): string {
  const rows = [...others, own];
  const offsetBytes = own.offset < 2 ** 32 ? 4 : 6;
  const data = Buffer.alloc(rows.length * (1 + offsetBytes + 2));
  let position = 0;
  for (const { ref, offset } of rows) {
    position = data.writeUInt8(1, position);
    position = data.writeUIntBE(offset, position, offsetBytes);
    position = data.writeUInt16BE(ref.generation, position);
  }
  const index = rows.flatMap(({ ref }) => [ref.number, 1]);
  const entries = dict({ Type: 'XRef', Size: own.ref.number + 1, W: [1, offsetBytes, 2], Index: index });
  return objectText(own.ref, new Stream(new Map([...entries, ...trailer]), data));
}
