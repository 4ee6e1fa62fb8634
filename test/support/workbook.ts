import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { PATH } from './programs.ts';

export const OPENPYXL = '/usr/lib/python3/dist-packages/openpyxl';

const SCRIPT = `
import datetime, json, sys, openpyxl
path, sheets, options = json.load(sys.stdin)
book = openpyxl.Workbook()
book.remove(book.active)
if options.get('from1904'): book.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
for name, rows in sheets.items():
    sheet = book.create_sheet(name)
    if name in options.get('hiddenSheets', []): sheet.sheet_state = 'hidden'
    for row in options.get('hiddenRows', []): sheet.row_dimensions[row].hidden = True
    for cells in options.get('merged', []): sheet.merged_cells.add(cells)
    for y, row in enumerate(rows, 1):
        for x, given in enumerate(row, 1):
            value, code = given if isinstance(given, list) else (given, None)
            if isinstance(value, dict): value = datetime.datetime.fromisoformat(value['date'])
            cell = sheet.cell(y, x, value)
            if code: cell.number_format = code
book.save(path)
`;

/** A workbook as openpyxl writes it. A cell is a value, `{ date }`, or either with its format in an array. */
export function workbook(path, sheets, options = {}) {
  execFileSync('/usr/bin/python3', ['-c', SCRIPT], { input: JSON.stringify([path, sheets, options]) });
  return readFileSync(path);
}

/** The file as LibreOffice saves it, in `at('saved')`. */
export function savedByCalc(at, name, filter) {
  const profile = `-env:UserInstallation=file://${at('profile')}`;
  execFileSync('soffice', [profile, '--headless', '--convert-to', filter, '--outdir', at('saved'), at(name)], {
    env: { PATH, HOME: at() },
    stdio: 'ignore',
  });
  return readFileSync(at('saved', name.replace(/\w+$/, filter.split(':')[0])));
}

export const CALC = '/usr/lib/libreoffice/program/libsclo.so';
/** Commas, UTF-8, and each cell as it is shown. */
export const AS_SHOWN = 'csv:Text - txt - csv (StarCalc):44,34,76,1,,1033,false,true,true';
