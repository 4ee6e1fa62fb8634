import { posix } from 'node:path';
import { isDateFormat } from 'numfmt';
import { SaxesParser } from 'saxes';
import { JobError, orUndefined } from '../errors.ts';
import { openZip, type Zip } from '../zip.ts';
import { type CellFormat, display, formatOf, GENERAL, type Locales } from './display.ts';
import { isBlank, pastLimit, type Row, Rows, SHEET_LIMITS, UNCALCULATED } from './rows.ts';

export interface Worksheet {
  name: string;
  isHidden: boolean;
  /** With `most`, only about so many of its first rows. */
  read(most?: number): Promise<{ rows: Row[]; hiddenRows: number[]; localDates: number[]; merged: Merges }>;
}

/** By column, the last row whose cell is merged with those below it. */
type Merges = Map<number, number>;

interface Workbook {
  zip: Zip;
  strings: string[];
  formats: CellFormat[];
  locales: Locales;
  /** What to add to a date, in a workbook that counts days from 1904. */
  epoch: number;
}

type Attributes = Record<string, string | undefined>;

interface Reader {
  /** `parents` are the elements around it, from the outermost. Names have no prefix. */
  open?(name: string, attributes: Attributes, parents: string[]): void;
  text?(text: string, parents: string[]): void;
  close?(name: string): void;
}

const DAYS_TO_1904 = 1462;
const DAYS_TO_1970 = 25_569;
const DEEPEST = 64;
const ENOUGH = Symbol('enough');

const damaged = (cause?: unknown) => new JobError('unreadable', 'The workbook is damaged. Save it again.', { cause });
const isTrue = (flag: string | undefined) => flag === '1' || flag === 'true';
/** A phonetic guide is not part of a cell's text. */
const isCellText = (parents: string[]) => parents.at(-1) === 't' && parents.at(-2) !== 'rPh';
/** ECMA-376 part 1, §22.9.2.19. */
const unescaped = (text: string) =>
  text.replace(/_x([\da-f]{4})_/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));

export async function openWorkbook(bytes: Buffer, locales: Locales): Promise<Worksheet[]> {
  const zip = await openZip(bytes, {
    what: 'The workbook',
    members: 10_000,
    inflatedBytes: SHEET_LIMITS.inflatedBytes,
  });
  const main = (await readRelations(zip, '')).find(({ type }) => type === 'officeDocument')?.path ?? '';
  const relations = await readRelations(zip, main);
  const pathOf = (wanted: string) => relations.find(({ type }) => type === wanted)?.path;
  if (!pathOf('worksheet') || !main.endsWith('.xml')) {
    throw new JobError('unreadable', 'It is not a workbook that Chancery can read. Save it as .xlsx or as CSV.');
  }
  const strings = await readStrings(zip, pathOf('sharedStrings'));
  const workbook = { zip, strings, formats: await readFormats(zip, pathOf('styles'), locales), locales, epoch: 0 };

  const paths = new Map(relations.flatMap(({ id, type, path }) => (type === 'worksheet' ? [[id, path]] : [])));
  const sheets: Worksheet[] = [];
  await readXml(zip, main, {
    open(element, { name = '', state = 'visible', date1904, ...others }) {
      if (element === 'workbookPr' && isTrue(date1904)) workbook.epoch = DAYS_TO_1904;
      const path = element === 'sheet' && paths.get(Object.entries(others).find(([key]) => key.endsWith(':id'))?.[1]);
      if (path) sheets.push({ name, isHidden: state !== 'visible', read: (most) => readRows(workbook, path, most) });
    },
  });
  return sheets;
}

async function readRelations(zip: Zip, part: string) {
  const folder = posix.dirname(part);
  const list = posix.join(folder, '_rels', `${posix.basename(part)}.rels`);
  const relations: { id: string | undefined; type: string; path: string }[] = [];
  await readXml(zip, zip.has(list) ? list : undefined, {
    open(_, { Id: id, Type = '', Target = '' }) {
      relations.push({ id, type: posix.basename(Type), path: posix.resolve('/', folder, Target).slice(1) });
    },
  });
  return relations;
}

async function readStrings(zip: Zip, path: string | undefined): Promise<string[]> {
  const strings: string[] = [];
  let current = '';
  await readXml(zip, path, {
    text(text, parents) {
      if (isCellText(parents)) current += text;
    },
    close(element) {
      if (element !== 'si') return;
      if (strings.push(unescaped(current)) > SHEET_LIMITS.cells) throw pastLimit(SHEET_LIMITS.cells, 'cells');
      current = '';
    },
  });
  return strings;
}

/** By the number of a cell's style. */
async function readFormats(zip: Zip, path: string | undefined, locales: Locales): Promise<CellFormat[]> {
  const custom = new Map<string, string | undefined>();
  const ids: string[] = [];
  await readXml(zip, path, {
    open(_, { numFmtId = '0', formatCode }, parents) {
      if (parents.at(-1) === 'numFmts') custom.set(numFmtId, formatCode);
      if (parents.at(-1) === 'cellXfs') ids.push(numFmtId);
    },
  });
  const formats = new Map([...new Set(ids)].map((id) => [id, formatOf(Number(id), custom.get(id), locales)]));
  return ids.map((id) => formats.get(id) ?? GENERAL);
}

