import { stringify } from 'csv-stringify/sync';
import escapeXml from 'escape-html';
import { writeZip } from '../zip.ts';

/** The byte order mark tells Excel that it is UTF-8, and no cell is taken for a formula. */
export const writeCsv = (rows: string[][], delimiter = ','): string =>
  stringify(rows, { delimiter, bom: true, escape_formulas: true, record_delimiter: 'windows', quoted_match: /[\r\n]/ });

const SCHEMAS = 'http://schemas.openxmlformats.org';
const RELATIONS = `${SCHEMAS}/officeDocument/2006/relationships`;
const TYPE = 'application/vnd.openxmlformats';

const relation = (type: string, target: string) =>
  `<Relationships xmlns="${SCHEMAS}/package/2006/relationships"><Relationship Id="r1" Type="${RELATIONS}/${type}" Target="${target}"/></Relationships>`;

/** XML has no place for control characters (ECMA-376 part 1, §22.9.2.19). */
const escaped = (text: string) =>
  escapeXml(text).replace(
    /_(?=x[\da-f]{4}_)|[^\P{Cc}\t\n]|[\ufffe\uffff]/giu,
    (character) => `_x${character.charCodeAt(0).toString(16).padStart(4, '0')}_`,
  );

/** One sheet, whose cells are all text. */
export function writeXlsx(rows: string[][]): Promise<Buffer> {
  const cell = (text: string) => `<c t="inlineStr"><is><t xml:space="preserve">${escaped(text)}</t></is></c>`;
  const data = rows.map((cells) => `<row>${cells.map(cell).join('')}</row>`).join('');
  const main = `xmlns="${SCHEMAS}/spreadsheetml/2006/main"`;
  return writeZip([
    [
      '[Content_Types].xml',
      `<Types xmlns="${SCHEMAS}/package/2006/content-types"><Default Extension="rels" ContentType="${TYPE}-package.relationships+xml"/>` +
        `<Override PartName="/xl/workbook.xml" ContentType="${TYPE}-officedocument.spreadsheetml.sheet.main+xml"/>` +
        `<Override PartName="/xl/sheet.xml" ContentType="${TYPE}-officedocument.spreadsheetml.worksheet+xml"/></Types>`,
    ],
    ['_rels/.rels', relation('officeDocument', 'xl/workbook.xml')],
    ['xl/_rels/workbook.xml.rels', relation('worksheet', 'sheet.xml')],
    [
      'xl/workbook.xml',
      `<workbook ${main} xmlns:r="${RELATIONS}"><sheets><sheet name="Report" sheetId="1" r:id="r1"/></sheets></workbook>`,
    ],
    ['xl/sheet.xml', `<worksheet ${main}><sheetData>${data}</sheetData></worksheet>`],
  ]);
}
