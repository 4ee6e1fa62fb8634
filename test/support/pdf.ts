import { deflateSync } from 'node:zlib';
import { DOCUMENT_ID, encryptor } from './encrypt.ts';

// Small PDFs of our own making. A string is PDF syntax as it stands, and a Buffer is a PDF string.

export const text = (value) => Buffer.from(value, 'latin1');
export const stream = (dict, data, options = {}) => ({ stream: true, dict, data: Buffer.from(data), ...options });

/** The objects of a one-page document that shows `marker`, and has it as its title. */
export function page(marker = 'MARKER-TEXT') {
  return {
    1: { Type: '/Catalog', Pages: '2 0 R' },
    2: { Type: '/Pages', Kids: ['3 0 R'], Count: 1 },
    3: {
      Type: '/Page',
      Parent: '2 0 R',
      MediaBox: [0, 0, 300, 200.5],
      Contents: '4 0 R',
      Resources: { Font: { F1: '5 0 R' } },
    },
    4: stream({}, `BT /F1 18 Tf 20 100 Td (${marker}) Tj ET`),
    5: { Type: '/Font', Subtype: '/Type1', BaseFont: '/Helvetica' },
    6: { Title: text(marker) },
  };
}

export function syntax(value, encrypt = (bytes) => bytes) {
  if (Buffer.isBuffer(value)) return `<${encrypt(value).toString('hex')}>`;
  if (Array.isArray(value)) return `[${value.map((entry) => syntax(entry, encrypt)).join(' ')}]`;
  if (typeof value !== 'object' || value === null) return String(value);
  return `<< ${Object.entries(value)
    .map(([key, entry]) => `/${key} ${syntax(entry, encrypt)}`)
    .join(' ')} >>`;
}

function objectStream(members) {
  const bodies = members.map(([, value]) => `${syntax(value)}\n`);
  const index = `${members.map(([number], at) => `${number} ${bodies.slice(0, at).join('').length}`).join(' ')}\n`;
  const dict = { Type: '/ObjStm', N: members.length, First: index.length, Filter: '/FlateDecode' };
  return stream(dict, deflateSync(text(index + bodies.join(''))));
}

/**
 * @param layout `table`, `stream` (with an object stream) or `hybrid`
 * @param updates the objects of each incremental update; null frees one
 */
export function makePdf({ objects = page(), encryption = undefined, layout = 'table', updates = [] } = {}) {
  const handler = encryption && encryptor(encryption);
  const parts = [text('%PDF-1.7\n%\xe2\xe3\xcf\xd3\n')];
  const length = () => parts.reduce((sum, part) => sum + part.length, 0);
  let size = Math.max(...[objects, ...updates].flatMap((revision) => Object.keys(revision).map(Number))) + 1;
  const trailer = { Root: '1 0 R', Info: '6 0 R', ID: [DOCUMENT_ID, DOCUMENT_ID] };
  let rows = new Map([[0, [0, 0, 65535]]]);

  function write(number, value, clear = false) {
    const encrypt = (bytes) => handler.encrypt(number, bytes);
    const strings = handler && !clear && !handler.attachmentsOnly ? encrypt : undefined;
    rows.set(number, [1, length(), 0]);
    if (value?.stream) {
      const data = handler && (value.encrypted ?? strings) ? encrypt(value.data) : value.data;
      const dict = syntax({ Length: data.length, ...value.dict }, strings);
      parts.push(text(`${number} 0 obj\n${dict}\nstream\n`), data, text('\nendstream\nendobj\n'));
    } else parts.push(text(`${number} 0 obj\n${syntax(value, strings)}\nendobj\n`));
  }

  function writeXrefStream(extra, include) {
    const [number, start] = [size++, length()];
    rows.set(number, [1, start, 0]);
    const listed = [...rows].filter(([, row]) => include(row)).sort(([a], [b]) => a - b);
    const data = listed.flatMap(([, [type, second, third]]) => [
      type,
      second >> 24,
      second >> 16,
      second >> 8,
      second,
      third >> 8,
      third,
    ]);
    const Index = listed.flatMap(([first]) => [first, 1]);
    write(number, stream({ Type: '/XRef', Size: size, W: [1, 4, 2], Index, ...extra }, data), true);
    return start;
  }

  function writeTable(extra) {
    const start = length();
    const lines = [...rows]
      .sort(([a], [b]) => a - b)
      .map(([number, [type, offset, generation]]) => {
        const place = `${String(type === 1 ? offset : 0).padStart(10, '0')} ${String(type === 2 ? 1 : generation).padStart(5, '0')}`;
        return `${number} 1\n${place} ${type === 1 ? 'n' : 'f'} \n`;
      });
    parts.push(text(`xref\n${lines.join('')}trailer\n${syntax({ Size: size, ...trailer, ...extra })}\n`));
    return start;
  }

  if (handler) {
    trailer.Encrypt = `${size} 0 R`;
    write(size++, { ...handler.dictionary, ...encryption.dictionary }, true);
  }
  for (const revision of [objects, ...updates]) {
    const entries = Object.entries(revision).map(([number, value]) => [Number(number), value]);
    const packs = ([number, value]) =>
      layout !== 'table' && value && !value.stream && (layout === 'stream' || number > 4);
    for (const [number, value] of entries.filter((entry) => !packs(entry))) {
      if (value === null) rows.set(number, [0, 0, 1]);
      else write(number, value);
    }
    const members = entries.filter(packs);
    for (const [index, [number]] of members.entries()) rows.set(number, [2, size, index]);
    if (members.length > 0) write(size++, objectStream(members));
    const hidden = layout === 'hybrid' && { XRefStm: writeXrefStream({}, ([type]) => type === 2) };
    trailer.Prev = layout === 'stream' ? writeXrefStream(trailer, () => true) : writeTable(hidden);
    parts.push(text(`startxref\n${trailer.Prev}\n%%EOF\n`));
    rows = new Map();
  }
  return Buffer.concat(parts);
}

/** A contract that `password` opens. */
export const contract = (marker = 'MARKER-TEXT', password = 'secret', revision = 4) =>
  makePdf({ objects: page(marker), encryption: { revision, user: password } });

export const edited = (bytes, from, to) => text(bytes.toString('latin1').replace(from, to));
