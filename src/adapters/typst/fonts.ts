import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { asBuffer } from '../../core/bytes.ts';
import { tablesOf } from '../../core/pdf/text/font-file.ts';

/** The fonts of a letter, as Typst takes them. */
export interface FontSet {
  files: Buffer[];
  /** In order of preference. */
  families: string[];
  /** Whether the first family has these faces. */
  hasBold: boolean;
  hasItalic: boolean;
}

const BUILT_IN = ['Regular', 'Bold', 'Italic', 'BoldItalic'].map((face) => `#assets/NotoSans-${face}.ttf`);
const NAME = { family: 1, postScript: 6, typographicFamily: 16 };
const WINDOWS = 3;

/** `given`, and then the built-in font. Files of one family are its faces. */
export function fontSetOf(given: Uint8Array[]): FontSet {
  const builtIn = BUILT_IN.map((name) => readFileSync(createRequire(import.meta.url).resolve(name)));
  const faces = [...given.map(asBuffer), ...builtIn].map(faceOf);
  const first = faces.filter(({ family }) => family === faces[0]?.family);
  return {
    files: faces.map(({ file }) => file),
    // Typst has a list of fonts whose family it knows better than their files do. Those answer to their true name.
    families: [...new Set(faces.flatMap(({ family }) => [aliasOf(family), family]))],
    hasBold: first.some(({ weight }) => weight >= 600),
    hasItalic: first.some(({ isItalic }) => isItalic),
  };
}

/** Typst chooses by family among our fonts and the machine's alike. Under a name of its own, ours is the one that is used. */
const aliasOf = (family: string) => `${family} as supplied`;

function faceOf(bytes: Buffer) {
  const tables = tablesOf(bytes);
  const nameOf = (id: number) => nameIn(tables.get('name'), id);
  const family = nameOf(NAME.typographicFamily) ?? nameOf(NAME.family) ?? 'Font';
  const os2 = tables.get('OS/2') ?? Buffer.alloc(0);
  const [weight, selection] = os2.length >= 64 ? [os2.readUInt16BE(4), os2.readUInt16BE(62)] : [400, 0];
  const names = nameTable([
    [NAME.family, aliasOf(family)],
    [NAME.postScript, nameOf(NAME.postScript) ?? 'Font'],
  ]);
  return { family, weight, isItalic: (selection & 0x201) !== 0, file: withNames(bytes, names) };
}

/** ISO/IEC 14496-22 §5.2.7. The Macintosh's names are in single bytes, and the others in UTF-16. */
function nameIn(table: Buffer | undefined, id: number): string | undefined {
  if (!table || table.length < 6) return undefined;
  const end = Math.min(table.length, 6 + 12 * table.readUInt16BE(2));
  for (let record = 6; record + 12 <= end; record += 12) {
    if (table.readUInt16BE(record + 6) !== id) continue;
    const start = table.readUInt16BE(4) + table.readUInt16BE(record + 10);
    const name = table.subarray(start, start + Math.min(table.readUInt16BE(record + 8), 200));
    return table.readUInt16BE(record) === 1 ? name.toString('latin1') : new TextDecoder('utf-16be').decode(name);
  }
  return undefined;
}

function nameTable(names: [id: number, name: string][]): Buffer {
  const numbers = [0, names.length, 6 + 12 * names.length];
  let offset = 0;
  for (const [id, name] of names) {
    numbers.push(WINDOWS, 1, 0x409, id, 2 * name.length, offset);
    offset += 2 * name.length;
  }
  return Buffer.from(String.fromCharCode(...numbers) + names.map(([, name]) => name).join(''), 'utf16le').swap16();
}

/** A copy whose first font has `names` for its name table. */
function withNames(bytes: Buffer, names: Buffer): Buffer {
  const file = Buffer.concat([bytes, names]);
  const directory = file.toString('latin1', 0, 4) === 'ttcf' ? file.readUInt32BE(12) : 0;
  for (let index = 0; index < file.readUInt16BE(directory + 4); index++) {
    const record = directory + 12 + 16 * index;
    if (file.toString('latin1', record, record + 4) !== 'name') continue;
    file.writeUInt32BE(bytes.length, record + 8);
    file.writeUInt32BE(names.length, record + 12);
  }
  return file;
}
