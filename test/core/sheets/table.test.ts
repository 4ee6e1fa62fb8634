import { expect, test } from 'vitest';
import { readTable } from '../../../src/core/sheets/table.ts';
import { writeCsv, writeXlsx } from '../../../src/core/sheets/write.ts';
import { openZip, writeZip } from '../../../src/core/zip.ts';
import { scratch } from '../../support/folders.ts';
import { needing } from '../../support/programs.ts';
import { AS_SHOWN, CALC, OPENPYXL, savedByCalc, workbook } from '../../support/workbook.ts';

const US = { numbers: 'en-US', dates: 'en-US' };
const read = (content, more = {}) => readTable({ bytes: Buffer.from(content), wanted: ['id'], locales: US, ...more });
const cellsOf = ({ header, rows }) => [header, ...rows.map(({ cells }) => cells)];
const DAY = { date: '2027-02-01T14:05:00' };

const SHOWN = [
  [[7, '000'], '007'],
  [[900.5, '0.00'], '900.50'],
  [[1250, '#,##0.00'], '1,250.00'],
  [[-1250, '[$£-809]#,##0.00'], '-£1,250.00'],
  [[0.125, '0.0%'], '12.5%'],
  [0.1 + 0.2, '0.3'],
  [447700900123, '447700900123'],
  [[DAY, 'dd/mm/yyyy'], '01/02/2027'],
  [[DAY, 'd mmmm yyyy'], '1 February 2027'],
  [[DAY, 'yyyy-mm-dd hh:mm'], '2027-02-01 14:05'],
  [true, 'TRUE'],
  ['007', '007'],
  ['Zoë "Z" <b>, & 王\nsecond line', 'Zoë "Z" <b>, & 王\nsecond line'],
];

needing(OPENPYXL, CALC)('a workbook reads as it is displayed, whoever saved it, and so does its CSV', async () => {
  const at = scratch();
  const rows = [
    ['Offers, 2027'],
    [],
    [null, 'ID', 'Value'],
    ...SHOWN.map(([cell], index) => [null, `S${index}`, cell]),
  ];
  const expected = [['', 'ID', 'Value'], ...SHOWN.map(([, shown], index) => ['', `S${index}`, shown])];
  const files = [
    workbook(at('roster.xlsx'), { Offers: rows }),
    workbook(at('mac.xlsx'), { Offers: rows }, { from1904: true }),
    savedByCalc(at, 'roster.xlsx', 'xlsx'),
    savedByCalc(at, 'roster.xlsx', AS_SHOWN),
  ];
  for (const file of files) {
    const table = await read(file);
    expect(cellsOf(table)).toEqual(expected);
    expect(table.rows[0].number).toBe(4);
  }

  const report = [
    ['ID', 'Text'],
    ['007', '=1+1 <&> _x0041_ \u0007 ü\nnext'],
  ];
  at.write('report.xlsx', await writeXlsx(report));
  expect(cellsOf(await read(savedByCalc(at, 'report.xlsx', AS_SHOWN)))).toEqual(report);
});

needing(OPENPYXL)(
  'a short date and a decimal mark follow the locale, and a formula without a result is marked',
  async () => {
    const bytes = workbook(scratch()('a.xlsx'), {
      A: [
        ['ID', 'Born', 'Fee', 'Sum'],
        [1, [DAY, 'mm-dd-yy'], [1250.5, '#,##0.00'], '=C2'],
      ],
    });
    const shownIn = async (locale) =>
      (await read(bytes, { locales: { numbers: locale, dates: locale } })).rows[0].cells;
    expect(await shownIn('en-US')).toEqual(['1', '2/1/2027', '1,250.50', '#UNCALCULATED!']);
    expect(await shownIn('en-GB')).toEqual(['1', '01/02/2027', '1,250.50', '#UNCALCULATED!']);
    expect(await shownIn('de-DE')).toEqual(['1', '01.02.2027', '1.250,50', '#UNCALCULATED!']);
    expect((await read(bytes)).localDates).toEqual([1]);
  },
);

needing(OPENPYXL)('the sheet is the one that is named, or the only visible one with the columns', async () => {
  const at = scratch();
  const sheets = { Notes: [['Read me']], Old: [['ID'], ['old']], 'Year 7': [['ID'], ['a'], ['b']], Empty: [] };
  const bytes = workbook(at('a.xlsx'), sheets, { hiddenSheets: ['Old'], hiddenRows: [3] });
  expect(await read(bytes)).toMatchObject({ rows: [{ cells: ['a'] }, { cells: ['b'] }], hiddenRows: [3] });
  for (const sheet of ['old', '2'])
    expect((await read(bytes, { sheet })).rows).toEqual([{ number: 2, cells: ['old'] }]);
  await expect(read(bytes, { sheet: 'Year 8' })).rejects.toThrow('no sheet "Year 8". Choose among "Notes", "Old"');
  await expect(read(workbook(at('b.xlsx'), sheets))).rejects.toThrow('the sheets "Old", "Year 7". Say which');
});