interface Cell {
  column: number;
  type: string;
  format: CellFormat;
  value: string;
  hasFormula: boolean;
}

async function readRows(workbook: Workbook, path: string, most = Number.POSITIVE_INFINITY) {
  const rows = new Rows();
  const hiddenRows: number[] = [];
  const localDates = new Set<number>();
  const merged: Merges = new Map();
  let characters = 0;
  let row = { number: 0, cells: [] as string[], isHidden: false };
  let cell: Cell = { column: -1, type: 'n', format: GENERAL, value: '', hasFormula: false };
  await readXml(workbook.zip, path, {
    open(element, { r, t: type = 'n', s = '0', hidden, ref = '' }) {
      if (element === 'mergeCell') {
        const [, letters = '', top, bottom] = /^([A-Z]{1,3})(\d+):[A-Z]+(\d+)$/.exec(ref) ?? [];
        const column = columnOf(letters);
        if (top !== bottom) merged.set(column, Math.max(Number(top), merged.get(column) ?? 0));
      }
      if (element === 'f') cell.hasFormula = true;
      if (element === 'row') {
        const number = Number(r) || row.number + 1;
        // Rows are told apart by their numbers.
        if (number <= row.number) throw damaged();
        row = { number, cells: [], isHidden: isTrue(hidden) };
        cell.column = -1;
      }
      if (element !== 'c') return;
      const format = workbook.formats[Number(s)] ?? GENERAL;
      cell = { column: r ? columnOf(r) : cell.column + 1, type, format, value: '', hasFormula: false };
    },
    text(text, parents) {
      if (parents.at(-1) === 'v' || isCellText(parents)) cell.value += text;
    },
    close(element) {
      if (element === 'row' && row.cells.length > 0) {
        rows.add(row.number, row.cells);
        if (row.isHidden) hiddenRows.push(row.number);
        if (rows.all.length >= most) throw ENOUGH;
      }
      const text = element === 'c' ? textOf(cell, workbook) : '';
      characters += text.length;
      if (characters > SHEET_LIMITS.characters) throw pastLimit(SHEET_LIMITS.characters, 'characters');
      if (isBlank(text)) return;
      if (cell.column < 0) throw damaged();
      if (cell.column >= SHEET_LIMITS.columns) throw pastLimit(SHEET_LIMITS.columns, 'columns');
      if (cell.format.isLocalDate && /^[nd]$/.test(cell.type)) localDates.add(cell.column);
      while (row.cells.length < cell.column) row.cells.push('');
      row.cells[cell.column] = text;
    },
  });
  return { rows: rows.all, hiddenRows, localDates: [...localDates], merged };
}

/** Of a reference such as `AB12`, from 0. */
const columnOf = (reference: string): number =>
  [...reference.replace(/[^A-Z]/g, '')].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0) - 1;

function textOf({ type, value, format, hasFormula }: Cell, { strings, locales, epoch }: Workbook): string {
  if (value === '') return hasFormula && type !== 'str' ? UNCALCULATED : '';
  if (type === 'e') return value;
  if (type === 'b') return isTrue(value) ? 'TRUE' : 'FALSE';
  if (type === 'd')
    return display(Date.parse(value.replace(/(?<=T[\d:.]+)$/, 'Z')) / 864e5 + DAYS_TO_1970, format, locales);
  if (type === 'n') {
    const isDay =
      epoch > 0 && Number(value) >= 1 && !format.code.includes('[h') && orUndefined(() => isDateFormat(format.code));
    if (!Number.isFinite(Number(value))) throw damaged();
    return display(Number(value) + (isDay ? epoch : 0), format, locales);
  }
  const text = type === 's' ? strings[Number(value)] : unescaped(value);
  if (text === undefined) throw damaged();
  return display(text, format, locales);
}

async function readXml(zip: Zip, path: string | undefined, reader: Reader): Promise<void> {
  if (path === undefined) return;
  const parser = new SaxesParser({ position: false, xmlns: false });
  const decoder = new TextDecoder();
  const parents: string[] = [];
  parser.on('error', (error) => {
    throw damaged(error);
  });
  parser.on('opentag', ({ name, attributes }) => {
    const local = name.slice(name.indexOf(':') + 1);
    reader.open?.(local, attributes, parents);
    if (parents.push(local) > DEEPEST) throw damaged();
  });
  for (const event of ['text', 'cdata'] as const) parser.on(event, (text) => reader.text?.(text, parents));
  parser.on('closetag', () => {
    const local = parents.pop() ?? '';
    reader.close?.(local);
  });
  try {
    await zip.stream(path, (chunk) => parser.write(decoder.decode(chunk, { stream: true })));
    parser.close();
  } catch (error) {
    if (error !== ENOUGH) throw error;
  }
}