test.each([
  ['semicolons', 'ID;Name\r\n1;Lee, Ann\r\n', 2],
  ['tabs, in UTF-16', Buffer.from('\ufeffID\tName\n1\tLee, Ann', 'utf16le'), 2],
  ['bars', 'ID|Name\r1|Lee, Ann', 2],
  ['a title with commas, and blank rows', 'Offers, year 7, spring;\n\n;\nID;Name\n;\n1;"Lee, Ann"\n\n', 6],
  ["Excel's line for the separator", 'sep=;\nID;Name\n1;Lee, Ann', 3],
  ['a header that is repeated', '\ufeffID,Name\nID,Name\n1,"Lee, Ann",,\n', 3],
])('a CSV with %s gives the same table', async (_, content, number) => {
  expect(await read(content)).toMatchObject({ header: ['ID', 'Name'], rows: [{ number, cells: ['1', 'Lee, Ann'] }] });
});

test.each([
  [Buffer.from('ID\nZo\xeb', 'latin1'), 'Line 2 is not UTF-8'],
  ['ID,Name\n1,a\n2,"b\n3,c', 'In row 3, a quotation mark is never closed'],
  ['ID,Name,Mail\n1,"Lee,lee@home.example\n2,"Wu",wu@home.example', 'In row 2, a quotation mark is never closed'],
  ['\n \n', 'It is empty'],
  [Buffer.from('d0cf11e0a1b11ae100', 'hex'), 'an .xls file, or has a password'],
  ['PK\x03\x04 cut short', 'The workbook is damaged'],
  [`ID\n${'1\n'.repeat(100_001)}`, 'more than 100,000 rows'],
  [`ID\n${'1,'.repeat(1001)}`, 'more than 1,000 columns'],
  [`ID\n${`${','.repeat(999)}1\n`.repeat(2001)}`, 'more than 2,000,000 cells'],
])('a file that cannot be read, or is past a limit, is refused with its cause (%#)', async (content, cause) => {
  await expect(read(content)).rejects.toThrow(cause);
});

test('a member is refused by its stated size before it is inflated, and when it outgrows that', async () => {
  const zip = await openZip(await writeXlsx([['ID'], ['1']]), { what: '', members: 9, inflatedBytes: 1e6 });
  const members = await Promise.all(zip.names.map(async (name) => [name, await zip.read(name)]));
  const stating = async (size) => {
    const bytes = await writeZip(members);
    bytes.writeUInt32LE(size, bytes.lastIndexOf('PK\x01\x02') + 24);
    bytes.writeUInt32LE(size, bytes.lastIndexOf('PK\x03\x04') + 22);
    return bytes;
  };
  await expect(read(await stating(2 ** 30))).rejects.toThrow('more than 128 MiB once it is inflated');
  await expect(read(await stating(10))).rejects.toThrow('damaged');
  await expect(read(await writeZip([['mimetype', 'ods']]))).rejects.toThrow('Save it as .xlsx or as CSV');
});

test('a quotation mark within a line is text, and a cell in quotes may start with one and have several lines', async () => {
  const { rows } = await read('ID,Name\r\n1,"Bo" Wu\r\n\r\n2,"""Al""\r\nLee"\r\n3,Cy');
  expect(rows.map(({ cells }) => cells[1])).toEqual(['"Bo" Wu', '"Al"\r\nLee', 'Cy']);
});

test('a separator too many is noticed though the last cell is empty, unless most rows end with one', async () => {
  const wide = async (...rows) => (await read(['ID,Name,Fee,Notes', ...rows].join('\n'))).csv.wideRows;
  expect(await wide('1,Lee, Ann,900,', '2,Bo,800,')).toEqual([2]);
  expect(await wide('1,Lee, Ann,900,,', '2,Bo,800,,', '3,Cy,700,,')).toEqual([2]);
});

/** A workbook with this XML for its rows, and one shared string. */
async function rawWorkbook(rows, string = '') {
  const zip = await openZip(await writeXlsx([]), { what: '', members: 9, inflatedBytes: 1e6 });
  const members = new Map(await Promise.all(zip.names.map(async (name) => [name, String(await zip.read(name))])));
  const relations = 'xl/_rels/workbook.xml.rels';
  const strings = '<Relationship Id="r2" Type="a/sharedStrings" Target="strings.xml"/></';
  members.set(relations, members.get(relations).replace('</', strings));
  members.set('xl/strings.xml', `<sst><si><t>${string}</t></si></sst>`);
  return writeZip(members.set('xl/sheet.xml', `<worksheet><sheetData>${rows}</sheetData></worksheet>`));
}

test('a workbook is refused if it repeats one text past the limit, or gives two rows one number', async () => {
  const repeating = await rawWorkbook('<row><c t="s"><v>0</v></c></row>'.repeat(100), 'a'.repeat(1e6));
  await expect(read(repeating)).rejects.toThrow('more than 64,000,000 characters');
  await expect(read(await rawWorkbook('<row r="1"><c><v>1</v></c></row>'.repeat(2)))).rejects.toThrow('damaged');
});

test('a number of more digits than Excel keeps is not given as if it were whole', async () => {
  const { header } = await read(
    await rawWorkbook('<row><c><v>123456789012345</v></c><c><v>1234567890123450</v></c></row>'),
  );
  expect(header).toEqual(['123456789012345', '1.23457E+15']);
});

test('no cell of a CSV that we write is a formula', () => {
  expect(writeCsv([['=1+1', '@a', 'a;b', 'c\nd']], ';')).toBe('\ufeff\'=1+1;\'@a;"a;b";"c\nd"\r\n');
});
